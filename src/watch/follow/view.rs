//! A snapshot with all its files read, and the way from a path to the tests that it bears on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::project::{Kind, Snapshot};

/// Whatever takes longer in a larger project is done here, ahead of the next save.
pub struct View {
    pub snapshot: Snapshot,
    /// The positions of the tests that read each path.
    readers: HashMap<PathBuf, Vec<usize>>,
    /// Paths that bear on more than their readers: the model's files, and the files that links lead to.
    others: HashSet<PathBuf>,
}

impl View {
    pub fn new(snapshot: Snapshot) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for (position, test) in snapshot.tests.iter().enumerate() {
            test.target.paths().into_iter().for_each(|path| readers.entry(path).or_default().push(position));
        }
        let mut others: HashSet<_> = snapshot.model.paths().collect();
        let links = readers.keys().chain(&others).filter(|path| path.is_symlink());
        others.extend(links.filter_map(|link| link.canonicalize().ok()).collect::<Vec<_>>());
        Self { snapshot, readers, others }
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

    /// Reads again the tests of `paths`, and gives their positions. `None` if it takes a new view to tell.
    pub fn reread(&mut self, paths: &HashSet<PathBuf>) -> Option<Vec<usize>> {
        let readers: Option<Vec<_>> =
            paths.iter().map(|path| self.readers.get(path).filter(|_| self.is_simple(path))).collect();
        let positions: BTreeSet<_> = readers?.into_iter().flatten().copied().collect();
        let mut fresh = HashMap::new();
        for &position in &positions {
            let old = &self.snapshot.tests[position].target;
            let new = fresh.entry(old.path.clone()).or_insert_with(|| Arc::new(old.afresh()));
            // An image's content decides its profile, and with it the test's name.
            if old.kind == Kind::Image || !new.is_a_test() || new.paths() != old.paths() {
                return None;
            }
        }
        for &position in &positions {
            let test = &mut Arc::make_mut(&mut self.snapshot.tests)[position];
            test.target = fresh[&test.target.path].clone();
        }
        Some(positions.into_iter().collect())
    }
}
