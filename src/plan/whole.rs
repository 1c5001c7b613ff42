//! A plan with every test planned, for `watch`, which compares each with the next.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Node, Plan};
use hackbuild_project::Snapshot;
use hackbuild_project::verdict::Engine;

#[derive(Clone)]
pub struct Whole {
    pub roots: Vec<Arc<Node>>,
    /// By the test's name.
    positions: Arc<HashMap<String, usize>>,
}

impl Plan {
    pub fn into_whole(self) -> Self {
        let roots = (0..self.roster.len()).map(|position| self.root_as_read(position)).collect();
        let positions = Arc::new(self.roster.iter().map(|(name, _)| name.clone()).zip(0..).collect());
        Self { whole: Some(Whole { roots, positions }), ..self }
    }

    /// Takes a snapshot that differs only in the targets at `positions`, and plans those tests alone again. Returns
    /// the ones that came out otherwise.
    pub fn replan(&mut self, snapshot: Snapshot, positions: &[usize]) -> Vec<usize> {
        self.snapshot = snapshot;
        let mut changed = Vec::new();
        for &position in positions {
            let root = self.root_as_read(position);
            let known = &mut self.whole.as_mut().expect("a whole plan").roots[position];
            if known.id != root.id {
                *known = root;
                changed.push(position);
            }
        }
        changed
    }

    /// The same tests, with the runner in place of the chain wherever it can stand in.
    pub fn without_chain(&self) -> Self {
        let mut plan = self.clone();
        let mut roster = self.roster.to_vec();
        for (position, root) in plan.whole.as_mut().expect("a whole plan").roots.iter_mut().enumerate() {
            if let Some(on_runner) = self.on_runner(position) {
                *root = on_runner;
                roster[position].1 = Engine::Runner;
            }
        }
        Self { roster: roster.into(), ..plan }
    }

    /// The tests that `before` does not have, or has with another root.
    pub fn changes_since(&self, before: &Self) -> Vec<usize> {
        let id = |plan: &Self, name| Some(plan.whole.as_ref()?.roots[plan.position(name)?].id);
        let tests = self.roster.iter().enumerate();
        tests.filter(|(_, (name, _))| id(self, name) != id(before, name)).map(|(position, _)| position).collect()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.whole.as_ref()?.positions.get(name).copied()
    }

    /// Whether `node`, of an earlier plan, is in this one too.
    pub fn contains(&self, node: &Node) -> bool {
        if node.owner.is_shared() {
            return self.shared().iter().any(|shared| shared.id == node.id);
        }
        let Some(position) = self.position(node.owner.name()) else { return false };
        self.roots(&[position]).into_iter().chain(self.on_runner(position)).any(|root| root.reaches(node.id))
    }

    fn root_as_read(&self, position: usize) -> Arc<Node> {
        let test = self.test(position).expect("`watch` checks no model by itself");
        self.planner(test, &test.target).root(&self.options.goal)
    }
}
