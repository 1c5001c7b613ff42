//! The words for a chip that is wrong, that is right, or that cannot be simulated.

use hackbuild_chips::{MOST_GATES, Value};
use hackbuild_formats::encoding::standard_spelling;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::result::{ChipCause, ChipError, ChipEvidence, ChipFailure, FaultyPart};
use hackbuild_project::Problem;

use super::DescribedResult;
use crate::report::ErrorCause;

/// A counterexample shows at most this many of its last cycles.
const MOST_ROWS: usize = 16;

pub(super) fn evidence(evidence: ChipEvidence) -> String {
    match evidence {
        ChipEvidence::Proved => "proved".into(),
        ChipEvidence::Tested(cycles) => format!("tested on {cycles} random clock cycles"),
    }
}

fn shown(value: &Value) -> String {
    let assembly = standard_spelling(value.bits.into(), Profile::COURSE);
    match assembly.filter(|_| value.name == "instruction") {
        Some(assembly) => assembly,
        None => value.bits.cast_signed().to_string(),
    }
}

fn listed(values: &[Value]) -> String {
    let assignments: Vec<_> = values
        .iter()
        .map(|value| format!("{} = {}", value.name, shown(value)))
        .collect();
    assignments.join("  ")
}

pub(super) fn failure(failure: &ChipFailure) -> DescribedResult {
    let example = &failure.counterexample;
    let message = format!(
        "{} is {}, and should be {}",
        example.found.name,
        shown(&example.found),
        shown(&example.expected)
    );
    let mut described = DescribedResult::failure(vec![failure.cause.heading.error(message)]);
    if example.cycles.len() > 1 {
        described
            .notes
            .push("the inputs in each clock cycle from power-on; the last cycle is wrong:".into());
        described.notes.extend(table(&example.cycles));
    }
    explain(&mut described, &failure.cause);
    described
}

fn table(cycles: &[Vec<Value>]) -> Vec<String> {
    let heading = cycles[0].iter().map(|value| value.name.clone());
    let mut rows = vec![Vec::from_iter(
        ["cycle".to_owned()].into_iter().chain(heading),
    )];
    for (number, cycle) in cycles
        .iter()
        .enumerate()
        .skip(cycles.len().saturating_sub(MOST_ROWS))
    {
        rows.push(
            [number.to_string()]
                .into_iter()
                .chain(cycle.iter().map(shown))
                .collect(),
        );
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0) + 2;
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(|(column, text)| format!("{text:>0$}", width(column)))
            .collect()
    };
    rows.iter().map(line).collect()
}

/// Adds the cause to the description of a failure, and moves the first problem to the HDL.
pub(super) fn explain(described: &mut DescribedResult, cause: &ChipCause) {
    if let Some(explanation) = &cause.explanation {
        let notes = &mut described.notes;
        let wrong = &explanation.wrong;
        notes.push(format!("inputs: {}", listed(&explanation.inputs)));
        if wrong.width > 1 && wrong.bits != 0 {
            let bits = (0..wrong.width).filter(|bit| wrong.bits >> bit & 1 == 1);
            let bits: Vec<_> = bits.map(|bit| bit.to_string()).collect();
            notes.push(format!(
                "the wrong bits of {}: {}",
                wrong.name,
                bits.join(", ")
            ));
        }
        notes.push(match cause.drivers.is_empty() {
            true => format!("no part drives the wrong bits of {}", wrong.name),
            false => format!("the parts that drive {}, nearest first:", wrong.name),
        });
        for (driver, location) in explanation.drivers.iter().zip(&cause.drivers) {
            notes.push(format!(
                "{:>6} | {}",
                location.line,
                location.source_line.trim()
            ));
            notes.push(format!("{:6} |   {}", "", listed(&driver.pins)));
        }
        let first = &mut described.problems[0];
        let mut moved = cause
            .drivers
            .first()
            .unwrap_or(&cause.heading)
            .error(first.diagnostic.message.clone());
        let is_in_script = first.file != moved.file;
        if is_in_script {
            moved = moved.hint(format!(
                "the row is the `output` at {}:{}",
                first.file, first.diagnostic.line
            ));
        }
        described.check = Some(std::mem::replace(first, moved)).filter(|_| is_in_script);
    }
    if let Some(part) = &cause.faulty_part {
        described.problems.insert(1, part_problem(part));
    }
}

fn part_problem(part: &FaultyPart) -> Problem {
    let name = &part.name;
    if part.is_skeleton {
        let problem = part.heading.error(format!(
            "the part {name} has no parts yet, so its outputs are 0"
        ));
        problem.hint("build that chip first, or move its file away to use the built-in chip")
    } else {
        let problem = part
            .heading
            .error(format!("the part {name} is itself wrong"));
        problem.hint(format!("the test `{}#spec` shows how", part.heading.file))
    }
}

pub(super) fn error(error: &ChipError) -> DescribedResult {
    match error {
        ChipError::TooLarge(heading, part) => {
            let problem = heading
                .error(format!(
                    "this chip has more than the limit of {MOST_GATES} gates"
                ))
                .hint("a register or a RAM takes few gates only if it is proved right");
            DescribedResult {
                reason: Some(ErrorCause::TooManyGates),
                ..DescribedResult::error(
                    [problem]
                        .into_iter()
                        .chain(part.iter().map(part_problem))
                        .collect(),
                )
            }
        }
        ChipError::NoScreen(heading) => DescribedResult::error(vec![heading.error(
            "this Memory has no part `Screen`, so nothing that is written to it can be seen",
        )]),
        ChipError::WrongPin(heading, name, width) => {
            let pin = if *width == 1 {
                name.clone()
            } else {
                format!("{name}[{width}]")
            };
            DescribedResult::error(vec![heading.error(format!(
                "the course's chip of this name has the pin `{pin}`, and this chip does not"
            ))])
        }
    }
}
