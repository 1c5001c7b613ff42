//! The paths of the files and folders in the cache.

use std::path::{Path, PathBuf};

use super::packs::PackId;
use crate::digest::Digest;

/// Each incompatible format gets its own folder, so that no release reads what it would misread.
/// Apart from the folder of an older format, nothing else in the user's cache folder is ever touched.
const FOLDER: &str = "hackbuild-v2";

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
        self.blobs().join(digest.to_string())
    }

    pub(super) fn packs(&self) -> PathBuf {
        self.0.join("packs")
    }

    pub(super) fn pack(&self, pack: PackId) -> PathBuf {
        self.packs().join(format!("{pack:016x}"))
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
        self.0.join("verdicts")
    }

    pub(super) fn verdict_cache(&self, project: &Path) -> PathBuf {
        self.verdict_cache_named(Digest::of(project.as_os_str().as_encoded_bytes()))
    }

    pub(super) fn verdict_cache_named(&self, name: Digest) -> PathBuf {
        self.verdict_caches().join(name.to_string())
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }
}
