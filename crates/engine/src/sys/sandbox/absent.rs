//! Stands in for the sandbox on systems that have none.

use std::io;
use std::process::Command;

use super::{Sandbox, SandboxRun};
use crate::sys::{self, Limits};

pub fn is_available() -> bool {
    false
}

pub fn describe() -> String {
    "none on this system: a frontend can read and write whatever you can".into()
}

pub fn run(
    _: &Sandbox,
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> io::Result<SandboxRun> {
    Ok(SandboxRun {
        finished: sys::run(command, limits, stop),
        has_too_many_processes: false,
        time_used: None,
    })
}
