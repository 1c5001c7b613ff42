//! In `watch`, which tests go first after a save in the model.

use std::collections::HashSet;

use crate::plan::Plan;
use hackbuild_engine::graph::Id;
use hackbuild_project::verdict::Judgement;

#[derive(Default)]
pub(super) struct Suspects {
    /// The tests whose last verdict was bad.
    failed: HashSet<String>,
    /// The shared nodes of the last round, if there was one.
    shared: Option<HashSet<Id>>,
}

impl Suspects {
    pub fn note(&mut self, test: &str, judgement: &Judgement) {
        if judgement.verdict.is_bad() {
            self.failed.insert(test.into());
        } else {
            self.failed.remove(test);
        }
    }

    /// Begins a round. Splits `positions` into those whose runner is as it was, and those whose model has been edited.
    pub fn split(&mut self, plan: &Plan, positions: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let before = self.shared.replace(
            plan.planner
                .shared_nodes()
                .iter()
                .map(|node| node.id)
                .collect(),
        );
        let is_new = |id| before.as_ref().is_some_and(|before| !before.contains(&id));
        positions.iter().partition(|&&position| {
            !plan
                .compiled_runner(position)
                .is_some_and(|runner| is_new(runner.id()))
        })
    }

    /// Puts first what failed last, then proofs, which need no C, then conformance tests.
    pub fn sort(&self, plan: &Plan, positions: &mut [usize]) {
        positions.sort_by_key(|&position| {
            (
                !self.failed.contains(&plan.roster[position].0),
                !plan.is_proof(position),
                !plan.tests_model(position),
            )
        });
    }
}
