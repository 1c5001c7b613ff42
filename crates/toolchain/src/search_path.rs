//! Search paths. The user's `PATH` is used to find the tools, and each tool is then given a
//! narrower `PATH`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};

/// The folders of a `PATH`. Every folder is absolute.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct SearchPath(pub Vec<PathBuf>);

impl SearchPath {
    /// Parses the value of `PATH`. A relative folder is made absolute, and is left out if the
    /// absolute path contains a character that a `PATH` cannot hold.
    pub fn parse(text: &OsStr) -> Self {
        let folders = env::split_paths(text).filter_map(|folder| absolute(folder).ok());
        Self(
            folders
                .filter(|folder| env::join_paths([folder]).is_ok())
                .collect(),
        )
    }

    /// Returns the program that a shell would start for `name`. Symbolic links are not resolved,
    /// because programs look at the name by which they were started.
    pub fn find(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        // An empty list would mean the current folder.
        let folders = env::join_paths(&self.0)
            .ok()
            .filter(|folders| !folders.is_empty());
        let found = which::which_in(name.as_ref(), folders, ".").ok()?;
        absolute(found).ok()
    }

    /// Returns a path with only the folders in which `programs` were found, followed by the
    /// system's folders. The order is kept, so each name still finds the same program.
    pub fn narrowed_to(&self, programs: &[PathBuf]) -> Self {
        let is_used = |folder: &&PathBuf| {
            programs
                .iter()
                .any(|program| program.parent() == Some(folder))
        };
        Self::with_system(self.0.iter().filter(is_used).cloned())
    }

    /// Returns `folders` followed by the system's folders, without duplicates.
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

    /// Returns the whole environment for a tool that searches these folders.
    pub fn environment(&self) -> Result<Vec<(OsString, OsString)>> {
        let path = env::join_paths(&self.0)
            .with_context(|| format!("cannot make a PATH of {:?}", self.0))?;
        Ok(vec![("PATH".into(), path), ("LC_ALL".into(), "C".into())])
    }
}
