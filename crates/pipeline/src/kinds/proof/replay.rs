//! Confirms a counterexample: sets the registers and calls the property, compiled just as a conformance test is.

use crate::cc::Executable;
use crate::cc::runtime::RuntimeFiles;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::RunActions;
use crate::environment::StageInfo;
use crate::result::Tested;
use crate::sail::CSources;
use crate::sail::SailInputs;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use serde::Serialize;

use super::Units;
use super::counterexample::Counterexample;
use super::decide::Solution;
use super::mangling;
use super::messages::Property;
use crate::cc;
use crate::environment::Context;
use crate::exec::Action;
use crate::kinds::conformance;
use crate::purity;
use crate::result::Stopped;
use crate::sail;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Fault;
use hackbuild_engine::text::last_lines;
use hackbuild_project::verdict::Judgement;

/// The Sail function that runs in place of `main`.
const ENTRY: &str = "hackbuild_replay";

/// Printed just before the entry is called. A failure before that comes from the model's initialisation.
const STARTED: &str = "hackbuild-replay-started";

const RETURNED_FALSE: &str = "hackbuild-replay-returned-false";

pub struct Replay {
    pub property: String,
    pub counterexample: Counterexample,
    /// The verdict to give if the counterexample is not confirmed, when the translation is known to be inexact.
    pub undecided: Option<Judgement>,
}

impl Replay {
    fn unconfirmed(&self, property: &Property, why: &str) -> Judgement {
        let mut judgement = self
            .undecided
            .clone()
            .unwrap_or_else(|| property.unconfirmed(why));
        if self.undecided.is_none() {
            judgement.notes.push(format!(
                "the solver suggested {}",
                property.inputs(&self.counterexample)
            ));
        }
        judgement
    }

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
        StageInfo {
            name: Some("sail"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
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
                .unconfirmed(&property, "the property's definition was not found")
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
            let mut judgement = replay.unconfirmed(&property, "Sail refuses to compile it");
            judgement
                .notes
                .push(last_lines(&purity::said(&outcome)).trim().into());
            return Err(judgement.into());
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

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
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

/// Gives the solver's verdict, or else runs the counterexample and reports it only if the property fails.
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

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<RunReplayInputs>, context: &Context) -> Result<Tested, Stopped> {
        let replay = match &*inputs.solution {
            Solution::Decided(judgement) => return Ok((**judgement).clone().into()),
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
                return Err(replay.unconfirmed(&property, "running it crashes").into());
            }
            Err(fault) => return Err(fault.into()),
        };
        let has_started = purity::said(&outcome)
            .lines()
            .any(|line| line.ends_with(STARTED));
        let judgement = match purity::conformance_ending(&outcome) {
            _ if !has_started => {
                replay.unconfirmed(&property, "the model stops before it gets to the property")
            }
            Some(Err(failure)) if failure.ends_with(RETURNED_FALSE) => {
                property.refuted(&replay.counterexample, None)
            }
            Some(Err(failure)) => property.refuted(&replay.counterexample, Some(&failure)),
            Some(Ok(())) => replay.unconfirmed(&property, "the property holds when it is run"),
            None => replay.unconfirmed(&property, "running it stops without a result"),
        };
        Ok(judgement.into())
    }
}
