//! A snapshot with all its files read, and the way from a path to the tests that it bears on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::build::{Session, Snapshot};
use crate::digest::Digest;
use crate::hack::profile::Profile;
use crate::project::{Kind, Test};
use crate::report::Roster;

/// Whatever takes longer in a larger project is done here, ahead of the next save.
pub struct View {
    pub snapshot: Snapshot,
    pub roster: Roster,
    /// The position of each test, by its name.
    positions: HashMap<String, usize>,
    /// The positions of the tests that read each path.
    readers: HashMap<PathBuf, Vec<usize>>,
    /// Paths that bear on more than their readers: the model's files, and the files that links lead to.
    others: HashSet<PathBuf>,
}

impl View {
    pub fn new(snapshot: Snapshot, session: &Session) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for (position, test) in snapshot.tests.iter().enumerate() {
            test.target.paths().into_iter().for_each(|path| readers.entry(path).or_default().push(position));
        }
        let mut others: HashSet<_> = snapshot.model.paths().collect();
        let links = readers.keys().chain(&others).filter(|path| path.is_symlink());
        others.extend(links.filter_map(|link| link.canonicalize().ok()).collect::<Vec<_>>());
        let positions = snapshot.tests.iter().map(|test| test.id.clone()).zip(0..).collect();
        Self { roster: session.roster(&snapshot), snapshot, positions, readers, others }
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.readers.contains_key(path) || self.others.contains(path)
    }

    /// Whether a save of `path` can be handled by reading its own tests again, however large the project is.
    pub fn is_simple(&self, path: &Path) -> bool {
        self.readers.contains_key(path)
            && !self.others.contains(path)
            && path.symlink_metadata().is_ok_and(|file| file.is_file())
    }

    pub fn folders(&self) -> BTreeSet<PathBuf> {
        self.readers
            .keys()
            .chain(&self.others)
            .filter_map(|path| path.parent())
            .collect::<HashSet<_>>()
            .into_iter()
            .map(Path::to_owned)
            .collect()
    }

    /// Reads again the tests of `paths`, and names those that changed. `None` if it takes a new view to tell.
    pub fn reread(&mut self, paths: &HashSet<PathBuf>) -> Option<Vec<String>> {
        let readers: Option<Vec<_>> =
            paths.iter().map(|path| self.readers.get(path).filter(|_| self.is_simple(path))).collect();
        let positions: BTreeSet<_> = readers?.into_iter().flatten().copied().collect();
        let (mut fresh, mut changed) = (HashMap::new(), Vec::new());
        for position in positions {
            let old = &self.snapshot.tests[position].target;
            let new = fresh.entry(old.path.clone()).or_insert_with(|| Arc::new(old.afresh()));
            // An image's content decides its profile, and with it the test's name.
            if old.kind == Kind::Image || !new.is_a_test() || new.paths() != old.paths() {
                return None;
            }
            changed.extend((new.fingerprint() != old.fingerprint()).then(|| (position, new.clone())));
        }
        let replace = |(position, target): (usize, _)| {
            Arc::make_mut(&mut self.snapshot.tests)[position].target = target;
            self.snapshot.tests[position].id.clone()
        };
        Some(changed.into_iter().map(replace).collect())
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
        (!changed.is_empty() || old.tests.len() != new.tests.len()).then_some(changed)
    }

    /// The positions of the tests called `names`, each once.
    pub fn positions<'a>(&self, names: impl Iterator<Item = &'a String>) -> Vec<usize> {
        let mut seen = HashSet::new();
        names.filter_map(|name| self.positions.get(name).copied()).filter(|&position| seen.insert(position)).collect()
    }
}
