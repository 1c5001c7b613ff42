//! Everything that depends on the operating system. The rest of the crate is portable.
//!
//! The modules `unix` and `windows` provide the same items, which are documented in `unix`.

mod lock;
mod memory;
mod names;
mod os_folders;
mod regular;
mod sandbox;
mod stamp;
mod stopwatch;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::process::{Command, Stdio};
use std::time::Duration;

pub use lock::Lock;
pub use names::{allowed_name, listed_name};
pub use os_folders::OS_FOLDERS;
pub use regular::{has_folder, open_regular};
pub use sandbox::Sandbox;
pub use stamp::Stamp;
pub use stopwatch::Stopwatch;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Whether a permission bit, rather than the file's name, makes a file executable.
pub const HAS_EXECUTE_BIT: bool = cfg!(unix);

/// Whether the system has `fork`.
pub const CAN_FORK: bool = cfg!(unix);

/// How long a cancellation or a timeout can go unnoticed.
pub const TICK: Duration = Duration::from_millis(5);

/// Applies process-wide settings. Call this before any thread is started.
pub fn prepare_process() {
    memory::return_large_blocks();
    prepare();
}

/// Runs `command` until it exits, exceeds one of its limits, or `stop` returns true. No process
/// that it started is left running. This function, [`run_into`] and [`Sandbox::run`] are the only
/// ways in which hackbuild starts a process.
pub fn run(
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> std::io::Result<Finished> {
    run_into(command.stdin(Stdio::null()), Stdio::piped(), limits, stop)
}

/// The start and the end of a suspension by Ctrl-Z.
#[derive(Clone, Copy)]
pub enum Suspension {
    Begins,
    Ended,
}

/// The limits on a child process.
pub struct Limits {
    /// Whether the program waits for a byte on its standard input before it does anything.
    pub waits_for_start_byte: bool,
    /// The limit on standard output and standard error together, in bytes.
    pub max_output: usize,
    /// This is measured by a [`Stopwatch`], so time spent suspended does not count.
    pub timeout: Duration,
}

/// A child process that has ended, with its output.
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub enum End {
    Exited(i32),
    /// The process was killed by a signal or an exception, which this text describes.
    Signalled(String),
    /// The process was killed because it printed too much.
    Flooded,
    /// The process was killed because it ran for too long.
    TimedOut,
    /// The process was killed because the caller asked for that.
    Stopped,
}
