//! `hackbuild check`.

use std::sync::Arc;

use super::context::{Context, one_round};
use super::options::Build;
use crate::plan::{Assertions, Goal, Options, plan};
use crate::project::{Model, Project, Snapshot};
use crate::report::{Stream, Style};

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
        let session = self.build.session(context, context.sink(Stream::Stdout, Style::Tests))?;
        let options = Options { goal: Goal::Check(profiles), ..self.build.what.options(Assertions::Optional) };
        one_round(&session, &plan(&snapshot, &options))
    }
}
