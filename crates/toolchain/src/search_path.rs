//! `PATH`: the user's, to find the tools, and the narrow one that each tool is given.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};

/// The folders of a `PATH`, all absolute.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct SearchPath(pub Vec<PathBuf>);

impl SearchPath {
    /// Leaves out a relative folder whose absolute path cannot stand in a `PATH`.
    pub fn parse(text: &OsStr) -> Self {
        let folders = env::split_paths(text).filter_map(|folder| absolute(folder).ok());
        Self(
            folders
                .filter(|folder| env::join_paths([folder]).is_ok())
                .collect(),
        )
    }

    /// The program that a shell would start for `name`. Symbolic links are kept, since programs look at their name.
    pub fn find(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        // An empty list would mean the current folder.
        let folders = env::join_paths(&self.0)
            .ok()
            .filter(|folders| !folders.is_empty());
        let found = which::which_in(name.as_ref(), folders, ".").ok()?;
        absolute(found).ok()
    }

    /// Only the folders in which `programs` were found. Their order is kept, so each name finds the same program.
    pub fn narrowed_to(&self, programs: &[PathBuf]) -> Self {
        let is_used = |folder: &&PathBuf| {
            programs
                .iter()
                .any(|program| program.parent() == Some(folder))
        };
        Self::with_system(self.0.iter().filter(is_used).cloned())
    }

    /// `folders`, then the system's own, each once.
    pub fn with_system(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut unique = Vec::new();
        for folder in folders
            .into_iter()
            .chain(hackbuild_engine::sys::system_folders())
        {
            if !unique.contains(&folder) {
                unique.push(folder);
            }
        }
        Self(unique)
    }

    /// The whole environment of a tool that searches these folders.
    pub fn environment(&self) -> Result<Vec<(OsString, OsString)>> {
        let path = env::join_paths(&self.0)
            .with_context(|| format!("cannot make a PATH of {:?}", self.0))?;
        Ok(vec![("PATH".into(), path), ("LC_ALL".into(), "C".into())])
    }
}
