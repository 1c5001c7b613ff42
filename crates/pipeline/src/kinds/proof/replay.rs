//! Confirms a counterexample: sets the registers and calls the property, compiled just as a
//! conformance test is.

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::Action;
use hackbuild_engine::graph::{Fault, Stage};
use serde::Serialize;

use super::counterexample::Counterexample;
use super::decide::Solution;
use super::facts::{ProofError, Unconfirmed, UndecidedReason};
use super::property::Property;
use super::{SAIL_STAGE, Units, mangling};
use crate::cc::runtime::RuntimeFiles;
use crate::cc::{self, Executable};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo};
use crate::kinds::conformance;
use crate::purity;
use crate::result::{Stopped, Tested, ToolOutput};
use crate::sail::{self, CSources, SailInputs};

/// The Sail function that runs in place of `main`.
const ENTRY: &str = "hackbuild_replay";

/// Printed just before the entry is called. A failure before that comes from the model's
/// initialisation.
const STARTED: &str = "hackbuild-replay-started";

const RETURNED_FALSE: &str = "hackbuild-replay-returned-false";

pub struct Replay {
    pub property: String,
    pub counterexample: Counterexample,
    /// If the translation is known to be inexact, this says why. It then explains a counterexample
    /// that is not confirmed better than the failed replay does.
    pub undecided: Option<ProofError>,
}

impl Replay {
    fn unconfirmed(&self, property: &Property, cause: Unconfirmed) -> ProofError {
        if let Some(undecided) = &self.undecided {
            return undecided.clone();
        }
        let suggested = Some(property.inputs(&self.counterexample));
        property.undecided(UndecidedReason::Unconfirmed { cause, suggested })
    }

    /// Returns the Sail code of the function that sets the registers and calls the property.
    fn entry(&self) -> String {
        let mut text = format!("\nfunction {ENTRY}() -> unit = {{\n");
        for assignment in &self.counterexample.registers {
            text += &format!("  {assignment};\n");
        }
        let arguments = self.counterexample.arguments.join(", ");
        text + &format!(
            "  if {}({arguments}) then () else assert(false, \"{RETURNED_FALSE}\")\n}}\n",
            self.property
        )
    }
}

/// Compiles a counterexample to C. The output is `None` if there is no counterexample.
#[derive(Serialize)]
pub struct CompileReplay;

dependencies! {
    pub struct CompileReplayInputs in Environment {
        solution: Handle<Solution>,
        sail: SailInputs,
    }
}

impl Stage<Environment> for CompileReplay {
    type Inputs = CompileReplayInputs;
    type Output = Option<CSources>;

    fn info(&self) -> StageInfo {
        SAIL_STAGE
    }

    fn run(
        &self,
        inputs: Resolved<CompileReplayInputs>,
        context: &Context,
    ) -> Result<Option<CSources>, Stopped> {
        let Solution::Candidate(replay) = &*inputs.solution else {
            return Ok(None);
        };
        let units = [&*inputs.sail.model, &*inputs.sail.main];
        let property = Property {
            name: &replay.property,
            units: &units,
        };
        let Some((path, text)) = property.file_defining(property.name) else {
            return Err(replay
                .unconfirmed(&property, Unconfirmed::DefinitionNotFound)
                .into());
        };
        let mut action = Action {
            hints: inputs.sail.memo.sure_hints(context),
            ..sail::to_c(&units, context)?
        };
        action.add_arguments(["--no-warn", "--c-preserve", ENTRY]);
        action
            .inputs
            .insert(path.into(), Blob::new(text + &replay.entry()));
        let mut outcome = context.perform(action)?;
        if outcome.status != 0 {
            let mut error = replay.unconfirmed(&property, Unconfirmed::RejectedBySail);
            error.replay_errors = Some(ToolOutput::tail_of(&purity::stderr(&outcome)));
            return Err(error.into());
        }
        sail::make_c_portable(&mut outcome);
        let call = format!(
            "  fputs(\"{STARTED}\\n\", stderr); {}(UNIT);",
            mangling::c_name(ENTRY)
        );
        let c = outcome
            .output(sail::SOURCE_NAME)?
            .text()
            .replacen("  zmain(UNIT);", &call, 1);
        outcome
            .outputs
            .insert(sail::SOURCE_NAME.into(), Blob::new(c));
        Ok(Some(CSources(outcome)))
    }
}

/// Compiles the C of a counterexample, if there is a counterexample.
#[derive(Serialize)]
pub struct LinkReplay;

dependencies! {
    pub struct LinkReplayInputs in Environment {
        c: Handle<Option<CSources>>,
        units: Units,
        runtime: Vec<Handle<RuntimeFiles>>,
    }
}

impl Stage<Environment> for LinkReplay {
    type Inputs = LinkReplayInputs;
    type Output = Option<Executable>;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cc"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(
        &self,
        inputs: Resolved<LinkReplayInputs>,
        context: &Context,
    ) -> Result<Option<Executable>, Stopped> {
        let Some(c) = &*inputs.c else { return Ok(None) };
        let units = [&*inputs.units.model, &*inputs.units.main];
        cc::compile(
            cc::Purpose::Conformance,
            c,
            &units,
            &inputs.runtime,
            context,
        )
        .map(Some)
    }
}

/// Gives the solver's verdict, or else runs the counterexample and reports it only if the property
/// fails.
#[derive(Serialize)]
pub struct RunReplay;

dependencies! {
    pub struct RunReplayInputs in Environment {
        executable: Handle<Option<Executable>>,
        solution: Handle<Solution>,
        units: Units,
    }
}

impl Stage<Environment> for RunReplay {
    type Inputs = RunReplayInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("run"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<RunReplayInputs>, context: &Context) -> Result<Tested, Stopped> {
        let replay = match &*inputs.solution {
            Solution::Decided(result) => return Ok(result.clone().into()),
            Solution::Candidate(replay) => replay,
        };
        let executable =
            Option::as_ref(&inputs.executable).expect("a counterexample has been compiled");
        let units = [&*inputs.units.model, &*inputs.units.main];
        let property = Property {
            name: &replay.property,
            units: &units,
        };
        let outcome = match conformance::run(executable, context) {
            Ok(outcome) => outcome,
            Err(Fault::Crash(_)) => {
                return Err(replay.unconfirmed(&property, Unconfirmed::Crashed).into());
            }
            Err(fault) => return Err(fault.into()),
        };
        let has_started = purity::stderr(&outcome)
            .lines()
            .any(|line| line.ends_with(STARTED));
        let unconfirmed = |cause| Ok(replay.unconfirmed(&property, cause).into());
        if !has_started {
            return unconfirmed(Unconfirmed::StoppedBeforeProperty);
        }
        let runtime_failure = match purity::conformance_ending(&outcome) {
            Some(Err(failure)) if failure.ends_with(RETURNED_FALSE) => None,
            Some(Err(failure)) => Some(failure),
            Some(Ok(())) => return unconfirmed(Unconfirmed::PropertyHeld),
            None => return unconfirmed(Unconfirmed::NoResult),
        };
        let failure = property.refuted(&replay.counterexample, runtime_failure);
        Ok(failure.into())
    }
}
