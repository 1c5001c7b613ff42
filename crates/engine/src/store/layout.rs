//! The paths of the files and folders in the cache.

use std::path::{Path, PathBuf};

use crate::digest::Digest;

/// Each incompatible format gets its own folder, so no version reads, counts or deletes what an
/// incompatible version wrote. Nothing else in the user's cache folder is ever touched.
const FOLDER: &str = "hackbuild-v1";

#[derive(Clone)]
pub struct Layout(PathBuf);

impl Layout {
    pub fn under(cache_folder: &Path) -> Self {
        Self(cache_folder.join(FOLDER))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Removes any regular file that is in the place of one of the cache's folders above `path`.
    pub(super) fn clear_way_to(&self, path: &Path) -> std::io::Result<()> {
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|&folder| folder != self.0);
        folders
            .filter(|folder| folder.is_file())
            .try_for_each(crate::files::remove)
    }

    pub(super) fn tag(&self) -> PathBuf {
        self.0.join("CACHEDIR.TAG")
    }

    pub(super) fn blobs(&self) -> PathBuf {
        self.0.join("blobs")
    }

    pub(super) fn blob(&self, digest: Digest) -> PathBuf {
        let hex = digest.to_string();
        self.blobs().join(&hex[..2]).join(hex)
    }

    pub(super) fn index(&self) -> PathBuf {
        self.0.join("index")
    }

    /// Returns the folder in which garbage collection writes the replacement for the index.
    pub(super) fn next_index(&self) -> PathBuf {
        self.0.join("index.next")
    }

    pub(super) fn index_lock(&self) -> PathBuf {
        self.0.join("index.lock")
    }

    pub(super) fn index_queue(&self) -> PathBuf {
        self.0.join("queue.lock")
    }

    pub(super) fn verdict_caches(&self) -> PathBuf {
        self.0.join("ledgers")
    }

    pub(super) fn verdict_cache(&self, project: &Path) -> PathBuf {
        self.verdict_caches()
            .join(Digest::of(project.as_os_str().as_encoded_bytes()).to_string())
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }
}
