//! Remembers enough about earlier rounds to choose which tests go first after a save in the model.

use std::collections::HashSet;

use hackbuild_engine::graph::Id;
use hackbuild_project::verdict::Verdict;

use crate::plan::Plan;

#[derive(Default)]
pub(super) struct History {
    /// The tests whose latest verdict was bad.
    failed_tests: HashSet<String>,
    /// The shared nodes of the previous round, or `None` before the first round.
    shared_nodes: Option<HashSet<Id>>,
}

impl History {
    pub fn record_verdict(&mut self, test: &str, verdict: Verdict) {
        if verdict.is_bad() {
            self.failed_tests.insert(test.into());
        } else {
            self.failed_tests.remove(test);
        }
    }

    /// Records that a round of `plan` begins, and splits `positions` in two. The first list has the
    /// tests whose runner is unchanged since the previous round. The second list has the tests
    /// whose model has been edited, so that their runner must be compiled again.
    pub fn begin_round(&mut self, plan: &Plan, positions: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let current = plan.planner.shared_nodes().iter().map(|node| node.id);
        let Some(previous) = self.shared_nodes.replace(current.collect()) else {
            return (positions.to_vec(), Vec::new());
        };
        positions.iter().partition(|&&position| {
            plan.compiled_runner(position)
                .is_none_or(|runner| previous.contains(&runner.id()))
        })
    }

    /// Sorts tests so that a mistake in the model shows as early as possible. The tests that failed
    /// last time come first, then proofs, which need no C compiler, and then conformance tests.
    pub fn sort_likely_failures_first(&self, plan: &Plan, positions: &mut [usize]) {
        positions.sort_by_key(|&position| {
            (
                !self.failed_tests.contains(&plan.test_list[position].name),
                !plan.is_proof(position),
                !plan.tests_model(position),
            )
        });
    }
}
