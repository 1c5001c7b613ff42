//! The words for a case that fails.

use hackbuild_formats::manifest::Op;
use hackbuild_pipeline::result::{
    BadEnding, CaseFailure, CaseFault, EndingReason, FailedCheck, InputSample, RunCounts,
};
use hackbuild_project::Problem;

use super::{DescribedResult, cause, machine};
use crate::report::Repeat;

/// How many inputs a message names.
const NAMED_INPUTS: usize = 8;

pub(super) fn failure(failure: &CaseFailure, sample: Option<&InputSample>) -> DescribedResult {
    let cause = failure.cause.as_ref();
    let ending = cause.and_then(|cause| cause.ending.as_ref());
    let mut problems = Vec::new();
    for message in messages(failure) {
        problems.push(match ending {
            Some(ending) => ending_problem(ending, message),
            None => failure.location.error(message),
        });
    }
    let check = cause::point_at_culprit(cause, &mut problems, "the case is");

    let mut notes = cause::history_notes(cause);
    notes.extend(counts_note(&failure.counts));
    if let Some(sample) = sample {
        notes.push(format!("they are {}", self::sample(sample)));
    }
    if let Some(ending) = ending {
        notes.extend(machine::trail(&ending.trail));
    }
    if let Some(registers) = cause.and_then(|cause| cause.registers.as_ref()) {
        notes.extend(machine::registers(registers));
    }
    notes.extend(cause::memory_notes(cause));

    DescribedResult {
        notes,
        check,
        writes: cause::last_writes(cause),
        repeat: Some(repeat(failure)),
        ..DescribedResult::failure(problems)
    }
}

/// Says which inputs were run, for a case that has too many to run them all.
pub(super) fn sample(sample: &InputSample) -> String {
    let size = sample.size;
    let all = match sample.population {
        Some(population) => population.to_string(),
        None => "countless".to_owned(),
    };
    let which = if sample.has_every_edge_combination {
        "each combination"
    } else {
        "some combinations"
    };
    format!("a sample of {size} from {all} inputs, with {which} of 0, 1, -1 and the ends")
}

/// Returns one message for each thing that is wrong with the failing run.
fn messages(failure: &CaseFailure) -> Vec<String> {
    let with = with_inputs(&failure.inputs);
    match &failure.fault {
        CaseFault::Checks(checks) => checks
            .iter()
            .map(|check| check_message(check, &with))
            .collect(),
        CaseFault::StepLimit { steps } => vec![format!(
            "maximum step limit reached{with}: the program had not ended after {steps} steps"
        )],
        CaseFault::LeftImage => vec![format!("the program left its image{with}")],
        CaseFault::Illegal => vec![format!("the program met an illegal instruction{with}")],
    }
}

/// Names the inputs of a run for the middle of a message, such as ` with R0 = 3, R1 = 4`.
fn with_inputs(inputs: &[(String, i64)]) -> String {
    if inputs.is_empty() {
        return String::new();
    }
    let mut named = Vec::new();
    for (name, value) in inputs.iter().take(NAMED_INPUTS) {
        named.push(format!("{name} = {value}"));
    }
    if inputs.len() > NAMED_INPUTS {
        named.push("…".to_owned());
    }
    format!(" with {}", named.join(", "))
}

fn check_message(check: &FailedCheck, with: &str) -> String {
    let written = &check.written;
    let Some(expected) = check.expected else {
        return format!("`{written}` has no value{with}: it divides by zero, or is too large");
    };
    let expected = match check.op {
        Op::Eq => expected.to_string(),
        op => format!("{} {expected}", op.symbol()),
    };
    let name = machine::operand(&check.operand);
    let found = check.found;
    format!("`{written}` failed{with}: {name} is {found}, expected {expected}")
}

/// Places `message` at the instruction where the run went wrong.
fn ending_problem(ending: &BadEnding, message: String) -> Problem {
    let problem = ending.location.error(message);
    match &ending.reason {
        EndingReason::StepLimit {
            setting, has_halt, ..
        } => {
            let raise = machine::how_to_raise_limit(setting, ending.dialect);
            if *has_halt {
                return problem.hint(raise);
            }
            // A case can also end in an idle loop that the assembler does not recognize as an end,
            // so it is not certain that the program has none.
            let end = machine::proper_end(ending.dialect);
            problem.hint(format!("if it has no end, give it {end}; {raise}"))
        }
        &EndingReason::LeftImage { pc, words, steps } => {
            problem.hint(machine::left_image_hint(ending, pc, words, steps))
        }
        EndingReason::Illegal(_) => problem,
    }
}

/// Returns `None` for a case with a single input.
fn counts_note(counts: &RunCounts) -> Option<String> {
    if counts.planned == 1 {
        return None;
    }
    let mut note = format!("{} of {} inputs failed", counts.failed, counts.planned);
    let left_out = counts.planned - counts.ran;
    if left_out > 0 {
        note += &format!(", and {left_out} were left out since so many never ended");
    }
    Some(note + "; this is the first")
}

fn repeat(failure: &CaseFailure) -> Repeat {
    let invocation = &failure.invocation;
    let mut options = Vec::new();
    if let Some(profile) = &invocation.profile {
        options.push(format!("--profile {profile}"));
    }
    if let Some(steps) = invocation.max_steps {
        options.push(format!("--max-steps {steps}"));
    }
    let mut sets = Vec::new();
    for (name, value) in &failure.inputs {
        sets.push(format!("{name}={value}"));
    }
    Repeat {
        target: format!("{}#{}", failure.location.file, invocation.number),
        options,
        sets,
    }
}
