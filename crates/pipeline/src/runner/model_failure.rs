//! Recognizes a run that the model itself ended. A model does that by failing an assertion, by
//! reaching a `match` with no arm, by throwing an exception of its own, or by dying of a signal.

use hackbuild_engine::graph::Outcome;
use hackbuild_formats::record::{Record, Stop};
use hackbuild_project::Problem;
use serde::{Deserialize, Serialize};

use crate::assemble::Assembled;
use crate::purity;
use crate::result::{Abort, Location, Registers, SourceLine, Stopped, ToolOutput};
use crate::runner::judge;
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;

/// What `sail/harness/model_failure.h` writes before the name of a signal.
const SIGNAL_MARK: &str = "\nhackbuild-signal ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelFailure {
    pub reason: ModelStop,
    /// This is `None` if it is not known which of a script's programs was running.
    pub instruction: Option<CurrentInstruction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModelStop {
    Signal {
        name: String,
        /// What the process printed before it died.
        output: ToolOutput,
    },
    /// Sail's runtime ended the process.
    Runtime {
        /// The runtime's own message.
        message: String,
        /// The places in the model that the message may come from.
        places: Vec<Problem>,
    },
}

/// The instruction that the model was executing when it stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CurrentInstruction {
    pub location: Location,
    pub last_lines: Vec<SourceLine>,
    pub registers: Registers,
}

/// Stops the test if the model ended the run that `outcome` comes from. `program` is the program
/// that was running, if that is known.
pub(crate) fn check(
    outcome: &Outcome,
    program: Option<&Assembled>,
    model: Option<&SailUnit>,
) -> Result<(), Stopped> {
    if purity::record(outcome).is_ok() {
        return Ok(());
    }
    let printed = purity::stderr(outcome);
    let record = match Record::find(&printed) {
        Some(record) if record.state.stop == Stop::Model => record,
        _ => return Ok(()),
    };
    let reason = if let Some((before, after)) = printed.rsplit_once(SIGNAL_MARK) {
        ModelStop::Signal {
            name: after.lines().next().unwrap_or_default().to_owned(),
            output: ToolOutput::tail_of(before),
        }
    } else if let Some(message) = purity::failure(&printed) {
        ModelStop::Runtime {
            message: message.to_owned(),
            places: sail_messages::places_of_failure(message, model.as_slice()),
        }
    } else {
        return Ok(());
    };
    let failure = ModelFailure {
        reason,
        instruction: program.map(|program| current_instruction(record, program)),
    };
    Err(Abort::ModelStopped(failure.into()).into())
}

fn current_instruction(mut record: Record, program: &Assembled) -> CurrentInstruction {
    // The run loop had not yet stored its step count, so the count in the record must not limit
    // how far back the path goes.
    record.state.steps = u64::MAX;
    CurrentInstruction {
        location: program.location_of(Some(record.state.pc)),
        last_lines: judge::last_lines(&record, program),
        registers: Registers {
            steps: None,
            ..judge::registers(&record.state, program)
        },
    }
}
