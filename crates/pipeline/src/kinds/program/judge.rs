//! Decides a program's result from the record that the driver or the runner wrote.

use std::sync::Arc;

use hackbuild_engine::exec::STDOUT;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_formats::manifest::{Assertion, Manifest, Op, Reading, Target};
use hackbuild_formats::record::{Check, Record, Stop};
use hackbuild_formats::runner_input::Watchpoint;
use hackbuild_formats::script::Variable;
use hackbuild_formats::{asm, ending};

use super::failure::{FailedAssertion, ProgramFailure, ProgramFault};
use crate::assemble::Assembled;
use crate::purity;
use crate::replay::{CauseRequest, Rerun, RunKind};
use crate::result::{Facts, Failure, Location, Operand, Stopped, TestResult, Tested};
use crate::runner::{judge, model_failure};
use crate::sail::unit::SailUnit;

/// Judges the process that ran `program`. `inputs` are the values that were set before the run.
pub(super) fn judge_run(
    outcome: &Outcome,
    program: &Arc<Assembled>,
    model: Option<&SailUnit>,
    inputs: Vec<(Variable, i64)>,
) -> Result<Tested, Stopped> {
    model_failure::check(outcome, Some(program), model)?;
    let record = purity::record(outcome)?;
    let facts = Box::new(Facts {
        warnings: program.warnings_given(inputs.iter().map(|&(variable, _)| variable)),
        state: Some(record.state.clone()),
        steps: Some(record.state.steps),
        ..Facts::default()
    });
    let result = match find_failure(&record, program)? {
        Some(failure) => TestResult::Failed(facts, Box::new(Failure::Program(failure.into()))),
        None => TestResult::Passed(facts),
    };
    let rerun = Rerun {
        program: program.clone(),
        kind: RunKind::Program(inputs),
        steps: record.state.steps,
        cause_request: cause_request(&record, &program.loaded.manifest),
    };
    Ok(Tested {
        output: outcome.output(STDOUT)?.text().into_owned(),
        rerun: Some(rerun.into()),
        ..result.into()
    })
}

/// Returns `None` only if the program ended properly and the record says that every assertion
/// holds.
fn find_failure(record: &Record, program: &Assembled) -> Result<Option<ProgramFailure>, Fault> {
    let manifest = &program.loaded.manifest;
    let limit_message = ending::at_limit(manifest);
    let is_at_limit = record.state.stop == Stop::Limit;
    let has_ended = record.state.stop == Stop::Halt || (is_at_limit && limit_message.is_none());
    let foreign_record =
        || Fault::Crash("the program wrote a result record that is not its own".into());

    let mut driver_message = None;
    let fault = if has_ended {
        if record.checks.len() != manifest.assertions.len() {
            return Err(foreign_record());
        }
        let Some((first, _)) = failed_checks(record, manifest).next() else {
            return Ok(None);
        };
        driver_message = Some(first.failure(manifest.profile));
        ProgramFault::Assertions(failed_assertions(record, program))
    } else {
        if is_at_limit {
            driver_message = limit_message.map(str::to_owned);
        }
        let ending = judge::bad_ending(record, program, judge::limit_setting(program));
        ProgramFault::Ending(ending.ok_or_else(foreign_record)?)
    };
    Ok(Some(ProgramFailure {
        fault,
        driver_message,
        registers: judge::registers(&record.state, program),
        cause: None,
    }))
}

fn failed_checks<'a>(
    record: &'a Record,
    manifest: &'a Manifest,
) -> impl Iterator<Item = (&'a Assertion, &'a Check)> {
    let checks = manifest.assertions.iter().zip(&record.checks);
    checks.filter(|(_, check)| !check.holds)
}

fn failed_assertions(record: &Record, program: &Assembled) -> Vec<FailedAssertion> {
    let manifest = &program.loaded.manifest;
    let profile = manifest.profile;
    let source = &program.source;
    let text = source.blob.text();
    let lines: Vec<_> = hackbuild_formats::lines(&text).collect();

    let mut failed = Vec::new();
    for (assertion, check) in failed_checks(record, manifest) {
        // The line numbers in an image refer to a source file that may no longer exist.
        let (line, source_line) = if source.is_image() {
            (1, "")
        } else {
            let source_line = lines.get(assertion.line as usize - 1);
            (assertion.line, source_line.copied().unwrap_or_default())
        };
        let written = match asm::assertion_as_written(source_line) {
            Some(written) => written.to_owned(),
            None => assertion.claim(profile),
        };
        let operand = match checked_cell(assertion, check) {
            Some(address) if assertion.name.starts_with("RAM") => {
                Operand::Cell(program.cell(address))
            }
            _ => Operand::Named(assertion.name.clone()),
        };

        // An author who writes 65535 rather than -1 thinks of the word as unsigned.
        let is_written_unsigned = assertion.reading == Reading::Bits
            && profile.signed(assertion.value as u32) < 0
            && !written.contains('-');
        let found = if assertion.reading == Reading::Unsigned || is_written_unsigned {
            i64::from(check.found)
        } else {
            i64::from(profile.signed(check.found))
        };
        let lowercase = written.to_lowercase();
        let found_bits = if lowercase.contains("0x") || lowercase.contains("0b") {
            Some(judge::word(check.found, program))
        } else {
            None
        };
        failed.push(FailedAssertion {
            location: Location::on_line(&source.path, line, source_line),
            written,
            operand,
            found,
            found_bits,
        });
    }
    failed
}

/// Returns the address at which a check found its value, unless the check is of a register.
fn checked_cell(assertion: &Assertion, check: &Check) -> Option<u16> {
    match assertion.target {
        Target::Ram(first) | Target::Range(first, _) => Some(check.at.unwrap_or(first)),
        Target::A | Target::D | Target::Pc => None,
    }
}

/// Asks for the history of each wrong cell. Returns `None` if no cell is wrong.
fn cause_request(record: &Record, manifest: &Manifest) -> Option<CauseRequest> {
    let mut wrong_cells = Vec::new();
    for (assertion, check) in failed_checks(record, manifest) {
        let Some(address) = checked_cell(assertion, check) else {
            continue;
        };
        let expected = match assertion.op {
            Op::Eq => Some(manifest.profile.signed(assertion.value as u32).into()),
            _ => None,
        };
        wrong_cells.push(Watchpoint { address, expected });
    }
    if wrong_cells.is_empty() {
        return None;
    }
    Some(CauseRequest {
        wrong_cells,
        ..CauseRequest::default()
    })
}
