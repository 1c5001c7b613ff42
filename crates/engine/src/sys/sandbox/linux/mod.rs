//! The sandbox on Linux. It has three parts, none of which needs a privilege or a user namespace:
//!
//! - Landlock decides which files the tool can open, create and remove (`file_rules`).
//! - A seccomp filter allows a list of harmless system calls and refuses the rest (`policy`).
//! - The filter cannot see paths or count processes, so it passes some calls to a thread of
//!   hackbuild (`supervisor`). That thread also makes closed files look absent (`lookups`).
//!
//! The filter also keeps every descendant of the tool in the tool's process group. That group is
//! killed when the run ends, and by the kernel if hackbuild dies.

mod bpf;
mod calls;
mod entry;
mod file_rules;
mod lookups;
mod metadata;
mod notification;
mod policy;
mod proc_files;
mod processes;
mod supervisor;
mod support;
mod visibility;

use std::cell::Cell;
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use self::entry::Entry;
use self::supervisor::Supervisor;
use self::support::Support;
use super::{Sandbox, SandboxRun};
use crate::sys::unix::run_confined;
use crate::sys::{End, Limits, Stopwatch};

/// The least time between two measurements of a tool that is running past its timeout.
const MIN_EXTENSION: Duration = Duration::from_millis(50);

pub fn is_available() -> bool {
    Support::get().is_complete()
}

pub fn describe() -> String {
    Support::get().describe()
}

pub fn run(
    sandbox: &Sandbox,
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> io::Result<SandboxRun> {
    let span = tracing::debug_span!("sandbox").entered();
    let support = Support::get();
    if !support.is_complete() {
        let entry = Entry::new(sandbox, support, None)?;
        drop(span);
        let finished = run_confined(command, limits, stop, move || entry.enter());
        return Ok(SandboxRun {
            finished,
            has_too_many_processes: false,
            time_used: None,
        });
    }
    let (channel, childs_channel) = UnixStream::pair()?;
    let entry = Entry::new(sandbox, support, Some(childs_channel))?;
    let supervisor = Supervisor::new(sandbox)?;
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().spawn_scoped(scope, || supervisor.serve(&channel))?;
        let hang_up = HangUp(&channel);
        drop(span);
        let run = run_supervised(sandbox, &supervisor, entry, command, limits, stop);
        drop(hang_up);
        thread.join().expect("the supervisor does not panic")?;
        Ok(run)
    })
}

fn run_supervised(
    sandbox: &Sandbox,
    supervisor: &Supervisor,
    entry: Entry,
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> SandboxRun {
    let stopwatch = Stopwatch::start();
    let deadline = Cell::new(limits.timeout);
    let time_used = Cell::new(None);
    let has_timed_out = Cell::new(false);
    let should_stop = || {
        if stop() || supervisor.has_too_many_processes() {
            return true;
        }
        let elapsed = stopwatch.elapsed();
        if elapsed > deadline.get() {
            time_used.set(
                supervisor
                    .group()
                    .and_then(|group| processes::time_used(group, elapsed)),
            );
            match time_used.get() {
                Some(used) if used < limits.timeout && elapsed < sandbox.max_wall_time => {
                    deadline.set(elapsed + (limits.timeout - used).max(MIN_EXTENSION));
                }
                _ => has_timed_out.set(true),
            }
        }
        has_timed_out.get()
    };
    let untimed = Limits {
        timeout: Duration::MAX,
        ..*limits
    };
    let mut finished = run_confined(command, &untimed, &should_stop, move || entry.enter());
    if let Ok(finished) = &mut finished
        && has_timed_out.get()
    {
        finished.end = End::TimedOut;
    }
    SandboxRun {
        finished,
        has_too_many_processes: supervisor.has_too_many_processes(),
        time_used: time_used.get(),
    }
}

/// Ends the supervisor's thread when dropped, also during a panic.
struct HangUp<'a>(&'a UnixStream);

impl Drop for HangUp<'_> {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// Turns the result of a raw system call into an `io::Result`. It does not allocate.
fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
