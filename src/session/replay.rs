//! Runs one test outside any round, for an editor or a debugger.
//!
//! A replay counts, publishes and records nothing. Several replays can run at once, and a replay
//! leaves the work of a round or of another replay alone.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use hackbuild_engine::exec::InteractiveProcess;
use hackbuild_engine::graph::CacheMode;
use hackbuild_pipeline::{FinishedTest, Handle, Launch};

use super::Session;
use super::state::ToolsNeeded;
use super::workers::{RoundContext, Workers, result_of, with_cause};
use crate::plan::Plan;
use crate::report::{DescribedResult, Tally, describe};

impl Session {
    /// Returns the runner's verdict on the test at `position`, and the output of each node that
    /// `plan_replays` plans from the test's result. There are no such outputs if no program ran.
    pub fn replay<T: Send + Sync + 'static>(
        &self,
        plan: &Plan,
        position: usize,
        plan_replays: impl FnOnce(&FinishedTest) -> Vec<Handle<T>>,
    ) -> anyhow::Result<(DescribedResult, Vec<Arc<T>>)> {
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
        let (Workers { evaluator, client }, tools_error) =
            self.workers(plan, &Arc::new(context), needed)?;
        if let Some(error) = tools_error {
            return Err(error);
        }
        // The session may be holding the shared nodes of another plan.
        let _shared_work = evaluator.hold(plan.planner.shared_nodes().iter().map(|node| node.id));

        let test = plan
            .on_runner(position)
            .context("a conformance test runs no program")?;
        let mut completed = evaluator.evaluate(&test.root, &client);
        let finished = match &completed.result {
            Ok(tested) => FinishedTest::new(&test, tested),
            Err(_) => None,
        };
        if let Some(finished) = &finished
            && let Some(cause) = plan.planner.cause(finished)
        {
            completed = with_cause(completed, evaluator.evaluate(&cause, &client));
        }
        let result = result_of(&completed).context("it was cancelled")?;

        let mut outputs = Vec::new();
        for handle in finished.as_ref().map(plan_replays).unwrap_or_default() {
            match evaluator.evaluate(&handle, &client).result {
                Ok(output) => outputs.push(output),
                Err(stopped) => {
                    let failure = stopped.result().context("it was cancelled")?;
                    anyhow::bail!(describe(&failure).message);
                }
            }
        }
        Ok((describe(&result), outputs))
    }

    /// Returns the test's verdict and, if a program ran, what is needed to start that run again.
    pub fn launch(
        &self,
        plan: &Plan,
        position: usize,
    ) -> anyhow::Result<(DescribedResult, Option<Launch>)> {
        let (verdict, mut launches) =
            self.replay(plan, position, |test| vec![plan.planner.launch(test)])?;
        Ok((verdict, launches.pop().map(Arc::unwrap_or_clone)))
    }

    /// Starts a runner process that the caller can step through `launch`.
    pub fn start(&self, launch: &Launch) -> io::Result<InteractiveProcess> {
        InteractiveProcess::start(&self.store.scratch, &launch.runner, &launch.input)
    }
}
