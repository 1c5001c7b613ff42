//! Runs external programs.
//!
//! An [`Action`] describes one process as plain data. [`Local`] runs an action on this machine, and
//! [`remote::Remote`] looks its result up on a server or has a worker run it.

mod action;
mod build_cache;
mod forks;
mod interactive;
mod local;
pub mod remote;
mod slots;
mod tool;
mod user_tool;

pub use action::{Action, Program};
pub use forks::ForkServers;
pub use interactive::InteractiveProcess;
pub use local::Local;
pub use slots::Slots;
pub use tool::{InstalledPrograms, Tool};
pub use user_tool::{MISNAMED, OutputFilter, UserTool, WRITTEN};

use crate::graph::{Computed, Fault};

/// The name of the output that holds an action's standard output.
pub const STDOUT: &str = "stdout";
/// The name of the output that holds an action's standard error.
pub const STDERR: &str = "stderr";

/// The file from which a [`Program::BuiltIn`] or an [`InteractiveProcess`] reads its input.
pub const INPUT: &str = "input";
/// The file to which a [`Program::BuiltIn`] writes its binary output.
pub const TRACE: &str = "trace";

/// The limit on the standard output and standard error of one process together, in bytes. The
/// largest legitimate output is under 1 MiB.
pub const MAX_OUTPUT: usize = 4 << 20;

/// Computes an action's result when a cache or a worker has not supplied it.
pub type Fallback<'a> = &'a dyn Fn() -> Result<Computed, Fault>;
