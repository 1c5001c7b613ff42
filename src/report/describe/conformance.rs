//! Describes a conformance test that failed.

use hackbuild_pipeline::result::ConformanceFailure;
use hackbuild_project::verdict::Verdict;

use super::DescribedResult;
use super::tool_output::with_output;

pub(super) fn failure(failure: &ConformanceFailure) -> DescribedResult {
    let text = with_output(&failure.runtime_message, &failure.output);
    let unlocated = DescribedResult::new(Verdict::Fail, &text);
    if failure.places.is_empty() {
        return unlocated;
    }
    let mut described = DescribedResult::failure(failure.places.clone());
    described.notes = unlocated.notes;
    described
}
