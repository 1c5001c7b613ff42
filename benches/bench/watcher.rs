//! A running `hackbuild watch`, whose events are stamped with the time at which they were read.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::hackbuild::Project;
use crate::programs::REVISION_REGISTER;

const LONGEST_SILENCE: Duration = Duration::from_secs(120);

pub struct Watcher {
    child: Child,
    lines: Receiver<(Instant, String)>,
}

impl Watcher {
    pub fn start(project: &Project) -> Result<Self> {
        let mut command = project.command(&["watch", "--format", "json"]);
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        let (stdout, (sender, lines)) = (
            BufReader::new(child.stdout.take().expect("piped")),
            channel(),
        );
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send((Instant::now(), line)))
        });
        Ok(Self { child, lines })
    }

    /// Skips to the next event of this kind.
    pub fn next(&self, kind: &str) -> Result<(Instant, Value)> {
        loop {
            let (read, line) = self
                .lines
                .recv_timeout(LONGEST_SILENCE)
                .with_context(|| format!("watch gave no `{kind}` event"))?;
            let event: Value = serde_json::from_str(&line)?;
            ensure!(event["event"] != "error", "watch reported {event}");
            if event["event"] == kind {
                return Ok((read, event));
            }
        }
    }

    pub fn finish_round(&self, tests: usize) -> Result<()> {
        let (_, summary) = self.next("summary")?;
        ensure!(
            summary["expected"] == tests && summary["pass"] == tests,
            "{tests} tests should pass: {summary}"
        );
        Ok(())
    }

    /// Saves `text` in place. Returns the seconds from just before the write to the runner's verdict on `revision`.
    pub fn save(&self, path: &Path, text: &str, revision: u16) -> Result<f64> {
        let (seconds, verdict) = self.first_verdict_on(path, text)?;
        let is_fresh =
            verdict["cached"] == false && verdict["state"]["ram"][REVISION_REGISTER] == revision;
        ensure!(
            is_fresh && verdict["verdict"] == "pass" && verdict["engine"] == "runner",
            "the first verdict is not the runner's pass of revision {revision}: {verdict}"
        );
        Ok(seconds)
    }

    pub fn first_verdict_on(&self, path: &Path, text: &str) -> Result<(f64, Value)> {
        let mut file = fs_err::File::create(path)?;
        let started = Instant::now();
        file.write_all(text.as_bytes())?;
        drop(file);
        self.next("plan")?;
        let (read, verdict) = self.next("verdict")?;
        Ok(((read - started).as_secs_f64(), verdict))
    }
}

impl Drop for Watcher {
    /// Sends SIGINT, so that `watch` ends its own child processes.
    fn drop(&mut self) {
        if kill_process(Pid::from_child(&self.child), Signal::INT).is_ok() {
            let _ = self.child.wait();
        }
    }
}
