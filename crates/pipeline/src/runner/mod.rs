//! The runner: a model that has been compiled once, and takes its program as input.

pub mod built_in;
pub mod judge;
pub mod model_failure;

use crate::cc::Executable;
use crate::environment::Context;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::RunActions;
use crate::purity;
use crate::sail::unit::SailUnit;
use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::Action;
use hackbuild_engine::exec::INPUT;
use hackbuild_engine::exec::TRACE;
use hackbuild_engine::graph::Fault;
use hackbuild_engine::graph::Outcome;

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
        awaits_go: true,
        stays_local: true,
        ..action
    })
}
