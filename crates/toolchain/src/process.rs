//! Runs the child processes of probes and installs, and turns each way in which a child can fail
//! into an error.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hackbuild_engine::sys::{self, End, Limits};
use humantime::format_duration;

use super::progress::Progress;

/// The timeout for work that needs no network. Such work normally takes seconds at most.
pub const LOCAL_TIMEOUT: Duration = Duration::from_mins(5);
pub const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(30);
const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// The command line and the environment for starting a tool that has not been identified yet.
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
}

impl Launch {
    pub fn run(
        &self,
        folder: &Path,
        args: &[impl AsRef<OsStr>],
        progress: &dyn Progress,
    ) -> Result<CapturedOutput> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .args(args)
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(folder);
        run(&mut command, LOCAL_TIMEOUT, progress)
    }
}

/// What a child process printed.
pub struct CapturedOutput {
    pub stdout: String,
    pub stderr: String,
}

impl CapturedOutput {
    pub fn first_line(&self) -> &str {
        self.stdout.lines().next().unwrap_or_default().trim()
    }
}

/// Runs `command` and captures its output. If the child fails, the error includes the end of its
/// standard error.
pub fn run(
    command: &mut Command,
    timeout: Duration,
    progress: &dyn Progress,
) -> Result<CapturedOutput> {
    run_into(command, Stdio::piped(), timeout, progress)
}

/// Like [`run`], but passes the child's standard output to `read` as a stream.
pub fn stream(
    mut command: Command,
    progress: &dyn Progress,
    read: impl FnOnce(PipeReader) -> Result<()>,
) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    std::thread::scope(|scope| {
        // The command holds the pipe open until it is dropped, so the thread must own the command.
        let child =
            scope.spawn(move || run_into(&mut command, writer.into(), LOCAL_TIMEOUT, progress));
        let was_read = read(reader);
        let finished = child.join().expect("running a child does not panic");
        // Either failure can cause the other, so both are reported.
        match (was_read, finished) {
            (Err(reading), Err(running)) => Err(running.context(format!("{reading:#}"))),
            (was_read, finished) => was_read.and(finished.map(drop)),
        }
    })
}

fn run_into(
    command: &mut Command,
    stdout: Stdio,
    timeout: Duration,
    progress: &dyn Progress,
) -> Result<CapturedOutput> {
    let limits = Limits {
        waits_for_start_byte: false,
        max_output: MAX_OUTPUT_BYTES,
        timeout,
    };
    let finished = sys::run_into(command.stdin(Stdio::null()), stdout, &limits, &|| {
        progress.is_interrupted()
    })
    .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    progress.process_started();
    let [stdout, stderr] = [finished.stdout, finished.stderr]
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let failure = match finished.end {
        End::Exited(0) => return Ok(CapturedOutput { stdout, stderr }),
        End::Exited(status) => format!("failed (exit status: {status})"),
        End::Signalled(signal) => format!("was killed by {signal}"),
        End::Flooded => format!(
            "wrote more than the limit of {} MiB of output",
            MAX_OUTPUT_BYTES >> 20
        ),
        End::TimedOut => format!("did not end within {}", format_duration(timeout)),
        End::Stopped => "was interrupted".to_owned(),
    };
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line = words
        .map(OsStr::to_string_lossy)
        .collect::<Vec<_>>()
        .join(" ");
    bail!(
        "`{line}` {failure}{}",
        hackbuild_engine::text::last_lines(&stderr)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::Silent;

    #[test]
    fn a_tool_that_hangs_is_ended_by_its_limit_or_by_the_user() {
        struct Leaving;
        impl Progress for Leaving {
            fn note(&self, _: &str) {}
            fn process_started(&self) {}
            fn is_interrupted(&self) -> bool {
                true
            }
        }
        let failure = |timeout, progress: &dyn Progress| {
            run(Command::new("sleep").arg("600"), timeout, progress)
                .err()
                .unwrap()
                .to_string()
        };
        assert_eq!(
            failure(Duration::from_millis(1), &Silent),
            "`sleep 600` did not end within 1ms"
        );
        assert_eq!(
            failure(Duration::MAX, &Leaving),
            "`sleep 600` was interrupted"
        );
    }

    #[test]
    fn a_stream_has_no_limit_on_its_size_and_fails_with_its_child() {
        let count = |script: &str| {
            let mut command = Command::new("sh");
            let mut count = 0;
            command.args(["-c", script]);
            let read = |mut stream| {
                count = std::io::copy(&mut stream, &mut std::io::sink())?;
                Ok(())
            };
            stream(command, &Silent, read).map(|()| count)
        };
        assert_eq!(count("head -c 20000000 /dev/zero").unwrap(), 20_000_000);
        assert!(
            count("echo some; echo why >&2; exit 2")
                .unwrap_err()
                .to_string()
                .ends_with("(exit status: 2)\nwhy")
        );
    }
}
