//! `hackbuild check`.

use hackbuild_project::verdict::Engine;
use hackbuild_project::{Model, Project, Snapshot};

use super::context::{Context, one_round};
use super::options::RoundArgs;
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};

/// Type-check the model and the conformance tests, and see that each mnemonic decodes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild check --profile hack16")]
pub struct Args {
    /// A machine's name, `both` standard ones, or `all` [default: all]
    #[arg(long, help_heading = "What is built")]
    profile: Option<String>,
    /// Make a warning from Sail an error
    #[arg(long, help_heading = "What is built")]
    deny_warnings: bool,
    #[command(flatten)]
    round: RoundArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let project = Project::find(&context.here)?;
        let profiles = project.config.profiles.select(self.profile.as_slice())?;
        let tests = project.conformance_files(&profiles)?;
        let model = Model::of(&project, crate::embedded::SAIL)?;
        let snapshot = Snapshot::new(project, model, tests);
        let sink = context.sink(Stream::Stdout, Style::Tests);
        let session = self.round.session(context, sink, |_| {})?;
        let options = Options {
            goal: Goal::Check(profiles),
            deny_warnings: self.deny_warnings,
            ..Options::new(Engine::Driver, Assertions::Optional)
        };
        one_round(&session, &plan(&snapshot, &options))
    }
}
