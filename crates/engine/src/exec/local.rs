//! Runs an action on this machine, in a scratch folder that holds only what the action declares.

mod disk;
mod retry;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Context;

use self::disk::DiskMonitor;
use super::user_tool::{self, DiskGuard, UserTool, cleaned_output};
use super::{Action, ForkServers, INPUT, MAX_OUTPUT, Program, STDERR, STDOUT, Slots, TRACE, forks};
use crate::digest::Blob;
use crate::graph::{Cancel, Computed, Fault, Origin, Outcome};
use crate::store::Scratch;
use crate::sys::{self, End, Finished};
use crate::{files, text};

/// Runs actions on this machine on behalf of one node.
pub struct Local<'a> {
    pub scratch: &'a Scratch,
    pub cancel: &'a Cancel,
    pub slots: &'a Slots,
    pub forks: &'a ForkServers,
    /// Counts the processes that have been started.
    pub processes: &'a AtomicUsize,
}

/// The settings that differ between the first attempt to run a user's tool and a retry.
#[derive(Clone, Copy)]
struct Conditions {
    /// The limit on the tool's wall-clock time. It can exceed the action's timeout, to allow for
    /// time that the tool spends waiting for a processor.
    max_wall_time: Duration,
    check_each_write: bool,
}

impl Conditions {
    fn usual(action: &Action) -> Self {
        Self {
            max_wall_time: action.timeout,
            check_each_write: false,
        }
    }
}

struct Attempt {
    result: Result<Computed, Fault>,
    /// If a user's tool timed out, this is how long it ran, not counting its waits for a processor.
    time_used: Option<Duration>,
}

impl Local<'_> {
    pub fn execute(&self, action: &Action) -> Result<Computed, Fault> {
        let _slot = self.slots.take(self.cancel)?;
        self.attempt(action, Conditions::usual(action)).result
    }

    /// Runs the action once. The caller holds a slot.
    fn attempt(&self, action: &Action, conditions: Conditions) -> Attempt {
        let mut time_used = None;
        let result = match &action.program {
            Program::BuiltIn(runner) if sys::CAN_FORK => self.fork(runner, action),
            _ => self.in_fresh_folder(action, conditions, &mut time_used),
        };
        Attempt { result, time_used }
    }

    fn in_fresh_folder(
        &self,
        action: &Action,
        conditions: Conditions,
        time_used: &mut Option<Duration>,
    ) -> Result<Computed, Fault> {
        let folder = self.scratch.fresh_path()?;
        // An installed tool reports a failed write. A user's tool, or a built program that includes
        // the user's code, may ignore the failure.
        let is_users_tool = matches!(action.program, Program::User(_));
        let may_ignore_failed_writes =
            is_users_tool || (action.program.executable().is_some() && !action.outputs.is_empty());
        let disk = if may_ignore_failed_writes {
            Some(DiskMonitor::start(&folder, conditions.check_each_write))
        } else {
            None
        };
        let outcome = match (&action.program, &disk) {
            (Program::User(tool), Some(disk)) => {
                self.run_users_tool(&folder, action, tool, disk, conditions, time_used)
            }
            _ => self.run_trusted(&folder, action, disk.as_ref()),
        };
        let may_be_truncated = disk.is_some_and(|disk| disk.may_have_been_full());
        if let Err(error) = files::remove(&folder) {
            tracing::warn!(%error, "scratch folder left behind");
        }
        let full_disk = || {
            Fault::Broken(format!(
                "the disk that holds `{}` is full",
                folder.display()
            ))
        };
        if may_be_truncated && outcome != Err(Fault::Cancelled) {
            return Err(full_disk());
        }
        let outcome = outcome?;
        // If the tool was replaced while it ran, the key no longer describes it.
        let matches_key = || match &action.program {
            Program::Installed(tool) => tool.is_current(),
            Program::Built { .. } | Program::BuiltIn(_) => true,
            Program::User(tool) => tool.programs.is_current(),
        };
        let pure = (action.is_pure)(&outcome) && matches_key();
        // A full disk is a fault of the machine, and not a result. The messages of a user's tool
        // are not trusted for this, because the disk was monitored instead.
        if !pure && !is_users_tool && reports_full_disk(&outcome.output(STDERR)?.text()) {
            return Err(full_disk());
        }
        Ok(Computed {
            pure,
            outcome,
            origin: Origin::Here,
        })
    }

    fn fork(&self, runner: &Blob, action: &Action) -> Result<Computed, Fault> {
        let stop = &|| self.cancel.is_cancelled();
        let run = forks::ForkRequest {
            runner,
            input: &action.inputs[INPUT],
            timeout: action.timeout,
            stop,
        };
        let answer = self.count_process(action, || self.forks.run(self.scratch, &run))?;
        let (finished, trace) = answer.context("cannot run the built-in runner")?;
        let mut outcome = outcome_of(action, finished, None)?;
        outcome.outputs.insert(TRACE.into(), Blob::new(trace));
        Ok(Computed {
            pure: (action.is_pure)(&outcome),
            outcome,
            origin: Origin::Here,
        })
    }

    /// Calls `run`, which runs one process, and adds that process to the count.
    fn count_process<T>(&self, action: &Action, run: impl FnOnce() -> T) -> Result<T, Fault> {
        self.cancel.check()?;
        let _span = tracing::info_span!("process", stage = action.stage).entered();
        self.processes.fetch_add(1, Ordering::Relaxed);
        Ok(run())
    }

    fn run_users_tool(
        &self,
        scratch: &Path,
        action: &Action,
        tool: &UserTool,
        disk: &DiskMonitor,
        conditions: Conditions,
        time_used: &mut Option<Duration>,
    ) -> Result<Outcome, Fault> {
        // The tool works in a subfolder, because `scratch` also holds the files that are not kept.
        let folder = &scratch.join("work");
        write_inputs(folder, action)?;
        let mut command = tool.command(action, scratch, folder)?;
        command.envs(action.environment.iter().copied());
        tracing::debug!(?command);

        let check_disk = || disk.check();
        let mut sandbox = tool.sandbox(scratch, conditions.max_wall_time);
        if disk.checks_each_write() {
            sandbox.before_disk_change = Some(&check_disk);
        }
        let guard = DiskGuard::new(scratch);
        let stop = || {
            disk.check();
            self.cancel.is_cancelled() || guard.is_exceeded()
        };
        let run = self.count_process(action, || {
            sandbox.run(&mut command, &limits_of(action), &stop)
        })?;
        let run = run.context("the sandbox failed")?;
        *time_used = run.time_used;
        let mut finished = run.finished.map_err(|error| {
            let message = format!("cannot start {}: {error}", action.subject());
            match error.kind() {
                // The machine has run out of processes or memory.
                ErrorKind::WouldBlock | ErrorKind::OutOfMemory => Fault::Broken(message),
                // For example, a script may name an interpreter that is not installed.
                _ => Fault::Crash(message),
            }
        })?;
        user_tool::restore_access(scratch);
        finished.stdout = cleaned_output(&finished.stdout, folder);
        finished.stderr = cleaned_output(&finished.stderr, folder);

        let exceeded_limit = if run.has_too_many_processes {
            Some(user_tool::too_many_processes())
        } else {
            guard.exceeded_limit()
        };
        let mut outcome = outcome_of(action, finished, exceeded_limit)?;
        outcome
            .outputs
            .extend(tool.written(action, scratch, folder)?);
        Ok(outcome)
    }

    /// Runs an installed tool, or an executable that is part of the action, outside the sandbox.
    fn run_trusted(
        &self,
        folder: &Path,
        action: &Action,
        disk: Option<&DiskMonitor>,
    ) -> Result<Outcome, Fault> {
        write_inputs(folder, action)?;
        let mut command = match &action.program {
            Program::Installed(tool) => tool.command(),
            Program::BuiltIn(runner) => without_environment(self.scratch.runner(runner)?),
            Program::Built { executable, .. } => {
                let path = folder.join(format!("program{}", std::env::consts::EXE_SUFFIX));
                files::write_new(&path, executable.bytes())?;
                sys::make_executable(&path)?;
                without_environment(path)
            }
            Program::User(_) => unreachable!("a user's tool runs in the sandbox"),
        };
        command
            .args(&action.arguments)
            .envs(action.environment.iter().copied())
            .current_dir(folder);

        tracing::debug!(?command);
        let stop = || {
            if let Some(disk) = disk {
                disk.check();
            }
            self.cancel.is_cancelled()
        };
        let finished =
            self.count_process(action, || sys::run(&mut command, &limits_of(action), &stop))?;
        let finished = finished
            .with_context(|| format!("cannot run `{}`", command.get_program().display()))?;

        let mut outcome = outcome_of(action, finished, None)?;
        for &name in &action.outputs {
            match files::if_present(fs_err::read(folder.join(name)))? {
                Some(bytes) if action.is_written(&bytes) => {
                    outcome.outputs.insert(name.into(), Blob::new(bytes));
                }
                _ if outcome.status == 0 => {
                    let said = text::last_lines(&outcome.output(STDERR)?.text());
                    return Err(Fault::Crash(format!(
                        "{} exited 0 without writing `{name}`{said}",
                        action.subject()
                    )));
                }
                _ => {}
            }
        }
        Ok(outcome)
    }
}

fn reports_full_disk(stderr: &str) -> bool {
    stderr.contains("No space left on device") || stderr.contains("Disk quota exceeded")
}

fn without_environment(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    command
}

fn write_inputs(folder: &Path, action: &Action) -> std::io::Result<()> {
    fs_err::create_dir_all(folder)?;
    for (name, blob) in action.inputs.iter().chain(&action.hints) {
        files::write_new(&folder.join(name), blob.bytes())?;
    }
    Ok(())
}

fn limits_of(action: &Action) -> sys::Limits {
    sys::Limits {
        waits_for_start_byte: action.waits_for_start_byte,
        max_output: MAX_OUTPUT,
        timeout: action.timeout,
    }
}

/// Returns the exit status and the two streams if the process exited by itself, and a fault
/// otherwise. `exceeded_limit` says which limit of the sandbox a user's tool exceeded, if any.
fn outcome_of(
    action: &Action,
    finished: Finished,
    exceeded_limit: Option<String>,
) -> Result<Outcome, Fault> {
    let stdout = Blob::new(finished.stdout);
    let stderr = Blob::new(finished.stderr);
    // Many users' tools print their errors on standard output.
    let is_users_tool = matches!(action.program, Program::User(_));
    let said = if is_users_tool && stderr.text().trim().is_empty() {
        &stdout
    } else {
        &stderr
    };
    let last_lines = || text::last_lines(&said.text());
    let crash = |how: String| Fault::Crash(format!("{} {how}{}", action.subject(), last_lines()));
    if let Some(exceeded_limit) = exceeded_limit {
        return Err(crash(exceeded_limit));
    }
    match finished.end {
        End::Exited(status) => Ok(Outcome::new(status, [(STDOUT, stdout), (STDERR, stderr)])),
        End::Signalled(signal) => Err(crash(format!("was killed by {signal}"))),
        End::Flooded => Err(crash(format!(
            "wrote more than the limit of {} MiB of output",
            MAX_OUTPUT >> 20
        ))),
        End::Stopped => Err(Fault::Cancelled),
        End::TimedOut => Err(Fault::Timeout {
            what: action.subject(),
            limit: action.timeout,
            said: last_lines(),
        }),
    }
}
