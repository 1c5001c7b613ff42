//! `hackbuild explain`.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::json;

use super::context::Context;
use super::options::What;
use crate::plan::{Assertions, plan};
use crate::report::{Reporter, Stream, Style};
use crate::session::{DryRun, NodeState, PlannedNode, Session, Settings};
use hackbuild_project::Snapshot;

/// Without building, tell which nodes would run and which input changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild explain gcd --profile hack16")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    dry_run: DryRunArgs,
}

/// The arguments of `explain`, which `graph` takes too.
#[derive(clap::Args)]
pub struct DryRunArgs {
    /// As for `test`
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    what: What,
}

impl DryRunArgs {
    pub fn run(self, context: &Context) -> anyhow::Result<DryRun> {
        let selection = self.what.selection(self.targets);
        let plan = plan(
            &Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?,
            &self.what.options(Assertions::InPrograms),
        );
        let reporter = Reporter::new(vec![context.sink(Stream::Stderr, Style::Tests)]);
        Session::new(Settings::from_env(&context.here)?, reporter).dry_run(&plan)
    }
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let DryRun { nodes, tests } = self.dry_run.run(context)?;
        let mut own = HashMap::<&str, Vec<_>>::new();
        for node in nodes.iter().filter(|node| node.state != NodeState::Input) {
            if !node.is_shared {
                own.entry(&node.test).or_default().push(node);
            } else if node.state != NodeState::Cached {
                context.print("forecast", node, &[node.test.clone(), line(node)])?;
            }
        }
        for (test, stops) in &tests {
            let mut heading = Some(test.clone());
            let is_reached =
                |node: &&PlannedNode| stops.is_none() || node.state != NodeState::Waiting;
            for node in own
                .remove(test.as_str())
                .into_iter()
                .flatten()
                .filter(is_reached)
            {
                context.print(
                    "forecast",
                    node,
                    &heading
                        .take()
                        .into_iter()
                        .chain([line(node)])
                        .collect::<Vec<_>>(),
                )?;
            }
            if let Some(why) = stops {
                let lines: Vec<_> = heading
                    .into_iter()
                    .chain([format!("  then {why}")])
                    .collect();
                context.print("stops", json!({"test": test, "message": why}), &lines)?;
            }
        }
        Ok(0)
    }
}

fn line(node: &PlannedNode) -> String {
    let state = match node.state {
        NodeState::Input | NodeState::Cached => "cached".into(),
        NodeState::Dirty => format!("would run: {}", node.reasons.join("; ")),
        NodeState::Waiting => "may run, if what it is given turns out new".into(),
    };
    format!("  {:9} {state}", node.stage)
}
