//! A plan with every test planned, for `watch`, which compares each with the next.

use std::collections::HashMap;
use std::sync::Arc;

use hackbuild_pipeline::{Node, PlannedTest};

use super::Plan;
use hackbuild_project::Snapshot;
use hackbuild_project::verdict::Engine;

#[derive(Clone)]
pub struct Whole {
    pub tests: Vec<PlannedTest>,
    /// By the test's name.
    positions: Arc<HashMap<String, usize>>,
}

impl Plan {
    pub fn into_whole(self) -> Self {
        let tests = (0..self.roster.len())
            .map(|position| self.plan_as_read(position))
            .collect();
        let positions = Arc::new(
            self.roster
                .iter()
                .map(|(name, _)| name.clone())
                .zip(0..)
                .collect(),
        );
        Self {
            whole: Some(Whole { tests, positions }),
            ..self
        }
    }

    /// Takes a snapshot that differs only in the targets at `positions`, and plans those tests alone again. Returns
    /// the ones that came out otherwise.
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

    /// The same tests, with the runner in place of the chain wherever it can stand in.
    pub fn without_chain(&self) -> Self {
        let mut plan = self.clone();
        let mut roster = self.roster.to_vec();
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
                roster[position].1 = Engine::Runner;
            }
        }
        Self {
            roster: roster.into(),
            ..plan
        }
    }

    /// The tests that `before` does not have, or has with another root.
    pub fn changes_since(&self, before: &Self) -> Vec<usize> {
        let id =
            |plan: &Self, name| Some(plan.whole.as_ref()?.tests[plan.position(name)?].root.id());
        let tests = self.roster.iter().enumerate();
        tests
            .filter(|(_, (name, _))| id(self, name) != id(before, name))
            .map(|(position, _)| position)
            .collect()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.whole.as_ref()?.positions.get(name).copied()
    }

    /// Whether `node`, of an earlier plan, is in this one too.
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
