//! `hackbuild check`.

use super::context::{Context, one_round};
use super::options::Build;
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};
use hackbuild_project::{Model, Project, Snapshot};

/// Type-check the model and the conformance tests, and see that each mnemonic decodes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild check --profile hack16")]
pub struct Args {
    #[command(flatten)]
    build: Build,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let project = Project::find(&context.here)?;
        let profiles = project
            .config
            .profiles
            .select(&self.build.what.selection(Vec::new()).profiles)?;
        let tests = project.conformance_files(&profiles)?;
        let model = Model::of(&project, crate::embedded::SAIL)?;
        let snapshot = Snapshot::new(project, model, tests);
        let session = self
            .build
            .session(context, context.sink(Stream::Stdout, Style::Tests))?;
        let options = Options {
            goal: Goal::Check(profiles),
            ..self.build.what.options(Assertions::Optional)
        };
        one_round(&session, &plan(&snapshot, &options))
    }
}
