//! `hackbuild run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::{Context, one_round};
use super::options::{Build, What};
use super::views::{ViewArgs, one_test};
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};
use crate::session::Delivery;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Kind, Purpose, Selection, Snapshot, Usage};

/// Run one program, print its output, and publish it if it passes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild run gcd\n  hackbuild run Rect.asm --set R0=50 --trace-steps 20 --screen rect.png"
)]
pub struct Args {
    /// A program's name, a file, or a case as FILE#NAME
    target: PathBuf,
    /// Set a register or a cell first, and run on the runner; KBD=65 holds a key
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<String>,
    /// Copy whatever the stages made to DIR, pass or fail
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    views: ViewArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let snapshot = one_file(context, &self.target, &self.build.what)?;
        let mut options = self.build.what.options(Assertions::Optional);
        if !self.set.is_empty() {
            if matches!(
                snapshot.tests[0].target.kind,
                Kind::Script | Kind::Conformance(_)
            ) {
                return Err(Usage("--set needs a program or a case".into()).into());
            }
            options = Options {
                goal: Goal::Verdict(Engine::Runner),
                sets: self.set,
                ..options
            };
        }
        let mut views = self.views.views(context, &snapshot.tests, true)?;
        if let Some(folder) = self.emit {
            one_test("--emit", &snapshot.tests)?;
            views.emit = Some(folder);
        }
        let mut session = self
            .build
            .session(context, context.sink(Stream::Stderr, Style::Tests))?;
        session.settings.delivery = Delivery::Show;
        session.settings.views = views;
        one_round(&session, &plan(&snapshot, &options))
    }
}

/// What the two sides mean depends on the program.
fn assignment(text: &str) -> Result<String, &'static str> {
    let is_filled =
        |(name, value): (&str, &str)| !name.trim().is_empty() && !value.trim().is_empty();
    text.split_once('=')
        .is_some_and(is_filled)
        .then(|| text.into())
        .ok_or("expected NAME=VALUE, such as R0=6")
}

/// One file's tests. With no `--profile` they are on the first one that the file runs on.
pub fn one_file(context: &Context, target: &Path, what: &What) -> Result<Snapshot, Usage> {
    let selection = Selection {
        purpose: Purpose::Running,
        ..what.selection(vec![target.into()])
    };
    let mut snapshot = Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?;
    if snapshot.project.program_named(target).is_none() && context.here.join(target).is_dir() {
        return Err(Usage(format!(
            "`{}` is a folder; name one file, or use `hackbuild test`",
            target.display()
        )));
    }
    if !what.names_profile() {
        let first = snapshot
            .tests
            .iter()
            .find(|test| test.applies())
            .unwrap_or(&snapshot.tests[0]);
        let (profile, target) = (first.profile, first.target.clone());
        Arc::make_mut(&mut snapshot.tests)
            .retain(|test| test.profile == profile && Arc::ptr_eq(&test.target, &target));
    }
    Ok(snapshot)
}
