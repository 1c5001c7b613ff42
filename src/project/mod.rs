//! The user's files: the project root, `hackbuild.toml`, the model, and which tests there are.

mod config;
mod discover;
mod includes;
mod model;
mod script_files;
mod snapshot;
mod source;
mod target;

use std::path::{Path, PathBuf};

pub use config::{CONFIG_FILE, Config};
pub use includes::{SailFiles, beside};
pub use model::{Model, bundled_model_files};
pub use script_files::{Runnable, ScriptFiles};
pub use snapshot::{Selection, Snapshot};
pub use source::Source;
pub use target::{Inputs, Kind, Target, Test};

use crate::files::relative;

/// Wrong usage or configuration, as opposed to a failure of hackbuild.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

pub struct Project {
    pub root: PathBuf,
    /// Where hackbuild was started. Paths on the command line are relative to it.
    pub here: PathBuf,
    pub config: Config,
}

impl Project {
    /// The project around `here`, which must be canonical.
    pub fn find(here: &Path) -> Result<Self, Usage> {
        let root = root_of(here);
        Ok(Self { root: root.into(), here: here.into(), config: Config::read(root)? })
    }

    /// `path` as reports and images give it.
    pub fn shown(&self, path: &Path) -> String {
        relative(&self.root, path)
    }
}

/// The nearest folder upward that has a `hackbuild.toml`, else `here`.
pub fn root_of(here: &Path) -> &Path {
    here.ancestors().find(|folder| folder.join(CONFIG_FILE).is_file()).unwrap_or(here)
}
