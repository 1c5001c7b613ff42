//! Describes machine code that differs from the code that hackbuild's assembler makes.

use hackbuild_pipeline::result::{AssemblerFailure, Mismatch};

use super::{Judgement, frontend};

pub(super) fn failure(failure: &AssemblerFailure) -> Judgement {
    let mut judgement;
    match &failure.mismatch {
        Mismatch::NotMachineCode { first, more } => {
            judgement = Judgement::failure(vec![(**first).clone()]);
            if *more > 0 {
                let note = format!("at least {more} more lines are not words");
                judgement.notes.push(note);
            }
        }
        Mismatch::Differences(differences) => {
            judgement = Judgement::failure(differences.clone());
            // The problem points into a program that may well be right, so it has to say whose
            // fault the difference is.
            if failure.made_by.is_some()
                && let Some(first) = judgement.problems.first_mut()
            {
                let message = &mut first.diagnostic.message;
                message.insert_str(0, "from your assembler, ");
            }
        }
    }
    if let Some(provenance) = &failure.made_by {
        judgement.notes.extend(frontend::provenance(provenance));
    }
    judgement
}
