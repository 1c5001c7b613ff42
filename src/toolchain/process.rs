//! Runs the short-lived children of probes and installs.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Progress;

/// How to start a tool that is not identified yet.
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
}

impl Launch {
    pub fn run(&self, folder: &Path, args: &[impl AsRef<OsStr>], progress: &dyn Progress) -> Result<Printed> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).args(args).env_clear().envs(self.env.iter().cloned()).current_dir(folder);
        run(&mut command, progress)
    }
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn first_line(&self) -> &str {
        self.stdout.lines().next().unwrap_or_default().trim()
    }
}

/// Fails, with what the child printed, unless it succeeds.
pub fn run(command: &mut Command, progress: &dyn Progress) -> Result<Printed> {
    let child = spawn(command, progress)?;
    finish(command, child)
}

pub fn spawn(command: &mut Command, progress: &dyn Progress) -> Result<Child> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match command.spawn() {
            // A program that was just written stays busy while a child forked by another thread holds it open.
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy && Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(2));
            }
            outcome => {
                let child = outcome.with_context(|| format!("cannot start {}", command.get_program().display()))?;
                progress.process_started();
                return Ok(child);
            }
        }
    }
}

pub fn finish(command: &Command, child: Child) -> Result<Printed> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
    let output = child.wait_with_output().with_context(|| format!("cannot wait for `{line}`"))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{}", format!("`{line}` failed ({})\n{stderr}", output.status).trim_end());
    Ok(Printed { stdout, stderr })
}
