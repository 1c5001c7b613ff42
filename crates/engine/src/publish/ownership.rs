//! Decides what may be replaced or deleted in a folder where a closure belongs.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::{BuildLayout, Closure};
use crate::files;

/// Everything at or below an existing folder, apart from subfolders. The names are relative to the
/// folder.
pub struct FolderListing {
    /// The files that hackbuild published, in the order of [`BuildLayout::take_published_files`].
    pub published: Vec<String>,
    pub others: BTreeSet<String>,
    is_signed: bool,
    has_distinctive_file: bool,
}

impl FolderListing {
    pub fn read<L: BuildLayout>(folder: &Path) -> io::Result<Self> {
        let mut regular = BTreeSet::new();
        let mut others = BTreeSet::new();
        for entry in walkdir::WalkDir::new(folder).follow_root_links(false) {
            let entry = entry?;
            let name = files::relative(folder, entry.path());
            if entry.file_type().is_file() {
                regular.insert(name);
            } else if !entry.file_type().is_dir() {
                others.insert(name);
            }
        }
        let published = L::take_published_files(folder, &mut regular);
        others.append(&mut regular);
        Ok(Self {
            is_signed: L::is_signed(folder),
            has_distinctive_file: published.iter().any(|name| L::is_distinctive(folder, name)),
            published,
            others,
        })
    }

    /// Returns whether there is enough evidence that hackbuild made the folder.
    pub fn was_published(&self) -> bool {
        self.is_signed || (self.has_distinctive_file && self.others.is_empty())
    }

    /// Returns whether hackbuild made `folder`, or else whether replacing it would lose nothing.
    pub fn may_be_replaced_by(&self, closure: &Closure, folder: &Path) -> bool {
        if self.is_signed {
            return true;
        }
        let successor = |name: &String| closure.files.iter().find(|file| file.name == *name);
        if self.has_distinctive_file {
            return self.others.iter().all(|name| successor(name).is_some());
        }
        let mut names = self.published.iter().chain(&self.others);
        names.all(|name| successor(name).is_some_and(|file| file.is_in(folder)))
    }

    /// Returns what the user has added to `folder`, apart from anything that is in the way of the
    /// files of `closure`.
    pub fn additions_beside(&self, closure: &Closure, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut additions = Vec::new();
        // The folder is walked again because `others` cannot hold names that are not Unicode.
        for entry in walkdir::WalkDir::new(folder).follow_root_links(false) {
            let entry = entry?;
            let path = entry.path();
            let name = path.strip_prefix(folder).expect("it was found there");
            let is_published = self.published.iter().any(|own| name == Path::new(own));
            let is_in_the_way = closure.files.iter().any(|file| {
                name.starts_with(&file.name) || Path::new(&file.name).starts_with(name)
            });
            if !entry.file_type().is_dir() && !is_published && !is_in_the_way {
                additions.push(name.to_owned());
            }
        }
        Ok(additions)
    }
}
