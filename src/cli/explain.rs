//! `hackbuild explain`.

use std::path::PathBuf;

use serde_json::json;

use super::context::Context;
use super::options::What;
use crate::build::{Forecast, Prospect, Selection, Session, Snapshot, TestForecast};
use crate::report::{Reporter, Stream};
use crate::stages::Assertions;

/// Without building, tell which nodes would run and which input changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild explain gcd --profile hack16")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    dry_run: DryRun,
}

/// The arguments of `explain`, which `graph` takes too.
#[derive(clap::Args)]
pub struct DryRun {
    /// As for `test`
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    what: What,
}

impl DryRun {
    /// The snapshot, the shared nodes, and the nodes of each test.
    pub fn forecast(self, context: &Context) -> anyhow::Result<(Snapshot, Vec<Forecast>, Vec<TestForecast>)> {
        let selection = Selection { targets: self.targets, profiles: self.what.profiles(), sample: None };
        let snapshot = Snapshot::take(&context.here, &selection)?;
        let reporter = Reporter::new(vec![context.sink(Stream::Stderr, false)]);
        let (shared, tests) =
            Session::new(self.what.settings(context, Assertions::InPrograms)?, reporter).forecast(&snapshot)?;
        Ok((snapshot, shared, tests))
    }
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let (snapshot, shared, tests) = self.dry_run.forecast(context)?;
        for node in shared.iter().filter(|node| node.state != Prospect::Cached) {
            context.print("forecast", node, &[node.test.clone(), line(node)])?;
        }
        for (test, forecast) in snapshot.tests.iter().zip(&tests) {
            let mut heading = Some(test.id.clone());
            for node in &forecast.nodes {
                context.print("forecast", node, &heading.take().into_iter().chain([line(node)]).collect::<Vec<_>>())?;
            }
            if let Some(why) = &forecast.stops {
                let lines: Vec<_> = heading.into_iter().chain([format!("  then {why}")]).collect();
                context.print("stops", json!({"test": test.id, "message": why}), &lines)?;
            }
        }
        Ok(0)
    }
}

fn line(node: &Forecast) -> String {
    let state = match node.state {
        Prospect::Cached => "cached".into(),
        Prospect::Dirty => format!("would run: {}", node.reasons.join("; ")),
        Prospect::Waiting => "may run, if what it is given turns out new".into(),
    };
    format!("  {:9} {state}", node.stage)
}
