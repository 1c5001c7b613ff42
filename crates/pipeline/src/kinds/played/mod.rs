//! A program that is only to be played. It passes as soon as it has been assembled and its runner
//! is ready.

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Stage;
use hackbuild_project::LoadedProgram;
use serde::Serialize;

use crate::assemble::{self, Assembled};
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, Resolved, StageInfo, UNCACHED_STAGE};
use crate::kinds::TestContext;
use crate::replay::{Rerun, RunKind};
use crate::result::{Stopped, TestResult, Tested};

pub fn plan(test: &TestContext, program: &LoadedProgram) -> Handle<Tested> {
    let program = assemble::plan::loaded_program(test, program, None);
    let runner = test.shared.runner(test.spec.profile).clone();
    Handle::new(&test.owner, PrepareToPlay, PlayInputs { program, runner })
}

#[derive(Serialize)]
struct PrepareToPlay;

dependencies! {
    pub struct PlayInputs in Environment {
        program: Handle<Assembled>,
        /// An edited model that does not compile must be reported before the program is launched.
        runner: Handle<Executable>,
    }
}

impl Stage<Environment> for PrepareToPlay {
    type Inputs = PlayInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, inputs: Resolved<PlayInputs>, _: &Context) -> Result<Tested, Stopped> {
        let program = inputs.program;
        let result = TestResult::passed(program.warnings.clone());
        let rerun = Rerun {
            kind: RunKind::Program(Vec::new()),
            steps: 0,
            program,
            cause_request: None,
        };
        Ok(Tested {
            rerun: Some(rerun.into()),
            ..result.into()
        })
    }
}
