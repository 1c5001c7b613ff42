//! Everything that depends on the operating system. The rest of the crate is portable.

#[cfg(not(unix))]
mod elsewhere;
mod lock;
mod memory;
mod regular;
mod stamp;
mod stopwatch;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub use elsewhere::*;
pub use lock::Lock;
pub use regular::{has_folder, open_regular};
pub use stamp::Stamp;
pub use stopwatch::Stopwatch;
#[cfg(unix)]
pub use unix::*;

/// Sets what holds for the whole process. To be called first, before any thread is started.
pub fn prepare_process() {
    memory::return_large_blocks();
    handle_ctrl_z();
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
    pub timeout: std::time::Duration,
}

/// A child process that is gone, and what it wrote.
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[cfg_attr(not(unix), expect(dead_code))]
pub enum End {
    Exited(i32),
    /// The signal, in words.
    Signalled(String),
    /// Killed for writing too much.
    Flooded,
    /// Killed for running too long.
    TimedOut,
    /// Killed because the caller said so.
    Stopped,
}
