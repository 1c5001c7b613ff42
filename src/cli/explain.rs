//! `hackbuild explain`.

use std::collections::HashMap;
use std::path::PathBuf;

use hackbuild_project::Snapshot;
use serde_json::json;

use super::context::Context;
use super::options::PlanArgs;
use crate::plan::{Assertions, plan};
use crate::report::{Reporter, Stream, Style};
use crate::session::{DryRun, NodeState, PlannedNode, Session, Settings};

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
    plan: PlanArgs,
}

impl DryRunArgs {
    pub fn run(self, context: &Context) -> anyhow::Result<DryRun> {
        let selection = self.plan.selection(self.targets);
        let snapshot = Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?;
        let plan = plan(&snapshot, &self.plan.options(Assertions::InPrograms));
        let reporter = Reporter::new(vec![context.sink(Stream::Stderr, Style::Tests)]);
        Session::new(Settings::from_env(&context.here)?, reporter).dry_run(&plan)
    }
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let DryRun { nodes, tests } = self.dry_run.run(context)?;
        let mut nodes_by_test = HashMap::<&str, Vec<_>>::new();
        for node in &nodes {
            if matches!(node.state, NodeState::Input | NodeState::Unneeded) {
                continue;
            }
            if !node.is_shared {
                nodes_by_test.entry(&node.test).or_default().push(node);
            } else if node.state != NodeState::Cached {
                context.print("forecast", node, &[node.test.clone(), line(node)])?;
            }
        }
        for (test, early_verdict) in &tests {
            // The test's name is a heading above whichever line is printed first.
            let mut lines = vec![test.clone()];
            for node in nodes_by_test.remove(test.as_str()).unwrap_or_default() {
                let is_never_reached = early_verdict.is_some() && node.state == NodeState::Waiting;
                if !is_never_reached {
                    lines.push(line(node));
                    context.print("forecast", node, &lines)?;
                    lines.clear();
                }
            }
            if let Some(verdict) = early_verdict {
                lines.push(format!("  then {verdict}"));
                context.print("stops", json!({"test": test, "message": verdict}), &lines)?;
            }
        }
        Ok(0)
    }
}

fn line(node: &PlannedNode) -> String {
    let state = match node.state {
        NodeState::Input | NodeState::Unneeded | NodeState::Cached => "cached".into(),
        NodeState::Dirty => format!("would run: {}", node.reasons.join("; ")),
        NodeState::Waiting => "may run, if what it is given turns out new".into(),
    };
    format!("  {:9} {state}", node.stage)
}
