//! What the engine needs to know about the programs that are installed on this machine.
//!
//! The engine's user finds and identifies these programs, and passes them down through the two
//! traits in this file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::remote::{Checksums, SetupError, WorkerSetup, WorkerTask};
use crate::digest::Digest;
use crate::graph::Description;

/// A trusted program, such as a compiler. A tool runs outside the sandbox.
pub trait Tool: Send + Sync {
    /// Returns the tool's name for messages, such as "the linker".
    fn name(&self) -> &'static str;

    /// Adds the tool's identity to the description of an action. The identity must cover every
    /// file that the tool can read, and must not depend on where the tool is installed.
    fn describe(&self, description: Description) -> Description;

    /// Returns a command that starts the tool, with its fixed arguments and its whole environment.
    fn command(&self) -> Command;

    /// Returns whether the installed files are still those that [`Self::describe`] identifies. The
    /// outcome of a tool that was replaced while it ran is not cached.
    fn is_current(&self) -> bool;

    /// Returns what a remote worker needs in order to do `task`.
    fn worker_setup(
        &self,
        task: WorkerTask,
        checksums: &Checksums,
    ) -> Result<WorkerSetup, SetupError>;
}

/// The installed programs that a user's tool may start, such as its interpreter.
pub trait InstalledPrograms: Send + Sync {
    /// Returns the path of the program with this name, or `None` if it is not installed.
    fn path_of(&self, name: &str) -> Option<&Path>;

    /// Returns the value of `PATH` for the user's tool.
    fn search_path(&self) -> anyhow::Result<OsString>;

    /// Returns the variables, such as `HOME`, through which the tool finds its dependencies.
    fn location_variables(&self) -> Vec<(&'static str, PathBuf)>;

    /// Returns the files and folders that the sandbox lets the tool read, besides the operating
    /// system's own folders.
    fn readable_paths(&self) -> Vec<PathBuf>;

    /// Returns the folders that the tool must not see, even inside a readable folder.
    fn hidden_paths(&self) -> &[PathBuf];

    /// Returns digests that cover everything readable, each with a name for `explain`.
    fn identities(&self) -> Vec<(String, Digest)>;

    /// Returns whether the installed programs are still those that [`Self::identities`] identifies.
    fn is_current(&self) -> bool;
}
