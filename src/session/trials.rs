//! Builds and runs frontends outside any test, in order to find out which commands work.

use std::sync::Arc;

use hackbuild_engine::graph::CacheMode;
use hackbuild_pipeline::{Handle, TestResult};

use super::Session;
use super::state::ToolsNeeded;
use super::workers::{RoundContext, Workers};
use crate::plan::Plan;
use crate::report::Tally;

/// Evaluates the nodes of a [`Trial`](hackbuild_pipeline::Trial). Nothing is counted or published.
pub struct Trials(Workers);

impl Session {
    pub fn trials(&self, plan: &Plan) -> anyhow::Result<Trials> {
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let context = RoundContext::new(tally, self.node_cache(CacheMode::Normal), |_, _, _| {});
        let (workers, _) = self.workers(plan, &Arc::new(context), ToolsNeeded::None)?;
        Ok(Trials(workers))
    }
}

impl Trials {
    /// Returns the node's output, or the result that a test would have got instead. There is no
    /// such result if the work was cancelled.
    pub fn evaluate<T: Send + Sync + 'static>(
        &self,
        node: &Handle<T>,
    ) -> Result<Arc<T>, Option<Box<TestResult>>> {
        let Workers { evaluator, client } = &self.0;
        let completed = evaluator.evaluate(node, client);
        completed
            .result
            .map_err(|stopped| stopped.result().map(Box::new))
    }
}
