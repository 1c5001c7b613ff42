//! The words for a run that the model itself ended.

use hackbuild_pipeline::result::{ModelFailure, ModelStop};
use hackbuild_project::verdict::Verdict;

use super::{DescribedResult, machine};

pub(super) fn abort(failure: &ModelFailure) -> DescribedResult {
    let mut problems = Vec::new();
    let mut notes = Vec::new();
    let mut at_instruction = "the model stopped in this instruction".to_owned();
    let reason = match &failure.reason {
        ModelStop::Signal { name, output } => {
            let reason = format!("it was killed by {name}");
            at_instruction += &format!(": {reason}");
            notes.extend(output.lines.iter().cloned());
            reason
        }
        ModelStop::Runtime { message, places } => {
            problems.extend(places.iter().cloned());
            match places.first() {
                Some(first) => first.diagnostic.message.clone(),
                None => message.clone(),
            }
        }
    };
    if let Some(instruction) = &failure.instruction {
        problems.push(instruction.location.error(at_instruction));
        notes.extend(machine::last_lines(&instruction.last_lines));
        notes.extend(machine::registers(&instruction.registers));
    }
    DescribedResult {
        problems,
        notes,
        ..DescribedResult::new(Verdict::Crash, &format!("the model stopped: {reason}"))
    }
}
