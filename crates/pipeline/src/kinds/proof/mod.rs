//! The stages of a proof, which decide whether a `$property` returns true for all arguments and all
//! register states.
//!
//! Sail compiles the property to C. `machine` turns that C into a formula, using only the
//! translations that `library` lists, and z3 looks for a counterexample. A counterexample is then
//! compiled and run, and counts only if the property fails on it.
//!
//! Sail's own SMT back end is not used. It translates several operations inexactly, and its inliner
//! passes a register by name instead of by value, which nothing in its output reveals.

mod c_file;
mod c_function;
mod counterexample;
mod decide;
mod expressions;
pub mod facts;
pub mod gates;
mod inputs;
mod integer;
mod library;
mod machine;
mod mangling;
mod property;
mod replay;
mod sharing;
mod solver;
mod terms;
mod types;
pub mod undecided;
mod value;

use hackbuild_engine::dependencies;
use hackbuild_engine::exec::Action;
use hackbuild_engine::graph::{Outcome, Stage};
use hackbuild_project::{SailFiles, sail_outline};
use serde::Serialize;

use self::decide::{Solve, SolveInputs};
use self::replay::{
    CompileReplay, CompileReplayInputs, LinkReplay, LinkReplayInputs, RunReplay, RunReplayInputs,
};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo};
use crate::kinds::{TestContext, conformance};
use crate::result::{Stopped, Tested};
use crate::sail::unit::SailUnit;
use crate::sail::{self, SailInputs, messages as sail_messages};

const SAIL_STAGE: StageInfo = StageInfo {
    name: Some("sail"),
    cost: 200,
    needs: Needs::TOOLS,
};

pub fn plan(test: &TestContext, files: &SailFiles, property: &str) -> Handle<Tested> {
    let owner = &test.owner;
    let sail = test
        .shared
        .sail_inputs(test.spec.profile, &conformance::plan_sources(test, files));
    let units = Units {
        main: sail.main.clone(),
        model: sail.model.clone(),
    };
    let c = Handle::new(owner, CompileProperties, sail.clone());
    let solution = Handle::new(
        owner,
        Solve {
            property: property.into(),
        },
        SolveInputs {
            c,
            units: units.clone(),
        },
    );

    // These three nodes do nothing unless the solver has found a counterexample.
    let c = Handle::new(
        owner,
        CompileReplay,
        CompileReplayInputs {
            solution: solution.clone(),
            sail,
        },
    );
    let runtime = test.shared.runtime().to_vec();
    let executable = Handle::new(
        owner,
        LinkReplay,
        LinkReplayInputs {
            c,
            units: units.clone(),
            runtime,
        },
    );
    Handle::new(
        owner,
        RunReplay,
        RunReplayInputs {
            executable,
            solution,
            units,
        },
    )
}

dependencies! {
    pub struct Units in Environment {
        /// The file that has the properties.
        main: Handle<SailUnit>,
        model: Handle<SailUnit>,
    }
}

/// The C of a file's properties, with a dump of the type-checked program on Sail's standard output.
pub struct CompiledProperties(Outcome);

/// Compiles all the properties of a file, so the proofs of one file share this work. Without `-O`,
/// Sail writes nearly every operation as a call to its runtime, which keeps the part of C that has
/// to be understood small.
#[derive(Serialize)]
pub(crate) struct CompileProperties;

impl Stage<Environment> for CompileProperties {
    type Inputs = SailInputs;
    type Output = CompiledProperties;

    fn info(&self) -> StageInfo {
        SAIL_STAGE
    }

    fn run(
        &self,
        inputs: Resolved<SailInputs>,
        context: &Context,
    ) -> Result<CompiledProperties, Stopped> {
        let units = [&*inputs.model, &*inputs.main];
        let mut action = Action {
            hints: inputs.memo.sure_hints(context),
            outputs: vec![sail::SOURCE_NAME],
            ..sail::action(&units, context)?
        };
        action.add_arguments([
            "--no-warn",
            "--ddump-tc-ast",
            "-c",
            "-o",
            sail::SOURCE_NAME.trim_end_matches(".c"),
        ]);
        for source in units
            .iter()
            .filter(|unit| !unit.is_model())
            .flat_map(|unit| unit.sources.values())
        {
            for property in sail_outline::properties(&source.text()) {
                action.add_arguments(["--c-preserve", property]);
            }
        }
        let outcome = context.perform(action)?;
        sail_messages::check(&outcome, &units)?;
        Ok(CompiledProperties(outcome))
    }
}
