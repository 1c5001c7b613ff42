//! Runs an action on this machine, in a scratch folder that holds only what the action declares.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;

use super::frontend::{DiskGuard, without_folder};
use super::{Action, ForkServers, INPUT, MOST_OUTPUT, Program, STDERR, STDOUT, Slots, TRACE, forks};
use crate::digest::Blob;
use crate::graph::{Cancel, Computed, Fault, Origin, Outcome};
use crate::store::Scratch;
use crate::sys::{self, End, Finished};
use crate::toolchain::{Tool, Toolchain};
use crate::{files, text};

const NEARLY_FULL: u64 = 64 << 20;

pub struct Local<'a> {
    pub scratch: &'a Scratch,
    pub cancel: &'a Cancel,
    pub slots: &'a Slots,
    pub forks: &'a ForkServers,
    pub processes: &'a AtomicUsize,
}

impl Local<'_> {
    pub fn execute(&self, action: &Action, tools: Option<&Toolchain>) -> Result<Computed, Fault> {
        if let Program::BuiltIn(runner) = &action.program
            && sys::CAN_FORK
        {
            return self.fork(runner, action);
        }
        let folder = self.scratch.fresh_path()?;
        let outcome = self.execute_in(&folder, action, tools);
        // A tool of the user's may say that the disk is full when it is not.
        let may_be_full = !matches!(action.program, Program::User(_))
            || sys::free_bytes(&folder).is_none_or(|free| free < NEARLY_FULL);
        files::remove(&folder)?;
        let outcome = outcome?;
        // A tool that was replaced meanwhile is not the one that the key names.
        let is_as_keyed = || match &action.program {
            Program::Sail | Program::Solver | Program::Cc => tools.is_some_and(Toolchain::is_current),
            Program::Built(_) | Program::BuiltIn(_) => true,
            Program::User(tool) => tool.programs.is_current(),
        };
        let pure = (action.is_pure)(&outcome) && is_as_keyed();
        // A full disk is not the test's fault, whichever tool meets it.
        let said = outcome.output(STDERR)?.text();
        if !pure
            && may_be_full
            && ["No space left on device", "Disk quota exceeded"].iter().any(|words| said.contains(words))
        {
            return Err(Fault::Broken(format!("the disk that holds `{}` is full", folder.display())));
        }
        drop(said);
        Ok(Computed { pure, outcome, origin: Origin::Here })
    }

    fn fork(&self, runner: &Blob, action: &Action) -> Result<Computed, Fault> {
        let stop = &|| self.cancel.is_cancelled();
        let run = forks::Run { runner, input: &action.inputs[INPUT], timeout: action.timeout, stop };
        let answer = self.in_a_slot(action, || self.forks.run(self.scratch, &run))?;
        let (finished, trace) = answer.context("cannot run the built-in runner")?;
        let mut outcome = outcome_of(action, finished, None)?;
        outcome.outputs.insert(TRACE.into(), Blob::new(trace));
        Ok(Computed { pure: (action.is_pure)(&outcome), outcome, origin: Origin::Here })
    }

    /// Runs and counts one process.
    fn in_a_slot<T>(&self, action: &Action, run: impl FnOnce() -> T) -> Result<T, Fault> {
        let _slot = self.slots.take();
        self.cancel.check()?;
        let _span = tracing::info_span!("process", stage = action.stage).entered();
        self.processes.fetch_add(1, Ordering::Relaxed);
        Ok(run())
    }

    fn execute_in(&self, scratch: &Path, action: &Action, tools: Option<&Toolchain>) -> Result<Outcome, Fault> {
        let user_tool = if let Program::User(tool) = &action.program { Some(tool) } else { None };
        // A tool of the user's gets a second folder beside this one, for what is not to be kept.
        let folder = &user_tool.map_or(scratch.into(), |_| scratch.join("work"));
        fs_err::create_dir_all(folder)?;
        for (name, blob) in action.inputs.iter().chain(&action.hints) {
            files::write_new(&folder.join(name), blob.bytes())?;
        }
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
            Program::User(tool) => tool.command(action, scratch, folder)?,
        };
        command.envs(action.environment.iter().copied()).current_dir(folder);

        tracing::debug!(?command);
        let limits = sys::Limits { awaits_go: action.awaits_go, most_output: MOST_OUTPUT, timeout: action.timeout };
        let guard = user_tool.map(|_| DiskGuard::new(scratch));
        let stop = || self.cancel.is_cancelled() || guard.as_ref().is_some_and(DiskGuard::is_over);
        let finished = self.in_a_slot(action, || sys::run(&mut command, &limits, &stop))?;
        let mut finished = match finished {
            // A script may name an interpreter that is not there.
            Err(error) if user_tool.is_some() => {
                return Err(Fault::Crash(format!("cannot start {}: {error}", action.subject())));
            }
            finished => finished.with_context(|| format!("cannot run `{}`", command.get_program().display()))?,
        };
        if user_tool.is_some() {
            finished.stdout = without_folder(&finished.stdout, folder);
            finished.stderr = without_folder(&finished.stderr, folder);
        }

        let mut outcome = outcome_of(action, finished, guard.as_ref())?;
        if let Some(tool) = user_tool {
            outcome.outputs.extend(tool.written(action, folder)?);
        }
        for &name in &action.outputs {
            match files::if_present(fs_err::read(folder.join(name)))?.filter(|bytes| action.is_written(bytes)) {
                Some(bytes) => drop(outcome.outputs.insert(name.into(), Blob::new(bytes))),
                None if outcome.status == 0 => {
                    let said = text::last_lines(&outcome.output(STDERR)?.text());
                    return Err(Fault::Crash(format!("{} exited 0 without writing `{name}`{said}", action.subject())));
                }
                None => {}
            }
        }
        Ok(outcome)
    }
}

/// The status and the two streams, if the process came to its own end. A tool of the user's has a `guard`.
fn outcome_of(action: &Action, finished: Finished, guard: Option<&DiskGuard>) -> Result<Outcome, Fault> {
    let (stdout, stderr) = (Blob::new(finished.stdout), Blob::new(finished.stderr));
    // Many of the users' tools complain on standard output.
    let said = if guard.is_some() && stderr.text().trim().is_empty() { &stdout } else { &stderr };
    let words = || text::last_lines(&said.text());
    let crash = |how: String| Fault::Crash(format!("{} {how}{}", action.subject(), words()));
    match finished.end {
        End::Exited(status) => Ok(Outcome::new(status, [(STDOUT, stdout), (STDERR, stderr)])),
        End::Signalled(signal) => Err(crash(format!("was killed by {signal}"))),
        End::Flooded => Err(crash(format!("wrote more than the limit of {} MiB of output", MOST_OUTPUT >> 20))),
        End::Stopped => Err(guard.and_then(DiskGuard::complaint).map_or(Fault::Cancelled, crash)),
        End::TimedOut => Err(Fault::Timeout { what: action.subject(), limit: action.timeout, said: words() }),
    }
}

fn tool_command(tool: &Tool, action: &Action) -> Command {
    let mut command = Command::new(&tool.program);
    command.args(&tool.args).args(&action.arguments).env_clear().envs(tool.env.iter().cloned());
    command
}
