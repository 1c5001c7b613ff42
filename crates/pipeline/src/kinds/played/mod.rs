//! A program that is only to be played. It passes as soon as it has been assembled and its runner is ready.

use crate::assemble;
use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::Context;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::StageInfo;
use crate::kinds::TestContext;
use crate::replay::Rerun;
use crate::replay::Subject;
use crate::result::Stopped;
use crate::result::Tested;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_project::LoadedProgram;
use hackbuild_project::verdict::Judgement;
use hackbuild_project::verdict::Verdict;
use serde::Serialize;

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
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<PlayInputs>, _: &Context) -> Result<Tested, Stopped> {
        let program = inputs.program;
        let judgement = Judgement {
            problems: program.warnings.clone(),
            ..Judgement::new(Verdict::Pass, "")
        };
        let rerun = Rerun {
            subject: Subject::Program(Vec::new()),
            steps: 0,
            program,
            question: None,
        };
        Ok(Tested {
            rerun: Some(rerun.into()),
            ..judgement.into()
        })
    }
}
