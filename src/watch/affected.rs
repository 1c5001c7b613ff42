//! Which tests a change bears on, decided by content.

use std::collections::{HashMap, HashSet};

use crate::build::Session;
use crate::digest::Digest;
use crate::hack::profile::Profile;
use crate::project::{Snapshot, Test};
use crate::report::Roster;

/// The latest snapshot, with what is needed to compare the next one to it.
pub struct Latest {
    pub snapshot: Snapshot,
    pub roster: Roster,
    /// The position of each test, by its name.
    positions: HashMap<String, usize>,
}

impl Latest {
    pub fn new(snapshot: Snapshot, session: &Session) -> Self {
        let positions = snapshot.tests.iter().map(|test| test.id.clone()).zip(0..).collect();
        Self { roster: session.roster(&snapshot), snapshot, positions }
    }

    /// Takes a snapshot that differs only in the targets at `positions`, and names the tests that changed.
    pub fn update(&mut self, snapshot: Snapshot, positions: &[usize]) -> Vec<String> {
        let before = std::mem::replace(&mut self.snapshot, snapshot);
        let pairs = positions.iter().map(|&position| (&before.tests[position], &self.snapshot.tests[position]));
        let changed = pairs.filter(|(old, new)| old.target.fingerprint() != new.target.fingerprint());
        changed.map(|(_, new)| new.id.clone()).collect()
    }

    /// The tests that are new or have changed. `None` if nothing has, and no test has gone.
    pub fn changes_since(&self, before: &Self) -> Option<Vec<String>> {
        let (old, new) = (&before.snapshot, &self.snapshot);
        let same_place = old.project.root == new.project.root && old.model.origin() == new.model.origin();
        let same_model = |profile: Profile| same_place && old.model.key(profile) == new.model.key(profile);
        let known: HashMap<&str, Digest> =
            old.tests.iter().map(|test| (test.id.as_str(), test.target.fingerprint())).collect();
        let is_same =
            |test: &Test| same_model(test.profile) && known.get(test.id.as_str()) == Some(&test.target.fingerprint());
        let changed: Vec<_> = new.tests.iter().filter(|test| !is_same(test)).map(|test| test.id.clone()).collect();
        (!changed.is_empty() || old.tests.len() != new.tests.len() || old.notes != new.notes).then_some(changed)
    }

    /// The positions of the tests called `names`, each once.
    pub fn positions<'a>(&self, names: impl Iterator<Item = &'a String>) -> Vec<usize> {
        let mut positions: Vec<_> = Vec::new();
        let mut seen = HashSet::new();
        for &position in names.filter_map(|name| self.positions.get(name)) {
            if seen.insert(position) {
                positions.push(position);
            }
        }
        positions
    }
}
