//! Describes a conformance test that failed.

use hackbuild_pipeline::result::ConformanceFailure;
use hackbuild_project::verdict::Verdict;

use super::Judgement;
use super::tool_output::with_output;

pub(super) fn failure(failure: &ConformanceFailure) -> Judgement {
    let text = with_output(&failure.runtime_message, &failure.output);
    let unlocated = Judgement::new(Verdict::Fail, &text);
    if failure.places.is_empty() {
        return unlocated;
    }
    let mut judgement = Judgement::failure(failure.places.clone());
    judgement.notes = unlocated.notes;
    judgement
}
