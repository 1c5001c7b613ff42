//! The groups of options that several commands share. A command takes only the groups that it uses.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use hackbuild_formats::limits::STEPS;
use hackbuild_formats::manifest::Comments;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Config, Project, Selection, Usage};

use super::context::Context;
use super::remote::{RemoteArgs, RemoteChoice};
use crate::plan::{Assertions, Options};
use crate::report::{Junit, Reporter, Sink};
use crate::session::{DEFAULT_TIMEOUT, Session, Settings};

/// The options that say how programs are assembled. They become part of the nodes' keys.
#[derive(clap::Args)]
#[command(next_help_heading = "What is built")]
pub struct AssemblyArgs {
    /// A machine's name, `both` standard ones, or `all` [default: all; one for `run`, `assemble`
    /// and standard files]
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
}

/// The options that decide the plan of a command that runs programs.
#[derive(clap::Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub assembly: AssemblyArgs,
    /// Take the verdict from the runner alone, and publish nothing
    #[arg(long, help_heading = "What is built")]
    quick: bool,
    /// A folder of .vm files that supplies the classes which a VM program lacks [default: tools/OS]
    #[arg(long, value_name = "DIR", help_heading = "What is built")]
    library: Option<PathBuf>,
}

/// The options that say how and where processes run. They are in no key.
#[derive(clap::Args)]
#[command(next_help_heading = "How it runs")]
pub struct ExecutionArgs {
    /// Processes to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The time that any one process of a test may take [default: 60; for `grade`, 10]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Rerun cached nodes, and report any whose output differs
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    remote: RemoteArgs,
}

/// The options of a command that runs a round of the project's tests.
#[derive(clap::Args)]
pub struct RoundArgs {
    /// Stop at the first test that does not pass
    #[arg(long, help_heading = "How it runs")]
    fail_fast: bool,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "How it runs")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    execution: ExecutionArgs,
}

impl AssemblyArgs {
    pub fn selection(&self, targets: Vec<PathBuf>) -> Selection {
        Selection::new(targets, self.profile.iter().cloned().collect())
    }

    /// `default_assertions` is what the command requires without `--require-assertions`.
    pub fn options(&self, engine: Engine, default_assertions: Assertions) -> Options {
        let assertions = if self.require_assertions {
            Assertions::Required
        } else {
            default_assertions
        };
        Options {
            comments: self.comments,
            max_steps: self.max_steps,
            deny_warnings: self.deny_warnings,
            standard: self.standard,
            ..Options::new(engine, assertions)
        }
    }
}

impl PlanArgs {
    pub fn selection(&self, targets: Vec<PathBuf>) -> Selection {
        Selection {
            library: self.library.clone(),
            ..self.assembly.selection(targets)
        }
    }

    /// `default_assertions` is what the command requires without `--require-assertions`.
    pub fn options(&self, default_assertions: Assertions) -> Options {
        let engine = if self.quick {
            Engine::Runner
        } else {
            Engine::Driver
        };
        self.assembly.options(engine, default_assertions)
    }
}

impl ExecutionArgs {
    /// `config` is the project's configuration, if it could be read.
    pub fn settings(
        &self,
        context: &Context,
        default_timeout: Duration,
        config: Option<&Config>,
    ) -> Result<Settings, Usage> {
        let mut settings = Settings::from_env(&context.here)?;
        settings.timeout = self.timeout.unwrap_or(default_timeout);
        settings.force = self.force;
        if let Some(jobs) = self.jobs {
            settings.jobs = jobs.into();
        }
        match self.remote.choose(context, config)? {
            RemoteChoice::None => {}
            RemoteChoice::Use(servers) => settings.remote = Some(servers.into()),
            RemoteChoice::Ignored(reason) => settings.warning = Some(reason),
        }
        Ok(settings)
    }
}

impl RoundArgs {
    /// Opens a session that reports to `sink`. `adjust` adds the command's own settings.
    pub fn session(
        &self,
        context: &Context,
        sink: Box<dyn Sink>,
        adjust: impl FnOnce(&mut Settings),
    ) -> Result<Session, Usage> {
        // An error in the configuration is reported when the snapshot is taken.
        let project = Project::find(&context.here).ok();
        let config = project.as_ref().map(|project| &project.config);
        let mut settings = self.execution.settings(context, DEFAULT_TIMEOUT, config)?;
        settings.fail_fast = self.fail_fast;
        adjust(&mut settings);
        let reporter = reporter(context, project.as_ref(), self.junit.as_deref(), sink)?;
        Ok(Session::new(settings, reporter))
    }
}

/// Returns a reporter that writes to `sink`, and to the file that `--junit` names. Call this after
/// the command's other output files have been claimed.
pub fn reporter(
    context: &Context,
    project: Option<&Project>,
    junit: Option<&Path>,
    sink: Box<dyn Sink>,
) -> Result<Reporter, Usage> {
    let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
    // The JUnit sink comes first, so that its file is complete before anyone sees the summary.
    if let Some(path) = junit {
        let file = context.output_file("--junit", path, Junit::FILE)?;
        sinks.push(Box::new(Junit::new(file)));
    }
    sinks.push(sink);
    if let Some(project) = project {
        context.protect_frontend_inputs(project)?;
    }
    Ok(Reporter::new(sinks))
}

fn comments_parser() -> impl TypedValueParser<Value = Comments> {
    let level = |name: String| {
        Comments::ALL
            .into_iter()
            .find(|level| level.name() == name)
            .expect("clap accepts only the possible values")
    };
    PossibleValuesParser::new(Comments::ALL.map(Comments::name)).map(level)
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(duration)) if !duration.is_zero() => Ok(duration),
        _ => Err("expected a positive number of seconds"),
    }
}
