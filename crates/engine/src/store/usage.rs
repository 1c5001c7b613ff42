//! Lists the files in the cache, and measures the space that they take.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};

use super::Layout;
use super::packs::PackId;
use crate::digest::Digest;
use crate::files;

/// The size of a block on ext4, APFS and NTFS.
const BLOCK_BYTES: u64 = 4096;

/// Returns the space that a file of this length takes on the disk.
pub fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK_BYTES)
}

/// The length of each of the cache's files outside the index, by the file's name.
pub struct Listing {
    pub blobs: HashMap<Digest, u64>,
    pub packs: HashMap<PackId, u64>,
    pub verdict_caches: HashMap<Digest, u64>,
}

impl Listing {
    pub fn of(layout: &Layout) -> io::Result<Self> {
        let digest = |name: &str| name.parse().ok();
        let pack = |name: &str| PackId::from_str_radix(name, 16).ok();
        Ok(Self {
            blobs: list(&layout.blobs(), digest, |name| layout.blob(name))?,
            packs: list(&layout.packs(), pack, |name| layout.pack(name))?,
            verdict_caches: list(&layout.verdict_caches(), digest, |name| {
                layout.verdict_cache_named(name)
            })?,
        })
    }

    pub fn bytes_on_disk(&self) -> u64 {
        let lengths = self.blobs.values().chain(self.packs.values());
        lengths
            .chain(self.verdict_caches.values())
            .map(|&length| on_disk(length))
            .sum()
    }
}

/// Returns the length of each file in `folder` whose name is spelled as hackbuild writes it.
fn list<Name: Copy + Eq + Hash>(
    folder: &Path,
    parse: impl Fn(&str) -> Option<Name>,
    path_of: impl Fn(Name) -> PathBuf,
) -> io::Result<HashMap<Name, u64>> {
    let mut found = HashMap::new();
    for file in files::entries(folder)? {
        if let Some(name) = file.file_name().to_str().and_then(&parse)
            && path_of(name) == file.path()
            && let Some(metadata) = files::if_present(file.metadata())?
        {
            found.insert(name, metadata.len());
        }
    }
    Ok(found)
}

/// Returns the space that the files in `folder` and below it take.
pub fn of_folder(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_map(|file| file.ok()?.metadata().ok());
    files
        .filter(|file| file.is_file())
        .map(|file| on_disk(file.len()))
        .sum()
}
