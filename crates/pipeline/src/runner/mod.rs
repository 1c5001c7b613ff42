//! The runner: a model that has been compiled once, and takes its program as input.

pub mod built_in;
pub mod judge;
pub mod model_failure;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, INPUT, TRACE};
use hackbuild_engine::graph::{Fault, Outcome};

use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, RunActions};
use crate::purity;
use crate::sail::unit::SailUnit;

dependencies! {
    pub struct RunnerInputs in Environment {
        executable: Handle<Executable>,
        /// The sources of an edited model, with which a failure inside the model is located.
        model: Option<Handle<SailUnit>>,
    }
}

/// Runs `runner` on `input`.
pub fn run(runner: &Executable, input: Vec<u8>, context: &Context) -> Result<Outcome, Fault> {
    let action = runner.action(purity::of_program, context)?;
    let inputs = [(INPUT.into(), Blob::new(input))].into();
    context.perform(Action {
        inputs,
        outputs: vec![TRACE],
        waits_for_start_byte: true,
        stays_local: true,
        ..action
    })
}
