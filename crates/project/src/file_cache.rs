//! The files that a snapshot holds on to, each read once. Equal files share their bytes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use hackbuild_engine::digest::{Blob, Digest};

#[derive(Default)]
pub struct FileCache(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    digests: HashMap<PathBuf, Digest>,
    /// Each with the number of paths that have it.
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

    /// Returns the blob to use in place of `blob`.
    pub fn keep(&self, path: &Path, blob: Blob) -> Blob {
        self.forget(path);
        let mut tables = self.0.lock();
        tables.digests.insert(path.into(), blob.digest());
        let (kept, paths) = tables.blobs.entry(blob.digest()).or_insert((blob, 0));
        *paths += 1;
        kept.clone()
    }

    /// The next reader of `path` will get it from the file.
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
