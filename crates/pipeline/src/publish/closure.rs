//! What is published, and how it is known again.

use std::fs::OpenOptions;
use std::path::Path;

use serde::{Deserialize, Serialize};

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::sys;

/// The folders under `.build/<profile>`: for `programs/*.asm`, for other files, and for scripts' output.
pub const NAMESPACES: [&str; 3] = ["asm", "file", "script"];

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

/// Enough to tell later whether a published closure is still whole.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub folder: String,
    pub(super) names: Vec<String>,
    pub(super) content: Digest,
    /// Stands for the files' metadata at a time when their content was right, once that metadata can be trusted.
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

    /// Whether `folder` has a regular file of this name with these bytes.
    pub(super) fn is_in(&self, folder: &Path) -> bool {
        read_digest(&folder.join(&self.name))
            .is_some_and(|(digest, _)| digest == self.blob.digest())
    }
}

/// One digest for the name, content and mode of each file.
fn content(mut files: Vec<(String, Digest, bool)>) -> Digest {
    files.sort();
    Digest::of_value(&files)
}

/// What the `content` of a receipt for `names` in `folder` would be. `None` unless each is a regular file, with no link
/// on the way to it.
pub(super) fn content_at(folder: &Path, names: &[String]) -> Option<Digest> {
    let mut found = Vec::new();
    for name in names {
        let mut folders = Path::new(name).ancestors().skip(1);
        folders
            .all(|way| sys::has_folder(folder.join(way).components().as_path()).unwrap_or(false))
            .then_some(())?;
        let (digest, is_executable) = read_digest(&folder.join(name))?;
        found.push((name.clone(), digest, is_executable));
    }
    Some(content(found))
}

/// The digest of a regular file, and whether it is executable.
pub(super) fn read_digest(path: &Path) -> Option<(Digest, bool)> {
    let (file, metadata) = sys::open_regular(path, OpenOptions::new().read(true)).ok()?;
    let digest = blake3::Hasher::new()
        .update_reader(file)
        .ok()?
        .finalize()
        .into();
    Some((digest, sys::is_executable(&metadata)))
}
