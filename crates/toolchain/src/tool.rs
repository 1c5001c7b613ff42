//! A program as a build sees it: how to start the program, and the files that it consists of.

use std::ffi::OsString;
use std::path::PathBuf;

use hackbuild_engine::digest::{Blob, Digest};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub program: PathBuf,
    /// The arguments that go before all other arguments.
    pub args: Vec<OsString>,
    /// The whole environment of the child process.
    pub env: Vec<(OsString, OsString)>,
    /// The version, which is only shown to people and is not part of the identity.
    pub version: String,
    /// A digest of the role and the content of each file, and of the user's arguments. Identical
    /// tools have the same identity wherever they are installed.
    pub identity: Digest,
    /// The tool's files, sorted by role.
    pub files: Vec<ToolFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolFile {
    /// A name for the file, such as `cc1` or `lib/prelude.sail`. The role is unique within the
    /// tool, and does not depend on where the tool is installed.
    pub role: String,
    pub path: PathBuf,
    pub digest: Digest,
}

impl ToolFile {
    /// Reads the file. Fails if the content has changed since the tool was identified.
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
