//! A snapshot in which every target has been read, together with the lookups that it depends on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_project::{Answer, FileCache, Overlay, Reader, Selection, Snapshot, Target, Usage};

use super::lookups::{Dependent, Lookups, folder_of};

/// Any work that grows with the size of the project is done in [`Self::read`], so that a later
/// save costs little.
pub struct TrackedSnapshot {
    /// If the project could not be read, the lookups still tell which changes could fix the error.
    pub snapshot: Result<Snapshot, Usage>,
    pub lookups: Lookups,
    file_cache: Arc<FileCache>,
    /// The positions of each target's tests, by the position of the target's first test.
    positions: HashMap<usize, Vec<usize>>,
}

impl TrackedSnapshot {
    /// Reads the whole project. The files in `open` are being written, so their content is taken
    /// from `before` instead.
    pub fn read<'a>(
        here: &Path,
        selection: &Selection,
        unsaved: &Overlay,
        before: Option<&Self>,
        open: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let file_cache = Arc::new(FileCache::default());
        for path in open {
            if let Some(blob) = before.and_then(|before| before.file_cache.get(path)) {
                file_cache.keep(path, blob);
            }
        }
        let reader = Reader::new(unsaved.clone()).recording(file_cache.clone());
        // The path to the folder is looked up too, because the folder itself can be moved, or
        // removed and created again.
        let here = reader.locate(here, here).path;
        let snapshot = Snapshot::take_with(&reader, &here, selection, crate::embedded::SAIL);

        let mut first_positions = HashMap::new();
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, test) in snapshot
            .iter()
            .flat_map(|snapshot| snapshot.tests.iter())
            .enumerate()
        {
            let first = *first_positions
                .entry(Arc::as_ptr(&test.target))
                .or_insert(position);
            positions.entry(first).or_default().push(position);
        }
        let mut tracked = Self {
            snapshot,
            lookups: Lookups::default(),
            file_cache,
            positions,
        };
        tracked
            .lookups
            .add(Dependent::Discovery, reader.take_lookups());
        for first in first_positions.into_values() {
            tracked.read_target(first, &reader);
            tracked
                .lookups
                .add(Dependent::Target(first), reader.take_lookups());
        }
        tracked
    }

    /// Reads the targets that changes at `touched` have outdated, and returns the positions of
    /// their tests. Returns `None` if the whole project must be read again. That is the case if
    /// discovery is outdated, or if a target now reads from a folder that is not `covered`, so that
    /// changes there would be missed.
    pub fn update(
        &mut self,
        touched: &HashSet<PathBuf>,
        unsaved: &Overlay,
        covered: &dyn Fn(&Path) -> bool,
    ) -> Option<Vec<usize>> {
        self.snapshot.as_ref().ok()?;
        let disk = Reader::new(unsaved.clone());
        let mut outdated = BTreeSet::new();
        for path in touched {
            self.file_cache.forget(path);
            outdated.extend(self.lookups.outdated_by(path, &disk));
        }
        let reader = disk.recording(self.file_cache.clone());
        let mut positions = Vec::new();
        for dependent in outdated {
            let Dependent::Target(first) = dependent else {
                return None;
            };
            self.read_target(first, &reader);
            let lookups = reader.take_lookups();
            if !lookups
                .iter()
                .filter_map(|lookup| folder_of(&lookup.path, &lookup.answer))
                .all(covered)
            {
                return None;
            }
            let paths = self.lookups.remove(dependent);
            self.lookups.add(dependent, lookups);
            self.forget_unused(&paths);
            positions.extend(&self.positions[&first]);
        }
        positions.sort_unstable();
        Some(positions)
    }

    fn read_target(&mut self, first: usize, reader: &Reader) {
        let Ok(snapshot) = &mut self.snapshot else {
            return;
        };
        let tests = Arc::make_mut(&mut snapshot.tests);
        let target: Arc<Target> = Arc::new(tests[first].target.read_with(reader));
        for &position in &self.positions[&first] {
            tests[position].target = target.clone();
        }
    }

    /// Drops the cached content of files that nothing depends on any longer, because a change to
    /// such a file would not be noticed.
    fn forget_unused(&self, paths: &[PathBuf]) {
        for path in paths {
            if !self
                .lookups
                .answers(path)
                .any(|answer| matches!(answer, Answer::Content(Ok(_))))
            {
                self.file_cache.forget(path);
            }
        }
    }
}
