//! Prepares to start a test's run again as a live run, which a debugger controls.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::runner_input::Instrumentation;
use serde::Serialize;

use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, StageInfo, UNCACHED_STAGE};
use crate::replay::{Finished, Rerun};
use crate::result::Stopped;
use crate::vm::LinkedVm;

/// Everything that is needed to start a live run.
#[derive(Clone)]
pub struct Launch {
    /// The runner's executable file.
    pub runner: Blob,
    pub input: Blob,
    /// The program that was running when the test got its verdict.
    pub program: LiveProgram,
    /// Whether the test is a script that also loads other programs.
    pub is_last_of_several: bool,
    /// The step at which the test got its verdict.
    pub steps: u64,
}

#[derive(Clone)]
pub enum LiveProgram {
    Hack(Arc<Assembled>),
    Vm(Arc<LinkedVm>),
}

#[derive(Serialize)]
pub struct PrepareLaunch(pub Finished<Rerun>);

impl Stage<Environment> for PrepareLaunch {
    type Inputs = Handle<Executable>;
    type Output = Launch;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, runner: Arc<Executable>, _: &Context) -> Result<Launch, Stopped> {
        let rerun = &self.0.rerun;
        let instrumentation = Instrumentation {
            last_step: rerun.last_step(),
            is_live: true,
            ..Instrumentation::default()
        };
        Ok(Launch {
            runner: runner.file()?.clone(),
            input: Blob::new(rerun.runner_input(None, &instrumentation)),
            program: LiveProgram::Hack(rerun.program.clone()),
            is_last_of_several: rerun.programs().len() > 1,
            steps: rerun.steps,
        })
    }
}
