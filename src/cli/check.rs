//! `hackbuild check`.

use std::sync::Arc;

use super::context::{Context, one_round};
use super::options::Build;
use crate::build::Snapshot;
use crate::project::{Model, Project};
use crate::report::Stream;
use crate::stages::Assertions;

/// Type-check the model and the conformance tests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild check --profile hack16")]
pub struct Args {
    #[command(flatten)]
    build: Build,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let (project, profiles) = (Project::find(&context.here)?, self.build.what.profiles());
        let tests = project
            .conformance_tests(&profiles)?
            .into_iter()
            .flat_map(|target| Arc::new(target).tests(&profiles))
            .collect();
        let model = Model::of(&project)?;
        let snapshot = Snapshot::new(project, model, tests);
        let session = self.build.session(context, Assertions::Optional, context.sink(Stream::Stdout, false))?;
        one_round(&session, &snapshot, || session.begin_check(&snapshot, &profiles), |round| round.check(&profiles))
    }
}
