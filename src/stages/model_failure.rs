//! A run that the model itself ended: by an assertion, a `match` with no arm, or an exception that is not hackbuild's.

use super::assemble::Assembled;
use super::{Products, Stopped, judge, purity, sail_messages};
use crate::graph::Outcome;
use crate::hack::record::{Record, Stop};
use crate::verdict::{Judgement, Verdict};

/// Gives the verdict if `outcome` is such a run. `program` is left out if it is not known which was running.
pub(super) fn check(outcome: &Outcome, program: Option<&Assembled>, inputs: &Products) -> Result<(), Stopped> {
    if purity::record(outcome).is_ok() {
        return Ok(());
    }
    let said = purity::said(outcome);
    let record = Record::find(&said).filter(|record| record.state.stop == Stop::Model);
    let Some((mut record, failure)) = record.zip(purity::failure(&said)) else { return Ok(()) };
    let mut problems = sail_messages::places_of_failure(failure, &inputs.units());
    let message = format!("the model stopped: {}", problems.first().map_or(failure, |first| &first.diagnostic.message));
    let mut notes = Vec::new();
    if let Some(program) = program {
        problems.push(program.problem_at(Some(record.state.pc), "the model stopped in this instruction".into()));
        // The run loop had not yet stored its count.
        record.state.steps = u64::MAX;
        notes = judge::last_lines(&record, program);
        notes.extend([judge::registers_now(&record.state, program), judge::first_cells(&record.state, program)]);
    }
    Err(Judgement { problems, notes, ..Judgement::new(Verdict::Crash, &message) }.into())
}
