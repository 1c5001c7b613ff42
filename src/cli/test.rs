//! `hackbuild test`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use hackbuild_project::{Selection, Snapshot};

use super::context::{Context, one_round};
use super::options::{PlanArgs, RoundArgs};
use super::views::ViewArgs;
use crate::plan::{Assertions, plan};
use crate::report::{Stream, Style};

/// Run conformance tests, programs, cases and course scripts
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild test --profile both\n  hackbuild test submissions --junit report.xml"
)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    views: ViewArgs,
}

/// The arguments of `test`, which `watch` takes too.
#[derive(clap::Args)]
pub struct TestArgs {
    /// A program's name; an .asm, .hack, .hdl, .vm, .jack, .tst, .cases or .sail file; FILE#CASE; or a folder
    /// [default: the whole project]
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub round: RoundArgs,
    /// Leave out the specification tests
    #[arg(long, help_heading = "What is built")]
    no_spec: bool,
    /// Run N tests chosen at random, and estimate the pass rate
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "What is built")]
    sample: Option<u32>,
    /// Repeat an earlier sample [default: a new one]
    #[arg(
        long,
        value_name = "S",
        requires = "sample",
        help_heading = "What is built"
    )]
    seed: Option<u64>,
}

impl TestArgs {
    pub fn selection(&self) -> Selection {
        let sample = self.sample.map(|size| {
            let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
            (size as usize, seed)
        });
        Selection {
            sample,
            skips_spec: self.no_spec,
            ..self.plan.selection(self.targets.clone())
        }
    }
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        // The process ends with the round, and freeing a large project piece by piece would only
        // delay that.
        let snapshot = ManuallyDrop::new(Snapshot::take(
            &context.here,
            &self.tests.selection(),
            crate::embedded::SAIL,
        )?);
        let views = self.views.views(context, &snapshot.tests, false)?;
        let style = if self.tests.targets.is_empty() {
            Style::Projects
        } else {
            Style::Tests
        };
        let sink = context.sink(Stream::Stdout, style);
        let session = self
            .tests
            .round
            .session(context, sink, |settings| settings.views = views)?;
        let options = self.tests.plan.options(Assertions::InPrograms);
        one_round(&session, &plan(&snapshot, &options))
    }
}
