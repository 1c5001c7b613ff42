//! Confirms a counterexample: sets the registers and calls the property, compiled just as a conformance test is.

use serde::{Deserialize, Serialize};

use super::counterexample::Counterexample;
use super::mangling;
use super::messages::Property;
use crate::exec::Action;
use crate::stages::context::{decode, encode};
use crate::stages::{Context, Product, Products, Stopped, conformance, memo, purity, sail};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_project::verdict::Judgement;

/// The name of the output that carries a [`Replay`] from the solver's node to the later nodes.
const REPLAY: &str = "replay";

/// The Sail function that runs in place of `main`.
const ENTRY: &str = "hackbuild_replay";

/// Printed just before the entry is called. A failure before that comes from the model's initialisation.
const STARTED: &str = "hackbuild-replay-started";

const RETURNED_FALSE: &str = "hackbuild-replay-returned-false";

#[derive(Serialize, Deserialize)]
pub struct Replay {
    pub property: String,
    pub counterexample: Counterexample,
    /// The verdict to give if the counterexample is not confirmed, when the translation is known to be inexact.
    pub undecided: Option<Judgement>,
}

impl Replay {
    pub fn product(&self) -> Product {
        Product::Files(Outcome::new(0, [(REPLAY, encode(self))]))
    }

    fn unconfirmed(&self, property: &Property, why: &str) -> Judgement {
        let mut judgement = self.undecided.clone().unwrap_or_else(|| property.unconfirmed(why));
        if self.undecided.is_none() {
            judgement.notes.push(format!("the solver suggested {}", property.inputs(&self.counterexample)));
        }
        judgement
    }

    fn entry(&self) -> String {
        let mut text = format!("\nfunction {ENTRY}() -> unit = {{\n");
        for assignment in &self.counterexample.registers {
            text += &format!("  {assignment};\n");
        }
        let arguments = self.counterexample.arguments.join(", ");
        text + &format!("  if {}({arguments}) then () else assert(false, \"{RETURNED_FALSE}\")\n}}\n", self.property)
    }
}

pub fn compile(inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let replay: Replay = decode(inputs.file(REPLAY)?)?;
    let units = inputs.units();
    let property = Property { name: &replay.property, units: &units };
    let Some((path, text)) = property.file_defining(property.name) else {
        return Err(replay.unconfirmed(&property, "the property's definition was not found").into());
    };
    let mut action = Action { hints: memo::hints(inputs), ..sail::to_c(&units, context)? };
    action.add_arguments(["--no-warn", "--c-preserve", ENTRY]);
    action.inputs.insert(path.into(), Blob::new(text + &replay.entry()));
    let mut outcome = context.perform(action)?;
    if outcome.status != 0 {
        let mut judgement = replay.unconfirmed(&property, "Sail refuses to compile it");
        judgement.notes.push(last_lines(&purity::said(&outcome)).trim().into());
        return Err(judgement.into());
    }
    sail::make_c_portable(&mut outcome);
    let call = format!("  fputs(\"{STARTED}\\n\", stderr); {}(UNIT);", mangling::c_name(ENTRY));
    let c = outcome.output(sail::SOURCE_NAME)?.text().replacen("  zmain(UNIT);", &call, 1);
    outcome.outputs.insert(sail::SOURCE_NAME.into(), Blob::new(c));
    Ok(Product::Files(outcome))
}

pub fn run(inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let replay: Replay = decode(inputs.file(REPLAY)?)?;
    let units = inputs.units();
    let property = Property { name: &replay.property, units: &units };
    let outcome = match conformance::outcome(inputs, context) {
        Ok(outcome) => outcome,
        Err(Fault::Crash(_)) => return Err(replay.unconfirmed(&property, "running it crashes").into()),
        Err(fault) => return Err(fault.into()),
    };
    let has_started = purity::said(&outcome).lines().any(|line| line.ends_with(STARTED));
    let judgement = match purity::conformance_ending(&outcome) {
        _ if !has_started => replay.unconfirmed(&property, "the model stops before it gets to the property"),
        Some(Err(failure)) if failure.ends_with(RETURNED_FALSE) => property.refuted(&replay.counterexample, None),
        Some(Err(failure)) => property.refuted(&replay.counterexample, Some(&failure)),
        Some(Ok(())) => replay.unconfirmed(&property, "the property holds when it is run"),
        None => replay.unconfirmed(&property, "running it stops without a result"),
    };
    Ok(Product::Tested(judgement.into()))
}
