//! What it takes to start a test's run again as a live one.

use crate::cc::Executable;
use crate::environment::Context;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::StageInfo;
use crate::replay::FinishedTest;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use serde::Serialize;
use std::sync::Arc;

use crate::assemble::Assembled;
use crate::result::Stopped;
use hackbuild_engine::digest::Blob;
use hackbuild_formats::runner_input::Look;

#[derive(Clone)]
pub struct Launch {
    pub runner: Blob,
    pub input: Blob,
    pub program: Arc<Assembled>,
    /// Whether other programs run before that one.
    pub is_last_of_several: bool,
    /// Where the test got its verdict.
    pub steps: u64,
}

#[derive(Serialize)]
pub struct PrepareLaunch(pub FinishedTest);

impl Stage<Environment> for PrepareLaunch {
    type Inputs = Handle<Executable>;
    type Output = Launch;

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

    fn run(&self, runner: Arc<Executable>, _: &Context) -> Result<Launch, Stopped> {
        let rerun = &self.0.rerun;
        Ok(Launch {
            runner: runner.file()?.clone(),
            input: Blob::new(rerun.input(
                None,
                &Look {
                    last_step: rerun.last_step(),
                    is_live: true,
                    ..Look::default()
                },
            )),
            program: rerun.program.clone(),
            is_last_of_several: rerun.programs().len() > 1,
            steps: rerun.steps,
        })
    }
}
