//! A snapshot with all its targets read, and what it takes to read only some of them again.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lookups::{Asker, Lookups, folder_of};
use hackbuild_project::{Answer, Contents, Overlay, Reader, Selection, Snapshot, Target, Usage};

/// Whatever takes longer in a larger project is done here, ahead of the next save.
pub struct View {
    /// If there is none, the lookups still tell what could mend that.
    pub snapshot: Result<Snapshot, Usage>,
    pub lookups: Lookups,
    contents: Arc<Contents>,
    /// The positions of each target's tests, by the first of them.
    positions: HashMap<usize, Vec<usize>>,
}

impl View {
    /// The files in `open` are being written, and are taken as they were in `before`.
    pub fn read<'a>(
        here: &Path,
        selection: &Selection,
        unsaved: &Overlay,
        before: Option<&Self>,
        open: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let contents = Arc::new(Contents::default());
        for path in open {
            if let Some(blob) = before.and_then(|before| before.contents.get(path)) {
                contents.keep(path, blob);
            }
        }
        let reader = Reader::new(unsaved.clone()).recording(contents.clone());
        // The way to it is looked up too, since the folder itself can be moved, removed and made again.
        let here = reader.locate(here, here).path;
        let snapshot = Snapshot::take_with(&reader, &here, selection, crate::embedded::SAIL);

        let mut firsts = HashMap::new();
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, test) in snapshot
            .iter()
            .flat_map(|snapshot| snapshot.tests.iter())
            .enumerate()
        {
            let first = *firsts.entry(Arc::as_ptr(&test.target)).or_insert(position);
            positions.entry(first).or_default().push(position);
        }
        let mut view = Self {
            snapshot,
            lookups: Lookups::default(),
            contents,
            positions,
        };
        view.lookups.add(Asker::Discovery, reader.take_lookups());
        for first in firsts.into_values() {
            view.read_target(first, &reader);
            view.lookups
                .add(Asker::Target(first), reader.take_lookups());
        }
        view
    }

    /// Reads again the targets that changes at `touched` have outdated, and gives their tests' positions. `None` if it
    /// takes a new view: discovery is outdated, or a target now reads in a folder that is not `covered`.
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
            self.contents.forget(path);
            outdated.extend(self.lookups.outdated_by(path, &disk));
        }
        let reader = disk.recording(self.contents.clone());
        let mut positions = Vec::new();
        for asker in outdated {
            let Asker::Target(first) = asker else {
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
            let paths = self.lookups.remove(asker);
            self.lookups.add(asker, lookups);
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

    /// Nothing would tell that such a file has changed.
    fn forget_unused(&self, paths: &[PathBuf]) {
        for path in paths {
            if !self
                .lookups
                .answers(path)
                .any(|answer| matches!(answer, Answer::Content(Ok(_))))
            {
                self.contents.forget(path);
            }
        }
    }
}
