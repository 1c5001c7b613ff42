//! Finds and runs the test that a `launch` request names.

use std::path::Path;

use anyhow::{Context, bail};
use hackbuild_engine::graph::Cancel;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Kind, Purpose, Selection, Snapshot, Test};

use super::debuggee::Debuggee;
use super::protocol::LaunchArguments;
use crate::debug::loading::ChosenTest;
use crate::debug::stepper::Stepper;
use crate::plan::{Assertions, Options, plan};
use crate::session::Session;

pub struct Launched<'a> {
    /// The test's verdict and its details.
    pub report: String,
    pub next: Next<'a>,
}

pub enum Next<'a> {
    Debug(Box<Debuggee<'a>>),
    /// The client wanted only the verdict.
    Exit(u8),
    /// There is no program to step through, for this reason.
    Refuse(String),
}

/// `here` is the folder against which a relative `cwd` is resolved.
pub fn launch<'a>(
    session: &'a Session,
    here: &Path,
    arguments: LaunchArguments,
    cancel: &Cancel,
) -> anyhow::Result<Launched<'a>> {
    let target = arguments.target.or(arguments.program);
    let target = target.context("`target` is missing")?;
    let folder = here.join(arguments.cwd.unwrap_or_else(|| ".".into()));
    let folder = dunce::canonicalize(&folder)
        .with_context(|| format!("cannot work in {}", folder.display()))?;
    let options = Options {
        sets: arguments.set.unwrap_or_default(),
        ..Options::new(Engine::Runner, Assertions::Optional)
    };
    let profiles = arguments.profile.into_iter().collect();
    let mut selection = Selection::new(vec![target.as_str().into()], profiles);
    selection.skips_spec = true;
    selection.forces_vm = arguments.vm == Some(true);
    selection.library = arguments.library;
    let take = |purpose| {
        let selection = Selection {
            purpose,
            ..selection.clone()
        };
        Snapshot::take(&folder, &selection, crate::embedded::SAIL)
    };
    // A plain program normally stands for the scripts that test it. If the user gives inputs,
    // the program is run by itself instead, and so is a VM program that no test runs.
    let runs_program = |test: &Test| test.target.kind != Kind::ParseTree;
    let snapshot = match take(Purpose::Testing) {
        Ok(snapshot) if options.sets.is_empty() && snapshot.tests.iter().any(runs_program) => {
            snapshot
        }
        _ => take(Purpose::Running)?,
    };
    let plan = plan(&snapshot, &options);

    let Some(test) = ChosenTest::among(session, &plan, 0..plan.test_list.len(), cancel)? else {
        bail!("{target} has no test");
    };
    let verdict = test.described.verdict;
    let report = format!("{} {}\n{}", verdict.name(), test.name, test.report());
    let next = match test.launch {
        _ if arguments.no_debug == Some(true) => Next::Exit(verdict.is_bad().into()),
        Some(launch) => {
            let stepper = Stepper::start(session, launch, test.described)?;
            Next::Debug(Debuggee::new(stepper, &plan.snapshot.project.root).into())
        }
        None => Next::Refuse(test.why_no_program()),
    };
    Ok(Launched { report, next })
}
