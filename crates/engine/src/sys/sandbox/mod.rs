//! Runs a program that is not trusted, so that it can affect nothing outside one folder.
//!
//! Only Linux on x86-64 and AArch64 has a sandbox. Elsewhere the program runs like any other child
//! process.

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "absent.rs"]
mod system;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod system;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Finished, Limits};

/// What a program may touch besides the operating system's own folders, and how much it may use.
pub struct Sandbox<'a> {
    pub writable: &'a Path,
    pub readable: Vec<PathBuf>,
    /// These folders stay closed even if they are inside a readable folder.
    pub hidden: &'a [PathBuf],
    /// The limit on the memory of each process, in bytes.
    pub max_memory: u64,
    pub max_file_bytes: u64,
    /// The limit on the processes that exist at one time.
    pub max_processes: usize,
    /// The limit on the threads of all those processes together.
    pub max_threads: usize,
    /// A program that had to wait for a processor may run past its timeout to make up for the wait,
    /// but not past this much time in total.
    pub max_wall_time: Duration,
    /// Called before each system call that can take or release disk space. This slows the program's
    /// writes down.
    pub before_disk_change: Option<&'a (dyn Fn() + Sync)>,
}

/// The result of a run in the sandbox.
pub struct SandboxRun {
    /// An error here means that the program could not be started.
    pub finished: io::Result<Finished>,
    /// Whether the program tried to pass the limit on processes or threads.
    pub has_too_many_processes: bool,
    /// After a timeout, how long the program ran, not counting the time for which other work kept
    /// it from a processor. `None` if the system does not say.
    pub time_used: Option<Duration>,
}

impl Sandbox<'_> {
    /// Whether this system provides every protection that `docs/sandbox.md` describes.
    pub fn is_available() -> bool {
        system::is_available()
    }

    /// Returns one line that tells the user which protections this system provides.
    pub fn describe() -> String {
        system::describe()
    }

    /// Like [`run`](super::run), with as much confinement as the system provides. An error means
    /// that the sandbox itself failed, which says nothing about the program.
    pub fn run(
        &self,
        command: &mut Command,
        limits: &Limits,
        stop: &dyn Fn() -> bool,
    ) -> io::Result<SandboxRun> {
        system::run(self, command, limits, stop)
    }
}
