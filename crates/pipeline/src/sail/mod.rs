//! Runs Sail on the model together with a Sail file that has a `main` function.

pub mod memo;
pub mod messages;
pub mod model_advice;
pub mod unit;

use std::path::MAIN_SEPARATOR;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, Program};
use hackbuild_engine::graph::{Fault, Outcome, Stage};
use serde::Serialize;

use crate::artifact::Artifact;
use crate::environment::{
    Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo, ToolKind, file_output,
};
use crate::purity;
use crate::result::Stopped;
use crate::sail::memo::Memo;
use crate::sail::unit::SailUnit;

pub(crate) const SOURCE_NAME: &str = "hackbuild_out.c";
pub(crate) const HEADER_NAME: &str = "hackbuild_out.h";

/// The output that lists every function and branch, when the C reports which branches it takes.
pub(crate) const BRANCHES: &str = "branches";

file_output! {
    /// The C that Sail generated: a source file and its header.
    CSources
}

impl CSources {
    pub fn source(&self) -> Result<&Blob, Fault> {
        self.0.output(SOURCE_NAME)
    }

    pub fn header(&self) -> Result<&Blob, Fault> {
        self.0.output(HEADER_NAME)
    }

    /// Returns the list of branches, if the C reports which branches it takes.
    pub fn branches(&self) -> Option<&Blob> {
        self.0.outputs.get(BRANCHES)
    }
}

dependencies! {
    pub struct SailInputs in Environment {
        /// The Sail file that has the `main` function.
        main: Handle<SailUnit>,
        model: Handle<SailUnit>,
        memo: Handle<Memo>,
    }
}

/// Compiles the model and a `main` function to C.
#[derive(Serialize)]
pub struct CompileToC {
    /// Whether the C prints each branch of the model that it takes.
    pub reports_branches: bool,
}

impl Stage<Environment> for CompileToC {
    type Inputs = SailInputs;
    type Output = CSources;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("sail"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<SailInputs>, context: &Context) -> Result<CSources, Stopped> {
        let units = [&*inputs.model, &*inputs.main];
        let mut action = Action {
            hints: inputs.memo.hints_for(&inputs.main, context),
            ..to_c(&units, context)?
        };
        action.add_arguments(["--no-warn"]);
        if self.reports_branches {
            action.add_arguments([
                "--c-coverage",
                BRANCHES,
                "--c-include",
                crate::cc::COVERAGE_HEADER,
            ]);
            action.outputs.push(BRANCHES);
        }
        if inputs.main.is_driver() {
            context.attach(Artifact::ModelHeaders(inputs.model.header_files()));
        }
        let mut outcome = context.perform(action)?;
        messages::check(&outcome, &units)?;
        make_c_portable(&mut outcome);
        let c = CSources(outcome);
        if inputs.main.is_driver() {
            context.attach(Artifact::DriverC(c.clone()));
        }
        Ok(c)
    }
}

/// Repairs the C among Sail's outputs, on a system where Sail writes it wrongly.
pub(crate) fn make_c_portable(outcome: &mut Outcome) {
    if MAIN_SEPARATOR == '\\' {
        outcome
            .outputs
            .entry(SOURCE_NAME.into())
            .and_modify(|c| *c = Blob::new(with_slashes_in_places(&c.text())));
    }
}

/// Sail writes the source location of each `throw` into a C string without escaping the backslashes
/// in its path. This replaces them with slashes.
pub(crate) fn with_slashes_in_places(c: &str) -> String {
    let repaired = |line: &str| {
        if line.contains("(throw_location, \"") {
            line.replace('\\', "/")
        } else {
            line.into()
        }
    };
    c.split_inclusive('\n').map(repaired).collect()
}

pub(crate) fn to_c(units: &[&SailUnit], context: &Context) -> Result<Action, Fault> {
    let mut action = action(units, context)?;
    action.add_arguments(["-O", "-c", "-o", SOURCE_NAME.trim_end_matches(".c")]);
    Ok(Action {
        outputs: vec![SOURCE_NAME, HEADER_NAME],
        ..action
    })
}

pub(crate) fn action(units: &[&SailUnit], context: &Context) -> Result<Action, Fault> {
    let sail = Program::Installed(context.tool(ToolKind::Sail)?);
    let mut action = Action::new(context.stage_name(), sail, purity::of_sail);
    action.add_arguments(["--no-color", "--all-modules"]);
    for unit in units {
        action.inputs.extend(unit.sources.clone());
        action.add_arguments(["--project", &unit.project]);
        if unit.maps_reads {
            action.add_arguments(["-D", "HACKBUILD_READ_RAM"]);
        }
    }
    // Without this, a Sail that overlaps its z3 calls numbers its labels differently from run to
    // run.
    if context.tools()?.sail.sequential {
        action.add_arguments(["--dsequential"]);
    }
    let bytes = action.inputs.values().map(|blob| blob.bytes().len()).sum();
    action
        .environment
        .push(("OCAMLRUNPARAM", garbage_allowance(bytes)));
    Ok(action)
}

/// Returns how much garbage Sail may keep, as a percentage of its live data, for an input of this
/// many bytes. A higher limit saves time, which matters most for a small input. A lower limit saves
/// memory, which matters most for a large input. Sail's output is the same either way.
fn garbage_allowance(bytes: usize) -> &'static str {
    match bytes >> 10 {
        0..64 => "o=500",
        64..512 => "o=120",
        _ => "o=60",
    }
}
