//! A run that the model itself ended: by an assertion, a `match` with no arm, an exception that is not hackbuild's,
//! or a signal.

use crate::assemble::Assembled;
use crate::purity;
use crate::result::Stopped;
use crate::runner::judge;
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;
use hackbuild_engine::graph::Outcome;
use hackbuild_engine::text::last_lines;
use hackbuild_formats::record::{Record, Stop};
use hackbuild_project::verdict::{Judgement, Verdict};

/// What `sail/harness/model_failure.h` writes before the name of a signal.
const SIGNAL: &str = "\nhackbuild-signal ";

/// Gives the verdict if `outcome` is such a run. `program` is left out if it is not known which was running.
pub(crate) fn check(
    outcome: &Outcome,
    program: Option<&Assembled>,
    model: Option<&SailUnit>,
) -> Result<(), Stopped> {
    if purity::record(outcome).is_ok() {
        return Ok(());
    }
    let said = purity::said(outcome);
    let record = Record::find(&said).filter(|record| record.state.stop == Stop::Model);
    let Some(mut record) = record else {
        return Ok(());
    };
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    let mut at_instruction = "the model stopped in this instruction".to_owned();
    let cause = if let Some((last_words, rest)) = said.rsplit_once(SIGNAL) {
        let cause = format!(
            "it was killed by {}",
            rest.lines().next().unwrap_or_default()
        );
        at_instruction += &format!(": {cause}");
        notes.extend(
            last_lines(last_words)
                .lines()
                .filter(|line| !line.is_empty())
                .map(str::to_owned),
        );
        cause
    } else if let Some(failure) = purity::failure(&said) {
        problems = sail_messages::places_of_failure(failure, model.as_slice());
        problems
            .first()
            .map_or(failure, |first| &first.diagnostic.message)
            .to_owned()
    } else {
        return Ok(());
    };
    let message = format!("the model stopped: {cause}");
    if let Some(program) = program {
        problems.push(program.problem_at(Some(record.state.pc), at_instruction));
        // The run loop had not yet stored its count.
        record.state.steps = u64::MAX;
        notes.extend(judge::last_lines(&record, program));
        notes.extend([
            judge::registers_now(&record.state, program),
            judge::first_cells(&record.state, program),
        ]);
    }
    Err(Judgement {
        problems,
        notes,
        ..Judgement::new(Verdict::Crash, &message)
    }
    .into())
}
