//! Requests tests from the evaluator, a few at a time, and collects their results.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::Duration;

use hackbuild_engine::graph::{Priority, RecalledFiles};
use hackbuild_pipeline::{FinishedTest, Handle, Node, PlannedTest, Tested};

use super::Round;
use crate::session::workers::{Completed, Request, Workers, with_cause};

/// How often a round that is waiting for results checks whether it has been stopped.
pub(super) const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(5);

/// A test to evaluate, with its position in the plan.
pub(super) struct TestJob {
    pub position: usize,
    pub test: PlannedTest,
    pub priority: Priority,
}

struct InFlight {
    job: TestJob,
    /// The test's own result, if the request is for the node that finds the cause of that failure.
    failure: Option<Completed<Tested>>,
    _request: Request,
}

impl Round<'_> {
    /// Evaluates `jobs`, and calls `on_result` with each result, until the round is stopped. The
    /// result of a failed test is held back until the search for the failure's cause has ended.
    pub(super) fn evaluate(
        &mut self,
        workers: &Workers,
        jobs: impl Iterator<Item = TestJob>,
        recall_shared: &dyn Fn(&Node) -> Option<RecalledFiles>,
        mut on_result: impl FnMut(&mut Self, &TestJob, &Completed<Tested>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (sender, results) = mpsc::channel();
        let request = |handle: &Handle<Tested>, job: &TestJob| {
            let sender = sender.clone();
            let position = job.position;
            let listener = move |completed| drop(sender.send((position, completed)));
            let client = &workers.client;
            workers
                .evaluator
                .request(handle, client, job.priority, recall_shared, listener)
        };
        let mut jobs = jobs.fuse();
        let mut in_flight = HashMap::new();
        while !self.tally.cancel.is_cancelled() {
            if in_flight.len() < self.session.max_tests_in_flight()
                && let Some(job) = jobs.next()
            {
                let entry = InFlight {
                    _request: request(&job.test.root, &job),
                    job,
                    failure: None,
                };
                in_flight.insert(entry.job.position, entry);
                continue;
            }
            if in_flight.is_empty() {
                break;
            }
            let Ok((position, completed)) = results.recv_timeout(CANCEL_CHECK_INTERVAL) else {
                continue;
            };
            let InFlight { job, failure, .. } = in_flight
                .remove(&position)
                .expect("each result was requested");
            if let Some(failure) = failure {
                on_result(self, &job, &with_cause(failure, completed))?;
            } else if let Some(cause) = self.plan_cause(&job, &completed) {
                let entry = InFlight {
                    _request: request(&cause, &job),
                    job,
                    failure: Some(completed),
                };
                in_flight.insert(position, entry);
            } else {
                on_result(self, &job, &completed)?;
            }
        }
        Ok(())
    }

    /// Plans the node that finds out why a test failed. Returns `None` if there is nothing to find.
    fn plan_cause(&self, job: &TestJob, completed: &Completed<Tested>) -> Option<Handle<Tested>> {
        let tested = completed.result.as_ref().ok()?;
        let finished = FinishedTest::new(&job.test, tested)?;
        self.plan.planner.cause(&finished)
    }
}
