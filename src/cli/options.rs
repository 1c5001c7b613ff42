//! The options that the building commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;

use super::context::Context;
use super::remote::{self, Choice};
use crate::plan::{Assertions, Options};
use crate::report::{Junit, Reporter, Sink};
use crate::session::{Session, Settings, TIMEOUT};
use hackbuild_formats::limits::STEPS;
use hackbuild_formats::manifest::Comments;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Config, Project, Selection, Usage};

/// What is built. These go into keys.
#[derive(clap::Args)]
#[command(next_help_heading = "What is built")]
pub struct What {
    /// A machine's name, `both` standard ones, or `all` [default: all; one for `run`, `assemble` and standard files]
    #[arg(long)]
    profile: Option<String>,
    /// How much the image and the driver explain
    #[arg(long, default_value = "summary", value_name = "LEVEL", value_parser = comments_parser())]
    comments: Comments,
    /// The step limit, in place of a program's own
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=STEPS))]
    max_steps: Option<u64>,
    /// Make a program with no assertion an error
    #[arg(long)]
    require_assertions: bool,
    /// Make a test with a warning an error
    #[arg(long)]
    deny_warnings: bool,
    /// Make Hack+ and directives outside comments errors
    #[arg(long)]
    standard: bool,
    /// Take the verdict from the runner alone, and publish nothing
    #[arg(long)]
    quick: bool,
}

/// How it is built.
#[derive(clap::Args)]
#[command(next_help_heading = "How it runs")]
pub struct How {
    /// Processes to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The time that any one process of a test may take [default: 60; for `grade`, 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Rerun cached nodes, and report any whose output differs
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    remote: remote::RemoteArgs,
}

#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    pub what: What,
    /// Stop at the first test that does not pass
    #[arg(long, help_heading = "How it runs")]
    fail_fast: bool,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "How it runs")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    how: How,
}

impl How {
    /// `config` is the project's, if it could be read.
    pub fn settings(
        &self,
        context: &Context,
        timeout: Duration,
        config: Option<&Config>,
    ) -> Result<Settings, Usage> {
        let timeout = self.timeout.unwrap_or(timeout);
        let mut settings = Settings {
            timeout,
            force: self.force,
            ..Settings::from_env(&context.here)?
        };
        settings.jobs = self.jobs.map_or(settings.jobs, usize::from);
        match self.remote.choose(context, config)? {
            Choice::None => {}
            Choice::Use(servers) => settings.remote = Some(servers.into()),
            Choice::Ignored(why) => settings.warning = Some(why),
        }
        Ok(settings)
    }
}

impl What {
    pub fn selection(&self, targets: Vec<PathBuf>) -> Selection {
        Selection::new(targets, self.profile.iter().cloned().collect())
    }

    pub fn names_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// `assertions` is what the command asks for by itself.
    pub fn options(&self, assertions: Assertions) -> Options {
        let assertions = if self.require_assertions {
            Assertions::Required
        } else {
            assertions
        };
        let engine = if self.quick {
            Engine::Runner
        } else {
            Engine::Driver
        };
        let Self {
            comments,
            max_steps,
            deny_warnings,
            standard,
            ..
        } = *self;
        Options {
            comments,
            max_steps,
            deny_warnings,
            standard,
            ..Options::new(engine, assertions)
        }
    }
}

impl Build {
    pub fn session(&self, context: &Context, sink: Box<dyn Sink>) -> Result<Session, Usage> {
        // Whoever reads the project reports a file that cannot be read.
        let project = Project::find(&context.here).ok();
        let config = project.as_ref().map(|project| &project.config);
        let settings = Settings {
            fail_fast: self.fail_fast,
            ..self.how.settings(context, TIMEOUT, config)?
        };
        let junit = self
            .junit
            .as_ref()
            .map(|file| context.output_file("--junit", file, Junit::FILE))
            .transpose()?;
        let junit = junit
            .into_iter()
            .map(|file| Box::new(Junit::new(file)) as Box<dyn Sink>);
        if let Some(project) = &project {
            context.protect_frontend_inputs(project)?;
        }
        // The file is whole before anyone reads the summary.
        Ok(Session::new(
            settings,
            Reporter::new(junit.chain([sink]).collect()),
        ))
    }
}

fn comments_parser() -> impl TypedValueParser<Value = Comments> {
    let level = |name: String| {
        Comments::ALL
            .into_iter()
            .find(|level| level.name() == name)
            .expect("a possible value")
    };
    PossibleValuesParser::new(Comments::ALL.map(Comments::name)).map(level)
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a positive number of seconds")
}
