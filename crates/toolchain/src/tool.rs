//! A program as a build sees it: how to start it, and the content that it stands for.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use hackbuild_engine::digest::{Blob, Digest};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub program: PathBuf,
    /// Arguments that go before all others.
    pub args: Vec<OsString>,
    /// The child's whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// For people; no part of the identity.
    pub version: String,
    /// Covers the role and content of each file, and the user's arguments. Equal for equal tools in any folder.
    pub identity: Digest,
    /// Sorted by role.
    pub files: Vec<ToolFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolFile {
    /// Unique within the tool and independent of where it is installed, such as `cc1` or `lib/prelude.sail`.
    pub role: String,
    pub path: PathBuf,
    pub digest: Digest,
}

impl ToolFile {
    /// The content that was identified.
    pub(super) fn read(&self) -> anyhow::Result<Blob> {
        let blob = Blob::new(fs_err::read(&self.path)?);
        anyhow::ensure!(
            blob.digest() == self.digest,
            "{} changed while hackbuild was running",
            self.path.display()
        );
        Ok(blob)
    }
}

impl Tool {
    pub fn file(&self, role: &str) -> Option<&ToolFile> {
        self.files.iter().find(|file| file.role == role)
    }
}

pub(super) fn identity<'a>(
    files: impl IntoIterator<Item = &'a ToolFile>,
    options: &[OsString],
) -> Digest {
    let files: Vec<_> = files
        .into_iter()
        .map(|file| (&file.role, file.digest))
        .collect();
    let options: Vec<_> = options
        .iter()
        .map(|option| option.as_encoded_bytes())
        .collect();
    Digest::of_value(&(files, options))
}
