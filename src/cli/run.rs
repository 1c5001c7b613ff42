//! `hackbuild run`.

use std::path::{Path, PathBuf};

use super::context::{Context, one_round};
use super::options::{Build, What};
use crate::build::Delivery;
use crate::plan::{Assertions, plan};
use crate::project::{Kind, Selection, Snapshot, Usage};
use crate::report::{Stream, Style};

/// A trace is held in memory.
const MOST_TRACED_STEPS: u64 = 1_000_000;

/// Run one program, print its output, and publish it if it passes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild run gcd\n  hackbuild run Rect.asm --quick --trace-steps 20 --screen rect.png"
)]
pub struct Args {
    /// A program's name, or a file
    target: PathBuf,
    #[command(flatten)]
    build: Build,
    /// List the last N steps, each with its source line and the registers after it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MOST_TRACED_STEPS))]
    trace_steps: Option<u64>,
    /// Write the final screen memory as a 512x256 PNG
    #[arg(long, value_name = "FILE")]
    screen: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let snapshot = one_file(context, &self.target, &self.build.what)?;
        let is_program = matches!(snapshot.tests[0].target.kind, Kind::Program | Kind::Assembly | Kind::Image);
        if !is_program && (self.trace_steps.is_some() || self.screen.is_some()) {
            return Err(
                Usage("--trace-steps and --screen need a program, not a script or a conformance test".into()).into()
            );
        } else if snapshot.tests.len() > 1 && self.screen.is_some() {
            return Err(Usage("--screen writes one file, so it needs one profile".into()).into());
        }
        let screen = self.screen.map(|file| context.output("--screen", &file)).transpose()?;
        let mut session = self.build.session(context, context.sink(Stream::Stderr, Style::Tests))?;
        session.settings.delivery = Delivery::Show { last_steps: self.trace_steps.unwrap_or(0), screen };
        one_round(&session, &plan(&snapshot, &self.build.what.options(Assertions::Optional)))
    }
}

/// One file's tests. With no `--profile` that is one test: on hack16, unless the file belongs to another profile.
pub fn one_file(context: &Context, target: &Path, what: &What) -> Result<Snapshot, Usage> {
    let selection = Selection { is_for_testing: false, ..what.selection(vec![target.into()]) };
    let mut snapshot = Snapshot::take(&context.here, &selection)?;
    if snapshot.project.program_named(target).is_none() && context.here.join(target).is_dir() {
        return Err(Usage(format!("`{}` is a folder; name one file, or use `hackbuild test`", target.display())));
    }
    if !what.names_profile() {
        std::sync::Arc::make_mut(&mut snapshot.tests).truncate(1);
    }
    Ok(snapshot)
}
