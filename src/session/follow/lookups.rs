//! All that a snapshot looked up, by path, and on whose behalf.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use hackbuild_project::{Answer, Lookup, Reader, folded};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Asker {
    /// Finding the root, the model and the list of tests.
    Discovery,
    /// Reading the target of the test at this position, which is the first of its tests.
    Target(usize),
}

#[derive(Default)]
pub struct Lookups {
    by_path: HashMap<PathBuf, Vec<Asked>>,
    by_asker: HashMap<Asker, Vec<PathBuf>>,
}

struct Asked {
    answer: Answer,
    askers: BTreeSet<Asker>,
}

impl Lookups {
    pub fn add(&mut self, asker: Asker, lookups: Vec<Lookup>) {
        for Lookup { path, answer } in lookups {
            self.by_asker.entry(asker).or_default().push(path.clone());
            let all = self.by_path.entry(path).or_default();
            match all.iter_mut().find(|asked| asked.answer == answer) {
                Some(asked) => _ = asked.askers.insert(asker),
                None => all.push(Asked {
                    answer,
                    askers: [asker].into(),
                }),
            }
        }
    }

    /// Returns the paths that `asker` had looked up.
    pub fn remove(&mut self, asker: Asker) -> Vec<PathBuf> {
        let paths = self.by_asker.remove(&asker).unwrap_or_default();
        for path in &paths {
            let Some(all) = self.by_path.get_mut(path) else {
                continue;
            };
            for asked in all.iter_mut() {
                asked.askers.remove(&asker);
            }
            all.retain(|asked| !asked.askers.is_empty());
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
        self.at(path).iter().map(|asked| &asked.answer)
    }

    fn at(&self, path: &Path) -> &[Asked] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// The folders in which a change could alter an answer.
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
            .any(|answer| matches!(answer, Answer::Content(Ok(_)) | Answer::Traits(Ok(_))))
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

    /// Those who would get another answer from `reader`, given that nothing but `path` has changed.
    pub fn outdated_by(&self, path: &Path, reader: &Reader) -> BTreeSet<Asker> {
        let folded = folded(path);
        let own = self
            .at(path)
            .iter()
            .filter(|asked| !reader.confirms(path, &asked.answer));
        let spellings = self
            .spellings_at(&folded)
            .filter(|asked| !reader.confirms(&folded, &asked.answer));
        let outdated = own
            .chain(spellings)
            .chain(self.listings_wrong_about(path, reader));
        outdated.flat_map(|asked| &asked.askers).copied().collect()
    }

    fn spellings_at(&self, folded: &Path) -> impl Iterator<Item = &Asked> {
        self.at(folded)
            .iter()
            .filter(|asked| matches!(asked.answer, Answer::Spellings(_)))
    }

    /// The listings of the folder of `path` that no longer say what is there. The folder is not listed again.
    fn listings_wrong_about(&self, path: &Path, reader: &Reader) -> impl Iterator<Item = &Asked> {
        let name = path.file_name().unwrap_or_default();
        let of_folder = path
            .parent()
            .map(|folder| self.at(folder))
            .unwrap_or_default();
        of_folder.iter().filter(move |asked| {
            let Answer::Listing(wanted, Ok(entries)) = &asked.answer else {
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

/// The folder that reports a change to `answer`.
pub fn folder_of<'a>(path: &'a Path, answer: &Answer) -> Option<&'a Path> {
    match answer {
        Answer::Listing(..) => Some(path),
        _ => path.parent(),
    }
}
