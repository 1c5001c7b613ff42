//! One test outside any round, for an editor or a debugger. Nothing is counted, published or remembered as a verdict.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use hackbuild_engine::graph::CacheMode;
use hackbuild_pipeline::exec::Conversation;
use hackbuild_pipeline::{FinishedTest, Handle, Launch};
use hackbuild_project::verdict::Judgement;

use super::Session;
use super::state::Tools;
use super::workers::{RoundContext, Workers, judgement_of, with_cause};
use crate::plan::Plan;
use crate::report::Tally;

impl Session {
    /// Returns the runner's verdict on the test at `position`, and the output of each node that `plan_replays` plans from
    /// the test's result. There are no such outputs if no program ran.
    pub fn replay<T: Send + Sync + 'static>(
        &self,
        plan: &Plan,
        position: usize,
        plan_replays: impl FnOnce(&FinishedTest) -> Vec<Handle<T>>,
    ) -> anyhow::Result<(Judgement, Vec<Arc<T>>)> {
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let context = RoundContext::new(tally, self.node_cache(CacheMode::Normal), |_, _, _| {});
        let wanted = if plan.compiles_runner() {
            Tools::Current
        } else {
            Tools::None
        };
        let Workers { engine, client } = match self.workers(plan, &context, wanted)? {
            (workers, None) => workers,
            (_, Some(lack)) => return Err(lack),
        };
        let test = plan
            .on_runner(position)
            .context("a conformance test runs no program")?;
        let mut completed = engine.evaluate(&test.root, &client);
        let finished = completed
            .result
            .as_ref()
            .ok()
            .and_then(|tested| FinishedTest::new(&test, tested));
        if let Some(cause) = finished
            .as_ref()
            .and_then(|finished| plan.planner.cause(finished))
        {
            completed = with_cause(completed, engine.evaluate(&cause, &client));
        }
        let judgement = judgement_of(&completed).context("it was cancelled")?;
        let mut outputs = Vec::new();
        for handle in finished.as_ref().map(plan_replays).unwrap_or_default() {
            match engine.evaluate(&handle, &client).result {
                Ok(output) => outputs.push(output),
                Err(stopped) => anyhow::bail!(
                    stopped
                        .result()
                        .as_ref()
                        .map(crate::report::describe)
                        .map(|why| why.message)
                        .unwrap_or_default()
                ),
            }
        }
        Ok((judgement, outputs))
    }

    /// Returns the verdict, and how to start the run again if a program ran.
    pub fn launch(
        &self,
        plan: &Plan,
        position: usize,
    ) -> anyhow::Result<(Judgement, Option<Launch>)> {
        let (judgement, mut launches) =
            self.replay(plan, position, |test| vec![plan.planner.launch(test)])?;
        Ok((judgement, launches.pop().map(Arc::unwrap_or_clone)))
    }

    pub fn start(&self, launch: &Launch) -> io::Result<Conversation> {
        Conversation::start(&self.store.scratch, &launch.runner, &launch.input)
    }
}
