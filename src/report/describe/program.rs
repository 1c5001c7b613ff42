//! The words for a program that fails its own assertions.

use hackbuild_pipeline::result::{
    BadEnding, EndingReason, FailedAssertion, LimitSetting, ProgramFailure, ProgramFault,
};
use hackbuild_project::Problem;

use super::{DescribedResult, cause, machine};

pub(super) fn failure(failure: &ProgramFailure) -> DescribedResult {
    let cause = failure.cause.as_ref();
    let mut notes = cause::history_notes(cause);
    let problems = match &failure.fault {
        ProgramFault::Assertions(failed) => failed.iter().map(assertion_problem).collect(),
        ProgramFault::Ending(ending) => {
            notes.extend(machine::trail(&ending.trail));
            vec![ending_problem(ending)]
        }
    };
    notes.extend(machine::registers(&failure.registers));
    notes.extend(cause::memory_notes(cause));

    let mut described = DescribedResult {
        notes,
        writes: cause::last_writes(cause),
        ..DescribedResult::failure(problems)
    };
    if let Some(message) = &failure.driver_message {
        described.message = message.clone();
    }
    described
}

fn assertion_problem(failed: &FailedAssertion) -> Problem {
    let mut message = format!(
        "assertion `{}` failed: {} is {}",
        failed.written,
        machine::operand(&failed.operand),
        failed.found
    );
    if let Some(word) = &failed.found_bits {
        message += &format!(" ({})", machine::hex(word));
    }
    failed.location.error(message)
}

fn ending_problem(ending: &BadEnding) -> Problem {
    let message = machine::ending_message(&ending.reason);
    let problem = ending.location.error(message);
    match &ending.reason {
        EndingReason::StepLimit {
            setting,
            has_halt: true,
            ..
        } => problem.hint(machine::how_to_raise_limit(setting, ending.dialect)),
        EndingReason::StepLimit {
            setting,
            has_assertions,
            ..
        } => problem.hint(no_end_hint(ending, setting, *has_assertions)),
        &EndingReason::LeftImage { pc, words, steps } => {
            problem.hint(machine::left_image_hint(ending, pc, words, steps))
        }
        EndingReason::Illegal(_) => problem,
    }
}

/// Offers the two ways in which a program can stop: an end, or a bounded snapshot.
fn no_end_hint(ending: &BadEnding, setting: &LimitSetting, has_assertions: bool) -> String {
    let limit = match setting {
        LimitSetting::Directive => machine::limit_directive(ending.dialect),
        _ => "--max-steps",
    };
    let snapshot = if has_assertions {
        format!("`{limit} N` to have its assertions checked after N steps")
    } else {
        format!("an assertion and `{limit} N` to have it checked after N steps")
    };
    let end = machine::proper_end(ending.dialect);
    format!("it has no end; give it {end}, or {snapshot}")
}
