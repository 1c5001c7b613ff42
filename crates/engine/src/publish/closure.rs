//! Sets of published files, and the receipts with which they are checked later.

use std::fs::OpenOptions;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::digest::{Blob, Digest};
use crate::sys;

/// Files that belong together, and their folder under `.build`.
#[derive(Clone)]
pub struct Closure {
    pub folder: String,
    pub files: Vec<File>,
}

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub blob: Blob,
    pub executable: bool,
}

/// Records enough about a published closure to tell later whether it is still intact.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub folder: String,
    pub(super) names: Vec<String>,
    pub(super) content: Digest,
    /// A digest of the files' metadata, taken when their content was known to be right. It is
    /// `None` while the files are too new for their metadata to be trusted.
    pub(super) stamps: Option<Digest>,
}

impl Closure {
    pub(super) fn receipt(&self) -> Receipt {
        let names = self.files.iter().map(|file| file.name.clone()).collect();
        let files = self.files.iter().map(|file| {
            (
                file.name.clone(),
                file.blob.digest(),
                file.executable && sys::HAS_EXECUTE_BIT,
            )
        });
        Receipt {
            folder: self.folder.clone(),
            names,
            content: content(files.collect()),
            stamps: None,
        }
    }
}

impl File {
    pub fn plain(name: String, blob: Blob) -> Self {
        Self {
            name,
            blob,
            executable: false,
        }
    }

    /// Returns whether `folder` has a regular file with this name and content.
    pub(super) fn is_in(&self, folder: &Path) -> bool {
        read_digest(&folder.join(&self.name))
            .is_some_and(|(digest, _)| digest == self.blob.digest())
    }
}

/// Returns one digest that covers the name, content and mode of each file.
fn content(mut files: Vec<(String, Digest, bool)>) -> Digest {
    files.sort();
    Digest::of_value(&files)
}

/// Computes a receipt's `content` from the files `names` in `folder`. Returns `None` unless each is
/// a regular file with no link in its path.
pub(super) fn content_at(folder: &Path, names: &[String]) -> Option<Digest> {
    let mut found = Vec::new();
    for name in names {
        let mut folders = Path::new(name).ancestors().skip(1);
        let is_real =
            |way: &Path| sys::has_folder(folder.join(way).components().as_path()).unwrap_or(false);
        if !folders.all(is_real) {
            return None;
        }
        let (digest, is_executable) = read_digest(&folder.join(name))?;
        found.push((name.clone(), digest, is_executable));
    }
    Some(content(found))
}

/// Returns the digest of a regular file, and whether the file is executable.
pub(super) fn read_digest(path: &Path) -> Option<(Digest, bool)> {
    let (file, metadata) = sys::open_regular(path, OpenOptions::new().read(true)).ok()?;
    let digest = blake3::Hasher::new()
        .update_reader(file)
        .ok()?
        .finalize()
        .into();
    Some((digest, sys::is_executable(&metadata)))
}
