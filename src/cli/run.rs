//! `hackbuild run`.

use std::path::PathBuf;
use std::sync::Arc;

use hackbuild_project::verdict::Engine;
use hackbuild_project::{Kind, Purpose, Selection, Snapshot, Usage};

use super::context::{Context, one_round};
use super::options::{PlanArgs, RoundArgs};
use super::views::{ViewArgs, require_one_test};
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};
use crate::session::Delivery;

/// Run one program, print its output, and publish it if it passes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild run gcd\n  hackbuild run Rect.asm --set R0=50 --trace-steps 20 --screen rect.png"
)]
pub struct Args {
    /// A program's name, a file, a case as FILE#NAME, or a folder of .vm or .jack files
    target: PathBuf,
    /// Set a register or a cell first, and run on the runner; KBD=65 holds a key
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    set: Vec<String>,
    /// Run a VM program on the VM's model, even if there is a translator
    #[arg(long)]
    vm: bool,
    /// Copy whatever the stages made to DIR, pass or fail
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    round: RoundArgs,
    #[command(flatten)]
    views: ViewArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let selection = Selection {
            forces_vm: self.vm,
            ..self.plan.selection(vec![self.target])
        };
        let snapshot = one_file(context, selection)?;
        let mut options = self.plan.options(Assertions::Optional);
        if !self.set.is_empty() {
            if matches!(
                snapshot.tests[0].target.kind,
                Kind::Script | Kind::Conformance(_) | Kind::ParseTree | Kind::Spec | Kind::Chip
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
            require_one_test("--emit", &snapshot.tests)?;
            views.emit = Some(folder);
        }
        let sink = context.sink(Stream::Stderr, Style::Tests);
        let session = self.round.session(context, sink, |settings| {
            settings.delivery = Delivery::Show;
            settings.views = views;
        })?;
        one_round(&session, &plan(&snapshot, &options))
    }
}

/// Checks only the shape of an argument of `--set`, since the names depend on the program.
fn parse_assignment(text: &str) -> Result<String, &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() && !value.trim().is_empty() => {
            Ok(text.into())
        }
        _ => Err("expected NAME=VALUE, such as R0=6"),
    }
}

/// Returns a snapshot with the tests of one file. Without `--profile`, only the first profile on
/// which the file can run is used.
pub fn one_file(context: &Context, selection: Selection) -> Result<Snapshot, Usage> {
    let selection = Selection {
        purpose: Purpose::Running,
        ..selection
    };
    let target = &selection.targets[0];
    let mut snapshot = Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?;
    let mut kinds = snapshot.tests.iter().map(|test| test.target.kind);
    if snapshot.project.program_named(target).is_none()
        && context.here.join(target).is_dir()
        && !kinds.any(|kind| matches!(kind, Kind::Vm { .. }))
    {
        return Err(Usage(format!(
            "`{}` is a folder; name one file, or use `hackbuild test`",
            target.display()
        )));
    }
    if selection.profiles.is_empty() {
        let first = snapshot
            .tests
            .iter()
            .find(|test| test.applies())
            .unwrap_or(&snapshot.tests[0]);
        let profile = first.profile;
        let target = first.target.clone();
        Arc::make_mut(&mut snapshot.tests)
            .retain(|test| test.profile == profile && Arc::ptr_eq(&test.target, &target));
    }
    Ok(snapshot)
}
