//! Keeps the files of a watched project between snapshots, so that only a changed file is read
//! again. Files with equal content share their bytes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::{Blob, Digest};
use parking_lot::Mutex;

#[derive(Default)]
pub struct FileCache(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    digests: HashMap<PathBuf, Digest>,
    /// Each distinct content, with the number of paths that have that content.
    blobs: HashMap<Digest, (Blob, usize)>,
}

impl FileCache {
    pub fn get(&self, path: &Path) -> Option<Blob> {
        let tables = self.0.lock();
        tables
            .digests
            .get(path)
            .map(|digest| tables.blobs[digest].0.clone())
    }

    /// Stores `blob` as the content of `path`, and returns the shared copy to use in its place.
    pub fn keep(&self, path: &Path, blob: Blob) -> Blob {
        self.forget(path);
        let mut tables = self.0.lock();
        tables.digests.insert(path.into(), blob.digest());
        let (kept, paths) = tables.blobs.entry(blob.digest()).or_insert((blob, 0));
        *paths += 1;
        kept.clone()
    }

    /// Drops the content of `path`, so that the next reader gets it from the file system.
    pub fn forget(&self, path: &Path) {
        let mut tables = self.0.lock();
        let Some(digest) = tables.digests.remove(path) else {
            return;
        };
        match tables.blobs.get_mut(&digest) {
            Some((_, paths)) if *paths > 1 => *paths -= 1,
            _ => drop(tables.blobs.remove(&digest)),
        }
    }
}
