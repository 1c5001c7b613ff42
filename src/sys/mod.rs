//! Everything that depends on the operating system. The rest of the crate is portable.

#[cfg(not(unix))]
mod elsewhere;
mod lock;
mod memory;
mod stamp;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub use elsewhere::*;
pub use lock::Lock;
pub use memory::return_large_blocks;
pub use stamp::Stamp;
#[cfg(unix)]
pub use unix::*;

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
    /// Killed because the caller said so.
    Stopped,
}
