//! Runs an action on this machine, in a scratch folder that holds only what the action declares.

mod disk;
mod retry;

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Context;

use self::disk::DiskMonitor;
use super::frontend::{self, DiskGuard, UserTool, without_folder};
use super::{
    Action, ForkServers, INPUT, MOST_OUTPUT, Program, STDERR, STDOUT, Slots, TRACE, forks,
};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::files;
use hackbuild_engine::graph::{Cancel, Computed, Fault, Origin, Outcome};
use hackbuild_engine::store::Scratch;
use hackbuild_engine::sys::{self, End, Finished};
use hackbuild_engine::text;
use hackbuild_toolchain::{Tool, Toolchain};

pub struct Local<'a> {
    pub scratch: &'a Scratch,
    pub cancel: &'a Cancel,
    pub slots: &'a Slots,
    pub forks: &'a ForkServers,
    pub processes: &'a AtomicUsize,
}

/// What differs between the first attempt to run a user's tool and a retry.
#[derive(Clone, Copy)]
struct Conditions {
    /// How long the tool may run in total, if other work keeps it from a processor for part of that time.
    longest_run: Duration,
    suspects_disk: bool,
}

impl Conditions {
    fn usual(action: &Action) -> Self {
        Self {
            longest_run: action.timeout,
            suspects_disk: false,
        }
    }
}

struct Attempt {
    result: Result<Computed, Fault>,
    /// After a user's tool has timed out, how long it ran, not counting its waits for a processor.
    time_used: Option<Duration>,
}

impl Local<'_> {
    pub fn execute(&self, action: &Action, tools: Option<&Toolchain>) -> Result<Computed, Fault> {
        let _slot = self.slots.take(self.cancel)?;
        self.attempt(action, tools, Conditions::usual(action))
            .result
    }

    /// Runs the action once. The caller holds a slot.
    fn attempt(
        &self,
        action: &Action,
        tools: Option<&Toolchain>,
        conditions: Conditions,
    ) -> Attempt {
        let mut time_used = None;
        let result = match &action.program {
            Program::BuiltIn(runner) if sys::CAN_FORK => self.fork(runner, action),
            _ => self.in_fresh_folder(action, tools, conditions, &mut time_used),
        };
        Attempt { result, time_used }
    }

    fn in_fresh_folder(
        &self,
        action: &Action,
        tools: Option<&Toolchain>,
        conditions: Conditions,
        time_used: &mut Option<Duration>,
    ) -> Result<Computed, Fault> {
        let folder = self.scratch.fresh_path()?;
        // Sail and the C compiler report a failed write. A user's tool, or C in a user's model, may ignore it.
        let is_users_tool = matches!(action.program, Program::User(_));
        let may_ignore_failed_writes =
            is_users_tool || (action.executable().is_some() && !action.outputs.is_empty());
        let disk =
            may_ignore_failed_writes.then(|| DiskMonitor::start(&folder, conditions.suspects_disk));
        let outcome = match (&action.program, &disk) {
            (Program::User(tool), Some(disk)) => {
                self.run_users_tool(&folder, action, tool, disk, conditions, time_used)
            }
            _ => self.run_trusted(&folder, action, tools, disk.as_ref()),
        };
        let may_be_cut_short = disk.is_some_and(|disk| disk.may_have_been_full());
        if let Err(error) = files::remove(&folder) {
            tracing::warn!(%error, "scratch folder left behind");
        }
        let full_disk = || {
            Fault::Broken(format!(
                "the disk that holds `{}` is full",
                folder.display()
            ))
        };
        if may_be_cut_short && outcome != Err(Fault::Cancelled) {
            return Err(full_disk());
        }
        let outcome = outcome?;
        // A tool that was replaced meanwhile is not the one that the key names.
        let is_as_keyed = || match &action.program {
            Program::Sail | Program::Solver | Program::Cc => {
                tools.is_some_and(Toolchain::is_current)
            }
            Program::Built(_) | Program::BuiltIn(_) => true,
            Program::User(tool) => tool.programs.is_current(),
        };
        let pure = (action.is_pure)(&outcome) && is_as_keyed();
        // A full disk is not the test's fault. A user's tool is not believed, since the disk was monitored instead.
        let said = outcome.output(STDERR)?.text();
        if !pure
            && !is_users_tool
            && ["No space left on device", "Disk quota exceeded"]
                .iter()
                .any(|words| said.contains(words))
        {
            return Err(full_disk());
        }
        drop(said);
        Ok(Computed {
            pure,
            outcome,
            origin: Origin::Here,
        })
    }

    fn fork(&self, runner: &Blob, action: &Action) -> Result<Computed, Fault> {
        let stop = &|| self.cancel.is_cancelled();
        let run = forks::Run {
            runner,
            input: &action.inputs[INPUT],
            timeout: action.timeout,
            stop,
        };
        let answer = self.counted(action, || self.forks.run(self.scratch, &run))?;
        let (finished, trace) = answer.context("cannot run the built-in runner")?;
        let mut outcome = outcome_of(action, finished, None)?;
        outcome.outputs.insert(TRACE.into(), Blob::new(trace));
        Ok(Computed {
            pure: (action.is_pure)(&outcome),
            outcome,
            origin: Origin::Here,
        })
    }

    /// Runs and counts one process.
    fn counted<T>(&self, action: &Action, run: impl FnOnce() -> T) -> Result<T, Fault> {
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
        // The tool gets a second folder beside this one, for what is not to be kept.
        let folder = &scratch.join("work");
        write_inputs(folder, action)?;
        let mut command = tool.command(action, scratch, folder)?;
        command
            .envs(action.environment.iter().copied())
            .current_dir(folder);
        tracing::debug!(?command);

        let look_at_disk = || disk.look();
        let mut sandbox = tool.sandbox(scratch, conditions.longest_run);
        if disk.checks_each_write() {
            sandbox.before_disk_change = Some(&look_at_disk);
        }
        let guard = DiskGuard::new(scratch);
        let stop = || {
            disk.look();
            self.cancel.is_cancelled() || guard.is_over()
        };
        let run = self.counted(action, || {
            sandbox.run(&mut command, &limits_of(action), &stop)
        })?;
        let run = run.context("the sandbox failed")?;
        *time_used = run.time_used;
        let mut finished = run.finished.map_err(|error| {
            let message = format!("cannot start {}: {error}", action.subject());
            match error.kind() {
                // The machine has run out of processes or memory.
                ErrorKind::WouldBlock | ErrorKind::OutOfMemory => Fault::Broken(message),
                // A script may name an interpreter that is not there.
                _ => Fault::Crash(message),
            }
        })?;
        frontend::restore_access(scratch);
        finished.stdout = without_folder(&finished.stdout, folder);
        finished.stderr = without_folder(&finished.stderr, folder);

        let excess = if run.has_too_many_processes {
            Some(frontend::too_many_processes())
        } else {
            guard.complaint()
        };
        let mut outcome = outcome_of(action, finished, excess)?;
        outcome.outputs.extend(tool.written(action, folder)?);
        Ok(outcome)
    }

    /// Runs a program of the toolchain, or a program that the toolchain built.
    fn run_trusted(
        &self,
        folder: &Path,
        action: &Action,
        tools: Option<&Toolchain>,
        disk: Option<&DiskMonitor>,
    ) -> Result<Outcome, Fault> {
        write_inputs(folder, action)?;
        let tools = || tools.expect("the program needs tools");
        let mut command = match &action.program {
            Program::Sail => tool_command(&tools().sail.tool, action),
            Program::Solver => tool_command(&tools().sail.solver(), action),
            Program::Cc => tool_command(&tools().cc.tool, action),
            Program::Built(executable) | Program::BuiltIn(executable) => {
                let path = folder.join(format!("program{}", std::env::consts::EXE_SUFFIX));
                files::write_new(&path, executable.bytes())?;
                sys::make_executable(&path)?;
                let mut command = Command::new(path);
                command.args(&action.arguments).env_clear();
                command
            }
            Program::User(_) => unreachable!("a user's tool runs in the sandbox"),
        };
        command
            .envs(action.environment.iter().copied())
            .current_dir(folder);

        tracing::debug!(?command);
        let stop = || {
            if let Some(disk) = disk {
                disk.look();
            }
            self.cancel.is_cancelled()
        };
        let finished =
            self.counted(action, || sys::run(&mut command, &limits_of(action), &stop))?;
        let finished = finished
            .with_context(|| format!("cannot run `{}`", command.get_program().display()))?;

        let mut outcome = outcome_of(action, finished, None)?;
        for &name in &action.outputs {
            match files::if_present(fs_err::read(folder.join(name)))?
                .filter(|bytes| action.is_written(bytes))
            {
                Some(bytes) => drop(outcome.outputs.insert(name.into(), Blob::new(bytes))),
                None if outcome.status == 0 => {
                    let said = text::last_lines(&outcome.output(STDERR)?.text());
                    return Err(Fault::Crash(format!(
                        "{} exited 0 without writing `{name}`{said}",
                        action.subject()
                    )));
                }
                None => {}
            }
        }
        Ok(outcome)
    }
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
        awaits_go: action.awaits_go,
        most_output: MOST_OUTPUT,
        timeout: action.timeout,
    }
}

/// The status and the two streams, if the process came to its own end. `excess` says which limit of the sandbox a user's
/// tool has passed, if any.
fn outcome_of(
    action: &Action,
    finished: Finished,
    excess: Option<String>,
) -> Result<Outcome, Fault> {
    let (stdout, stderr) = (Blob::new(finished.stdout), Blob::new(finished.stderr));
    // Many of the users' tools complain on standard output.
    let is_users_tool = matches!(action.program, Program::User(_));
    let said = if is_users_tool && stderr.text().trim().is_empty() {
        &stdout
    } else {
        &stderr
    };
    let words = || text::last_lines(&said.text());
    let crash = |how: String| Fault::Crash(format!("{} {how}{}", action.subject(), words()));
    if let Some(excess) = excess {
        return Err(crash(excess));
    }
    match finished.end {
        End::Exited(status) => Ok(Outcome::new(status, [(STDOUT, stdout), (STDERR, stderr)])),
        End::Signalled(signal) => Err(crash(format!("was killed by {signal}"))),
        End::Flooded => Err(crash(format!(
            "wrote more than the limit of {} MiB of output",
            MOST_OUTPUT >> 20
        ))),
        End::Stopped => Err(Fault::Cancelled),
        End::TimedOut => Err(Fault::Timeout {
            what: action.subject(),
            limit: action.timeout,
            said: words(),
        }),
    }
}

fn tool_command(tool: &Tool, action: &Action) -> Command {
    let mut command = Command::new(&tool.program);
    command
        .args(&tool.args)
        .args(&action.arguments)
        .env_clear()
        .envs(tool.env.iter().cloned());
    command
}
