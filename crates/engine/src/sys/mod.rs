//! Everything that depends on the operating system. The rest of the crate is portable.
//!
//! `unix` and `windows` offer the same items, which are described in the first.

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

/// Whether a file is marked as executable, rather than known as one by its name.
pub const HAS_EXECUTE_BIT: bool = cfg!(unix);

/// Whether a process can make a copy of itself.
pub const CAN_FORK: bool = cfg!(unix);

/// How long a cancellation or a timeout can go unnoticed.
pub const TICK: Duration = Duration::from_millis(5);

/// Sets what holds for the whole process. To be called first, before any thread is started.
pub fn prepare_process() {
    memory::return_large_blocks();
    prepare();
}

/// Runs `command` until it ends, passes one of its limits, or `stop` says so. Nothing that it started is left running.
/// This, with [`run_into`], is the only way in which hackbuild starts a process.
pub fn run(
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> std::io::Result<Finished> {
    run_into(command.stdin(Stdio::null()), Stdio::piped(), limits, stop)
}

/// The two ends of a suspension by Ctrl-Z.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), expect(dead_code))]
pub enum Suspension {
    Begins,
    Ended,
}

/// What a child process is held to.
pub struct Limits {
    /// Whether the program does nothing until a byte comes on its standard input.
    pub awaits_go: bool,
    /// In bytes, for standard output and error together.
    pub most_output: usize,
    /// By a [`Stopwatch`].
    pub timeout: Duration,
}

/// A child process that is gone, and what it wrote.
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub enum End {
    Exited(i32),
    /// The signal or the exception, in words.
    Signalled(String),
    /// Killed for writing too much.
    Flooded,
    /// Killed for running too long.
    TimedOut,
    /// Killed because the caller said so.
    Stopped,
}
