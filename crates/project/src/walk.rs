//! Walks folders to find the files that could be tests, and records the folders that it does not
//! enter.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::file_system::{Entry, is_absent};
use super::lookup::{CACHE_TAG, EntryFilter};
use super::reader::Reader;

/// A file or a folder, with both the path that the user knows and the real path.
#[derive(Clone)]
pub(super) struct Located {
    /// The path as the user knows it.
    pub path: PathBuf,
    /// The real path. For a file, it has no link above its last component. For a folder, it has no
    /// link at all.
    pub real: PathBuf,
}

impl Located {
    /// Locates a `path` that is already real.
    pub fn at(path: PathBuf) -> Self {
        Self {
            real: path.clone(),
            path,
        }
    }

    /// Locates the folder of the file that has these two paths.
    pub fn parent_of(path: &Path, real: &Path) -> Self {
        Self {
            path: path.parent().unwrap_or(path).into(),
            real: real.parent().unwrap_or(real).into(),
        }
    }

    fn child(&self, name: &OsStr) -> Self {
        Self {
            path: self.path.join(name),
            real: self.real.join(name),
        }
    }
}

/// The entries of one folder, sorted by name.
#[derive(Default)]
pub(super) struct Listing {
    /// The files, and also the links, wherever those lead.
    pub files: Vec<Located>,
    pub links: Vec<Located>,
    pub folders: Vec<Located>,
    /// Whether the folder is marked as a cache.
    pub is_tagged: bool,
}

impl Listing {
    /// Lists `folder`. A folder that no longer exists counts as empty.
    pub fn of(reader: &Reader, folder: &Located) -> io::Result<Self> {
        let entries = match reader.list(&folder.real, EntryFilter::Tests) {
            Err(error) if is_absent(&error) => Vec::new(),
            entries => entries?,
        };
        let mut listing = Self::default();
        for (name, entry) in entries {
            match entry {
                _ if name == CACHE_TAG => listing.is_tagged = true,
                Entry::Folder => listing.folders.push(folder.child(&name)),
                Entry::File | Entry::Other => listing.files.push(folder.child(&name)),
                Entry::Link => {
                    listing.files.push(folder.child(&name));
                    listing.links.push(folder.child(&name));
                }
            }
        }
        Ok(listing)
    }
}

/// The entries of a folder at any depth.
#[derive(Default)]
pub(super) struct Walk {
    pub files: Vec<Located>,
    /// The links, which are also in `files`. None of them was followed.
    pub links: Vec<Located>,
    /// Folders marked as caches, which were not entered.
    pub tagged: Vec<Located>,
    pub unsearchable: Vec<(Located, io::Error)>,
    /// Whether some folders were not entered because the limit was reached.
    pub is_cut_short: bool,
}

impl Walk {
    /// Walks down from `top`, breadth first. No further folder is entered once `limit` files and
    /// folders have been seen.
    pub fn below(reader: &Reader, top: Listing, limit: usize) -> Self {
        let mut walk = Self {
            files: top.files,
            links: top.links,
            ..Self::default()
        };
        let mut pending = VecDeque::from(top.folders);
        let mut entered = 0;
        while let Some(folder) = pending.pop_front() {
            if entered + walk.files.len() >= limit {
                walk.is_cut_short = true;
                break;
            }
            entered += 1;
            match Listing::of(reader, &folder) {
                Ok(listing) if listing.is_tagged => walk.tagged.push(folder),
                Ok(listing) => {
                    walk.files.extend(listing.files);
                    walk.links.extend(listing.links);
                    pending.extend(listing.folders);
                }
                Err(error) => walk.unsearchable.push((folder, error)),
            }
        }
        walk
    }
}

pub(super) enum FolderListing {
    Absent,
    Listed(Located, Listing),
    /// The folder that cannot be searched, which may be above the requested folder.
    Unsearchable(Located, io::Error),
}

/// Lists the folder that `way` leads to from `from`, through any links.
pub(super) fn open(reader: &Reader, from: &Located, way: impl AsRef<Path>) -> FolderListing {
    let mut folder = from.clone();
    for name in way.as_ref() {
        let next = reader.locate(&folder.real, name);
        match next.entry {
            Ok(Entry::Folder) => {
                folder = Located {
                    path: folder.path.join(name),
                    real: next.path,
                }
            }
            Err(error) if !is_absent(&error) => {
                // Either the folder cannot be entered, or it has a link that cannot be followed.
                let is_link = reader.entry(&folder.real.join(name)).is_ok();
                return FolderListing::Unsearchable(
                    if is_link { folder.child(name) } else { folder },
                    error,
                );
            }
            _ => return FolderListing::Absent,
        }
    }
    match Listing::of(reader, &folder) {
        Ok(listing) => FolderListing::Listed(folder, listing),
        Err(error) => FolderListing::Unsearchable(folder, error),
    }
}
