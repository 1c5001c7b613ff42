//! An index of every file-system lookup that was made for a snapshot. It tells which parts of the
//! snapshot a change at some path makes outdated.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use hackbuild_project::{Answer, Lookup, Reader, folded};

/// A part of the snapshot that depends on lookups, and that is read again as a whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dependent {
    /// The search for the root, the model and the list of tests.
    Discovery,
    /// The files of one target, which is identified by the position of its first test.
    Target(usize),
}

#[derive(Default)]
pub struct Lookups {
    by_path: HashMap<PathBuf, Vec<RecordedLookup>>,
    by_dependent: HashMap<Dependent, Vec<PathBuf>>,
}

/// One answer that was given for a path, with the dependents that got this answer.
struct RecordedLookup {
    answer: Answer,
    dependents: BTreeSet<Dependent>,
}

impl Lookups {
    pub fn add(&mut self, dependent: Dependent, lookups: Vec<Lookup>) {
        for Lookup { path, answer } in lookups {
            self.by_dependent
                .entry(dependent)
                .or_default()
                .push(path.clone());
            let all = self.by_path.entry(path).or_default();
            match all.iter_mut().find(|recorded| recorded.answer == answer) {
                Some(recorded) => {
                    recorded.dependents.insert(dependent);
                }
                None => all.push(RecordedLookup {
                    answer,
                    dependents: [dependent].into(),
                }),
            }
        }
    }

    /// Forgets the lookups of `dependent`, and returns their paths.
    pub fn remove(&mut self, dependent: Dependent) -> Vec<PathBuf> {
        let paths = self.by_dependent.remove(&dependent).unwrap_or_default();
        for path in &paths {
            let Some(all) = self.by_path.get_mut(path) else {
                continue;
            };
            for recorded in all.iter_mut() {
                recorded.dependents.remove(&dependent);
            }
            all.retain(|recorded| !recorded.dependents.is_empty());
            if all.is_empty() {
                self.by_path.remove(path);
            }
        }
        paths
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_path.keys()
    }

    pub fn answers(&self, path: &Path) -> impl Iterator<Item = &Answer> {
        self.at(path).iter().map(|recorded| &recorded.answer)
    }

    fn at(&self, path: &Path) -> &[RecordedLookup] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// Returns the folders in which a change could alter an answer.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        let each = self.paths().flat_map(|path| {
            self.answers(path)
                .filter_map(|answer| folder_of(path, answer))
        });
        each.collect::<HashSet<_>>()
            .into_iter()
            .map(Path::to_owned)
            .collect()
    }

    /// Whether the file at `path` was read.
    pub fn has_read(&self, path: &Path) -> bool {
        self.answers(path)
            .any(|answer| matches!(answer, Answer::Content(Ok(_)) | Answer::Summary(Ok(_))))
    }

    /// Whether a change at `path` could alter an answer.
    pub fn depend_on(&self, path: &Path) -> bool {
        !self.at(path).is_empty()
            || self.spellings_at(&folded(path)).next().is_some()
            || self
                .listings_wrong_about(path, &Reader::of_disk())
                .next()
                .is_some()
    }

    /// Returns the dependents that would now get a different answer from `reader`, assuming that
    /// nothing but `path` has changed.
    pub fn outdated_by(&self, path: &Path, reader: &Reader) -> BTreeSet<Dependent> {
        let folded = folded(path);
        let own = self
            .at(path)
            .iter()
            .filter(|recorded| !reader.confirms(path, &recorded.answer));
        let spellings = self
            .spellings_at(&folded)
            .filter(|recorded| !reader.confirms(&folded, &recorded.answer));
        let outdated = own
            .chain(spellings)
            .chain(self.listings_wrong_about(path, reader));
        outdated
            .flat_map(|recorded| &recorded.dependents)
            .copied()
            .collect()
    }

    /// Returns the lookups that searched for a name regardless of its letter case.
    fn spellings_at(&self, folded: &Path) -> impl Iterator<Item = &RecordedLookup> {
        self.at(folded)
            .iter()
            .filter(|recorded| matches!(recorded.answer, Answer::Spellings(_)))
    }

    /// Returns the recorded listings of the parent of `path` that are now wrong about `path`. Only
    /// that one entry is checked, so the folder is not listed again.
    fn listings_wrong_about(
        &self,
        path: &Path,
        reader: &Reader,
    ) -> impl Iterator<Item = &RecordedLookup> {
        let name = path.file_name().unwrap_or_default();
        let of_folder = path
            .parent()
            .map(|folder| self.at(folder))
            .unwrap_or_default();
        of_folder.iter().filter(move |recorded| {
            let Answer::Listing(wanted, Ok(entries)) = &recorded.answer else {
                return false;
            };
            let before = entries
                .binary_search_by(|(other, _)| other.as_os_str().cmp(name))
                .ok();
            let now = reader
                .entry(path)
                .ok()
                .filter(|&entry| wanted.admits(name, entry));
            before.map(|position| entries[position].1) != now
        })
    }
}

/// Returns the folder that must be watched in order to notice a change to `answer`.
pub fn folder_of<'a>(path: &'a Path, answer: &Answer) -> Option<&'a Path> {
    match answer {
        Answer::Listing(..) => Some(path),
        _ => path.parent(),
    }
}
