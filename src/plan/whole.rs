//! A *whole* plan has every test planned in advance. `watch` and the language server use whole
//! plans, because they compare each plan with the next.

use std::collections::HashMap;
use std::sync::Arc;

use hackbuild_pipeline::{Node, PlannedTest};
use hackbuild_project::Snapshot;
use hackbuild_project::verdict::Engine;

use super::Plan;

#[derive(Clone)]
pub struct Whole {
    pub tests: Vec<PlannedTest>,
    /// The position of each test, by the test's name.
    positions: Arc<HashMap<String, usize>>,
}

impl Plan {
    pub fn into_whole(self) -> Self {
        let tests = (0..self.test_list.len())
            .map(|position| self.plan_as_read(position))
            .collect();
        let positions = Arc::new(
            self.test_list
                .iter()
                .map(|test| test.name.clone())
                .zip(0..)
                .collect(),
        );
        Self {
            whole: Some(Whole { tests, positions }),
            ..self
        }
    }

    /// Switches to a snapshot that differs only in the targets at `positions`, and plans only those
    /// tests again. Returns the positions of the tests whose graphs changed.
    pub fn replan(&mut self, snapshot: Snapshot, positions: &[usize]) -> Vec<usize> {
        self.snapshot = snapshot;
        let mut changed = Vec::new();
        for &position in positions {
            let test = self.plan_as_read(position);
            let known = &mut self.whole.as_mut().expect("a whole plan").tests[position];
            if known.root.id() != test.root.id() {
                *known = test;
                changed.push(position);
            }
        }
        changed
    }

    /// Returns the same tests, but uses the runner in place of the full build wherever the runner
    /// can judge a test.
    pub fn without_full_build(&self) -> Self {
        let mut plan = self.clone();
        let mut test_list = self.test_list.to_vec();
        for (position, test) in plan
            .whole
            .as_mut()
            .expect("a whole plan")
            .tests
            .iter_mut()
            .enumerate()
        {
            if let Some(on_runner) = self.on_runner(position) {
                *test = on_runner;
                test_list[position].engine = Engine::Runner;
            }
        }
        Self {
            test_list: test_list.into(),
            ..plan
        }
    }

    /// Returns the positions of the tests that are new since `before`, or whose graphs have
    /// changed.
    pub fn changes_since(&self, before: &Self) -> Vec<usize> {
        let id =
            |plan: &Self, name| Some(plan.whole.as_ref()?.tests[plan.position(name)?].root.id());
        let tests = self.test_list.iter().enumerate();
        tests
            .filter(|(_, test)| id(self, &test.name) != id(before, &test.name))
            .map(|(position, _)| position)
            .collect()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.whole.as_ref()?.positions.get(name).copied()
    }

    /// Returns whether `node`, which comes from an earlier plan, is also part of this plan.
    pub fn contains(&self, node: &Node) -> bool {
        if node.owner.is_shared() {
            return self
                .planner
                .shared_nodes()
                .iter()
                .any(|shared| shared.id == node.id);
        }
        let Some(position) = self.position(node.owner.name()) else {
            return false;
        };
        let mut tests = [self.load(position)]
            .into_iter()
            .chain(self.on_runner(position));
        tests.any(|test| test.root.node().reaches(node.id))
    }

    fn plan_as_read(&self, position: usize) -> PlannedTest {
        let test = self
            .test(position)
            .expect("`watch` checks no model by itself");
        self.planner
            .plan(&Arc::new(test.load()), &self.options.goal)
    }
}
