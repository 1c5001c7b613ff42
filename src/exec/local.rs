//! Runs an action on this machine, in a scratch folder that holds only what the action declares.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;

use super::{Action, MOST_OUTPUT, Program, STDERR, STDOUT, Slots};
use crate::digest::Blob;
use crate::graph::{Cancel, Computed, Fault, Origin, Outcome};
use crate::store::Scratch;
use crate::sys::{self, End};
use crate::toolchain::{Tool, Toolchain};
use crate::{files, text};

pub struct Local<'a> {
    pub scratch: &'a Scratch,
    pub cancel: &'a Cancel,
    pub slots: &'a Slots,
    pub processes: &'a AtomicUsize,
}

impl Local<'_> {
    pub fn execute(&self, action: &Action, tools: Option<&Toolchain>) -> Result<Computed, Fault> {
        let folder = self.scratch.fresh_path()?;
        fs_err::create_dir_all(&folder)?;
        let outcome = self.execute_in(&folder, action, tools);
        files::remove(&folder)?;
        let outcome = outcome?;
        // A tool that was replaced meanwhile is not the one that the key names.
        let is_as_keyed = || action.executable().is_some() || tools.is_some_and(Toolchain::is_current);
        let pure = (action.is_pure)(&outcome) && is_as_keyed();
        // A full disk is not the test's fault, whichever tool meets it.
        let said = outcome.output(STDERR)?.text();
        if !pure && ["No space left on device", "Disk quota exceeded"].iter().any(|words| said.contains(words)) {
            return Err(Fault::Broken(format!("the disk that holds `{}` is full", folder.display())));
        }
        drop(said);
        Ok(Computed { pure, outcome, origin: Origin::Here })
    }

    fn execute_in(&self, folder: &Path, action: &Action, tools: Option<&Toolchain>) -> Result<Outcome, Fault> {
        for (name, blob) in action.inputs.iter().chain(&action.hints) {
            files::write_new(&folder.join(name), blob.bytes())?;
        }
        let tools = || tools.expect("only a built-in program does without tools");
        let mut command = match &action.program {
            Program::Sail => tool_command(&tools().sail.tool),
            Program::Cc => tool_command(&tools().cc.tool),
            Program::Built(executable) | Program::BuiltIn(executable) => {
                let path = folder.join(format!("program{}", std::env::consts::EXE_SUFFIX));
                files::write_new(&path, executable.bytes())?;
                sys::make_executable(&path)?;
                let mut command = Command::new(path);
                command.env_clear();
                command
            }
        };
        command.args(&action.arguments).envs(action.environment.iter().copied()).current_dir(folder);

        let slot = self.slots.take();
        self.cancel.check()?;
        let span = tracing::info_span!("process", stage = action.stage).entered();
        tracing::debug!(?command);
        self.processes.fetch_add(1, Ordering::Relaxed);
        let limits = sys::Limits { awaits_go: action.awaits_go, most_output: MOST_OUTPUT, timeout: action.timeout };
        let finished = sys::run(&mut command, &limits, &|| self.cancel.is_cancelled())
            .with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
        drop((span, slot));

        let (stdout, stderr) = (Blob::new(finished.stdout), Blob::new(finished.stderr));
        let crash =
            |how: String| Fault::Crash(format!("{} {how}{}", action.subject(), text::last_lines(&stderr.text())));
        let status = match finished.end {
            End::Exited(status) => status,
            End::Signalled(signal) => return Err(crash(format!("was killed by {signal}"))),
            End::Flooded => {
                return Err(crash(format!("wrote more than the limit of {} MiB of output", MOST_OUTPUT >> 20)));
            }
            End::Stopped => return Err(Fault::Cancelled),
            End::TimedOut => return Err(Fault::Timeout { what: action.subject().into(), limit: action.timeout }),
        };
        let mut outcome = Outcome::new(status, [(STDOUT, stdout), (STDERR, stderr.clone())]);
        for &name in &action.outputs {
            match files::if_present(fs_err::read(folder.join(name)))?.filter(|bytes| action.is_written(bytes)) {
                Some(bytes) => drop(outcome.outputs.insert(name.into(), Blob::new(bytes))),
                None if status == 0 => return Err(crash(format!("exited 0 without writing `{name}`"))),
                None => {}
            }
        }
        Ok(outcome)
    }
}

fn tool_command(tool: &Tool) -> Command {
    let mut command = Command::new(&tool.program);
    command.args(&tool.args).env_clear().envs(tool.env.iter().cloned());
    command
}
