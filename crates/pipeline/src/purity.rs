//! Which outcomes of a process follow from its inputs alone, and so may be cached.
//!
//! `build.rs` hashes this file into every process's key, so what a faulty rule once let in is never found again.

use crate::exec::{STDERR, STDOUT, WRITTEN};
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::record::{Record, Stop};

/// A conformance test's last words. A model that calls C's `exit(0)` half way does not get to say them.
pub(crate) const FINISHED: &str = "hackbuild-finished";

/// What Sail's runtime says before it exits with status 1.
const FAILURES: [&str; 3] = [
    "Assertion failed",
    "Exiting due to uncaught exception",
    "Pattern match failure",
];

/// A type error may only mean that z3 ran out of time, and a plain `Error` that it died or that a write failed.
pub(crate) fn of_sail(outcome: &Outcome) -> bool {
    let is_in_the_text =
        |line: &str| line.starts_with("Syntax error") || line.starts_with("Lexical error");
    outcome.status == 0 || outcome.status == 1 && said(outcome).lines().any(is_in_the_text)
}

/// The failure of a compiler, or of a frontend's build, does not say whether the inputs caused it.
pub(crate) fn of_build(outcome: &Outcome) -> bool {
    outcome.status == 0
}

/// Many tools catch a want of memory or of room, and exit 0 with no result.
pub(crate) fn of_user_tool(outcome: &Outcome) -> bool {
    let mut written = outcome
        .outputs
        .iter()
        .filter(|(name, _)| name.starts_with(WRITTEN));
    outcome.status == 0 && written.any(|(_, blob)| !blob.bytes().is_empty())
}

pub(crate) fn of_printing_tool(outcome: &Outcome) -> bool {
    outcome.status == 0
        && outcome
            .outputs
            .get(STDOUT)
            .is_some_and(|printed| !printed.bytes().is_empty())
}

pub(crate) fn of_program(outcome: &Outcome) -> bool {
    record(outcome).is_ok()
}

/// The result record, if it is whole and agrees with the exit status.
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
        // Only a bounded snapshot checks anything at the limit.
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

/// Success, or the line that tells of a failure. `None` if the process gave neither.
pub(crate) fn conformance_ending(outcome: &Outcome) -> Option<Result<(), String>> {
    let said = said(outcome);
    match outcome.status {
        0 => said.lines().any(|line| line == FINISHED).then_some(Ok(())),
        1 => failure(&said).map(|failure| Err(failure.to_owned())),
        _ => None,
    }
}

/// The last words of Sail's runtime, if they tell of a failure.
pub(crate) fn failure(said: &str) -> Option<&str> {
    said.lines().rev().find_map(|line| {
        FAILURES
            .iter()
            .find_map(|words| Some(&line[line.find(words)?..]))
    })
}

/// z3 answers `unknown` when it runs out of memory or time, and exits with status 1 if it complains.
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

pub(crate) fn said(outcome: &Outcome) -> std::borrow::Cow<'_, str> {
    outcome
        .outputs
        .get(STDERR)
        .map(|stderr| stderr.text())
        .unwrap_or_default()
}
