//! Describes machine code that differs from the code that hackbuild's assembler makes.

use hackbuild_pipeline::result::{AssemblerFailure, Mismatch};

use super::{DescribedResult, frontend};

pub(super) fn failure(failure: &AssemblerFailure) -> DescribedResult {
    let mut described;
    match &failure.mismatch {
        Mismatch::NotMachineCode { first, more } => {
            described = DescribedResult::failure(vec![(**first).clone()]);
            if *more > 0 {
                let note = format!("at least {more} more lines are not words");
                described.notes.push(note);
            }
        }
        Mismatch::Differences(differences) => {
            described = DescribedResult::failure(differences.clone());
            // The problem points into a program that may well be right, so it has to say whose
            // fault the difference is.
            if failure.made_by.is_some()
                && let Some(first) = described.problems.first_mut()
            {
                let message = &mut first.diagnostic.message;
                message.insert_str(0, "from your assembler, ");
            }
        }
    }
    if let Some(provenance) = &failure.made_by {
        described.notes.extend(frontend::provenance(provenance));
    }
    described
}
