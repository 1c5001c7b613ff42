//! Which outcomes of a process follow from its inputs alone, and so may be cached.
//!
//! `build.rs` hashes this file into every process's key, so what a faulty rule once let in is never found again.

use crate::exec::STDERR;
use crate::graph::Outcome;

pub(super) use super::judge::is_whole as of_program;

/// A conformance test's last words. A model that calls C's `exit(0)` half way does not get to say them.
pub(super) const FINISHED: &str = "hackbuild-finished";

/// What Sail's runtime says before it exits with status 1.
const FAILURES: [&str; 3] = ["Assertion failed", "Exiting due to uncaught exception", "Pattern match failure"];

/// A type error may only mean that z3 ran out of time, and a plain `Error` that it died or that a write failed.
pub(super) fn of_sail(outcome: &Outcome) -> bool {
    let is_in_the_text = |line: &str| line.starts_with("Syntax error") || line.starts_with("Lexical error");
    outcome.status == 0 || outcome.status == 1 && said(outcome).lines().any(is_in_the_text)
}

/// A compiler's failure does not say whether the inputs caused it.
pub(super) fn of_cc(outcome: &Outcome) -> bool {
    outcome.status == 0
}

pub(super) fn of_conformance_test(outcome: &Outcome) -> bool {
    conformance_ending(outcome).is_some()
}

/// Success, or the line that tells of a failure. `None` if the process gave neither.
pub(super) fn conformance_ending(outcome: &Outcome) -> Option<Result<(), String>> {
    let said = said(outcome);
    let failure =
        said.lines().rev().find_map(|line| FAILURES.iter().find_map(|words| Some(&line[line.find(words)?..])));
    match outcome.status {
        0 => said.lines().any(|line| line == FINISHED).then_some(Ok(())),
        1 => failure.map(|failure| Err(failure.to_owned())),
        _ => None,
    }
}

pub(super) fn said(outcome: &Outcome) -> std::borrow::Cow<'_, str> {
    outcome.outputs.get(STDERR).map(|stderr| stderr.text()).unwrap_or_default()
}
