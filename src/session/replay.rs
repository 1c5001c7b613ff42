//! Runs one test outside any round, for an editor or a debugger.
//!
//! A replay counts, publishes and records nothing. Several replays can run at once, and a replay
//! leaves the work of a round or of another replay alone.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use hackbuild_engine::exec::InteractiveProcess;
use hackbuild_engine::graph::{CacheMode, Cancel, Priority};
use hackbuild_pipeline::{FinishedTest, Handle, Launch, generated_sources};
use hackbuild_project::Source;

use super::Session;
use super::state::ToolsNeeded;
use super::workers::{Completed, RoundContext, Workers, result_of, with_cause};
use crate::plan::Plan;
use crate::report::{DescribedResult, Tally, describe};

/// How often a replay that is waiting for a node checks whether it is still wanted.
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Replayed<T> {
    /// The runner's verdict on the test.
    pub described: DescribedResult,
    /// The output of each node that was planned from the test's result. There are none if no
    /// program ran.
    pub outputs: Vec<Arc<T>>,
    /// What the test's frontends made, by the paths that reports give those files.
    pub generated: Vec<Source>,
}

impl Session {
    /// Runs the test at `position`, and then the nodes that `plan_replays` plans from its result.
    /// Setting `cancel` stops that work, and gives an error.
    pub fn replay<T: Send + Sync + 'static>(
        &self,
        plan: &Plan,
        position: usize,
        cancel: &Cancel,
        plan_replays: impl FnOnce(&FinishedTest) -> Vec<Handle<T>>,
    ) -> anyhow::Result<Replayed<T>> {
        let activity = self.begin_activity();
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let mut context =
            RoundContext::new(tally, self.node_cache(CacheMode::Normal), |_, _, _| {});
        context.starts_afresh = activity.began_alone;
        let needed = if plan.compiles_runner() {
            ToolsNeeded::UpToDate
        } else {
            ToolsNeeded::None
        };
        let (workers, tools_error) = self.workers(plan, &Arc::new(context), needed)?;
        if let Some(error) = tools_error {
            return Err(error);
        }
        // The session may be holding the shared nodes of another plan.
        let _shared_work = workers
            .evaluator
            .hold(plan.planner.shared_nodes().iter().map(|node| node.id));

        let test = plan
            .on_runner(position)
            .context("a conformance test runs no program")?;
        let mut completed = evaluate(&workers, &test.root, cancel)?;
        let finished = match &completed.result {
            Ok(tested) => FinishedTest::new(&test, tested),
            Err(_) => None,
        };
        if let Some(finished) = &finished
            && let Some(cause) = plan.planner.cause(finished)
        {
            completed = with_cause(completed, evaluate(&workers, &cause, cancel)?);
        }
        let result = result_of(&completed).context("it was cancelled")?;

        let mut outputs = Vec::new();
        for handle in finished.as_ref().map(plan_replays).unwrap_or_default() {
            match evaluate(&workers, &handle, cancel)?.result {
                Ok(output) => outputs.push(output),
                Err(stopped) => {
                    let failure = stopped.result().context("it was cancelled")?;
                    anyhow::bail!(describe(&failure).message);
                }
            }
        }
        Ok(Replayed {
            described: describe(&result),
            outputs,
            generated: generated_sources(completed.trace.artifacts()),
        })
    }

    /// Returns a path at which nothing exists yet, and which is removed when the session ends.
    pub fn temporary_path(&self) -> io::Result<PathBuf> {
        self.store.scratch.fresh_path()
    }

    /// Starts a runner process that the caller can step through `launch`.
    pub fn start(&self, launch: &Launch) -> io::Result<InteractiveProcess> {
        InteractiveProcess::start(&self.store.scratch, &launch.runner, &launch.input)
    }
}

/// Waits for the result of `handle`. If `cancel` is set first, the request is dropped.
fn evaluate<T: Send + Sync + 'static>(
    workers: &Workers,
    handle: &Handle<T>,
    cancel: &Cancel,
) -> anyhow::Result<Completed<T>> {
    let (sender, receiver) = mpsc::channel();
    let listener = move |completed| drop(sender.send(completed));
    let _request = workers.evaluator.request(
        handle,
        &workers.client,
        Priority::Normal,
        &|_| None,
        listener,
    );
    while !cancel.is_cancelled() {
        if let Ok(completed) = receiver.recv_timeout(CANCEL_CHECK_INTERVAL) {
            return Ok(completed);
        }
    }
    anyhow::bail!("it was cancelled")
}
