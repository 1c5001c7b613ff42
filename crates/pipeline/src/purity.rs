//! Decides which outcomes of a process follow from its inputs alone, and so may be cached.
//!
//! The root package's `build.rs` hashes this file into the key of every process. So when a faulty
//! rule is fixed, the outcomes that it let into a cache are never found again.

use hackbuild_engine::exec::{STDERR, STDOUT, WRITTEN};
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_formats::record::{Record, Stop};

/// The line that a conformance test prints at its end. If the model calls C's `exit(0)` halfway
/// through, this line is missing.
pub(crate) const FINISHED: &str = "hackbuild-finished";

/// The messages that Sail's runtime prints before it exits with status 1.
const FAILURES: [&str; 3] = [
    "Assertion failed",
    "Exiting due to uncaught exception",
    "Pattern match failure",
];

/// Only success and syntax errors are cached. A type error may only mean that z3 ran out of time,
/// and a plain `Error` may mean that z3 died or that a write failed.
pub(crate) fn of_sail(outcome: &Outcome) -> bool {
    let is_syntax_error =
        |line: &str| line.starts_with("Syntax error") || line.starts_with("Lexical error");
    outcome.status == 0 || (outcome.status == 1 && stderr(outcome).lines().any(is_syntax_error))
}

/// Only success is cached, because the failure of a compiler or of a frontend's build does not show
/// whether the inputs caused it.
pub(crate) fn of_build(outcome: &Outcome) -> bool {
    outcome.status == 0
}

/// Status 0 is not enough, because many tools catch a lack of memory or disk space and exit with
/// status 0 and no result.
pub(crate) fn of_user_tool(outcome: &Outcome) -> bool {
    let mut written = outcome
        .outputs
        .iter()
        .filter(|(name, _)| name.starts_with(WRITTEN));
    outcome.status == 0
        && written.any(|(_, blob)| !blob.bytes().is_empty())
        && is_within_size_limit(outcome)
}

/// A result that is refused for its size is not worth the space that it would take in the cache.
fn is_within_size_limit(outcome: &Outcome) -> bool {
    let mut outputs = outcome.outputs.values();
    outputs.all(|output| output.bytes().len() <= SOURCE_BYTES)
}

pub(crate) fn of_printing_tool(outcome: &Outcome) -> bool {
    outcome.status == 0
        && outcome
            .outputs
            .get(STDOUT)
            .is_some_and(|printed| !printed.bytes().is_empty())
        && is_within_size_limit(outcome)
}

pub(crate) fn of_program(outcome: &Outcome) -> bool {
    record(outcome).is_ok()
}

/// Returns a program's result record, if the record is complete and agrees with the exit status.
pub(crate) fn record(outcome: &Outcome) -> Result<Record, Fault> {
    let said = outcome.output(STDERR)?.text();
    let crash = |how| {
        Fault::Crash(format!(
            "the program exited with status {} {how}{}",
            outcome.status,
            last_lines(&said)
        ))
    };
    let record = Record::find(&said).ok_or_else(|| crash("without its result record"))?;
    let all_hold = record.checks.iter().all(|check| check.holds);
    let passed = match record.state.stop {
        Stop::Halt | Stop::Done => all_hold,
        // At the step limit, only a program that asked for a bounded snapshot has any checks.
        Stop::Limit => all_hold && !record.checks.is_empty(),
        Stop::Outside | Stop::Illegal | Stop::Address | Stop::Jump | Stop::Flood | Stop::Model => {
            false
        }
    };
    if outcome.status == i32::from(!passed) {
        Ok(record)
    } else {
        Err(crash("and a result record that disagrees"))
    }
}

pub(crate) fn of_conformance_test(outcome: &Outcome) -> bool {
    conformance_ending(outcome).is_some()
}

/// Returns success, or the line that reports a failure. Returns `None` if the process gave evidence
/// of neither.
pub(crate) fn conformance_ending(outcome: &Outcome) -> Option<Result<(), String>> {
    let said = stderr(outcome);
    match outcome.status {
        0 if said.lines().any(|line| line == FINISHED) => Some(Ok(())),
        1 => failure(&said).map(|failure| Err(failure.to_owned())),
        _ => None,
    }
}

/// Returns the last failure message of Sail's runtime in `said`, if there is one.
pub(crate) fn failure(said: &str) -> Option<&str> {
    said.lines().rev().find_map(|line| {
        FAILURES
            .iter()
            .find_map(|words| Some(&line[line.find(words)?..]))
    })
}

/// z3 answers `unknown` when it runs out of memory or time, and exits with status 1 if it reports
/// an error. Neither outcome is cached.
pub(crate) fn of_solver(outcome: &Outcome) -> bool {
    let Some(printed) = outcome.outputs.get(STDOUT).map(|printed| printed.text()) else {
        return false;
    };
    let has_given_up = printed
        .lines()
        .any(|line| ["unknown", "timeout"].contains(&line) || line.starts_with("(error"));
    outcome.status == 0
        && !has_given_up
        && printed.lines().any(|line| ["sat", "unsat"].contains(&line))
}

/// Returns what the process printed on its standard error.
pub(crate) fn stderr(outcome: &Outcome) -> std::borrow::Cow<'_, str> {
    outcome
        .outputs
        .get(STDERR)
        .map(|stderr| stderr.text())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
