//! A hackbuild that is still running.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::Value;

use super::{Report, Run};

/// Only a hang takes this long. No test measures speed.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Killed when dropped.
pub struct Live {
    child: Child,
    lines: Receiver<String>,
    /// Read, and not yet handed out in a report.
    seen: String,
}

impl Live {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            child,
            lines,
            seen: String::new(),
        }
    }

    /// The next line, if one comes within `limit`.
    pub fn line_within(&mut self, limit: Duration) -> Option<String> {
        self.lines
            .recv_timeout(limit)
            .ok()
            .inspect(|line| self.seen.extend([line, "\n"]))
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        self.line_within(PATIENCE)
            .unwrap_or_else(|| panic!("nothing more came after:\n{}", self.seen))
    }

    /// Reads up to the first event that is `wanted`.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let event = serde_json::from_str(&self.line()).unwrap();
            if wanted(&event) {
                return event;
            }
        }
    }

    /// Reads to the end of the next round of `watch` that no newer save cut short.
    #[track_caller]
    pub fn round(&mut self) -> Report {
        loop {
            let summary = self.until(|event| event["event"] == "summary");
            let report = self.report(0);
            if summary["superseded"] == false {
                return report;
            }
        }
    }

    /// Like `round`, but also ends at an error between rounds, which says that there can be none.
    #[track_caller]
    pub fn answer(&mut self) -> Report {
        loop {
            let first = self.until(|event| event["event"] == "plan" || event["event"] == "error");
            if first["event"] == "error" {
                return self.report(0);
            }
            let summary = self.until(|event| event["event"] == "summary");
            let report = self.report(0);
            if summary["superseded"] == false {
                return report;
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Keeps it stopped during `changes`, so that it finds the files as they end up, and never on the way there.
    pub fn while_stopped<T>(&self, changes: impl FnOnce() -> T) {
        self.signal(Signal::STOP);
        waitpid(Some(Pid::from_child(&self.child)), WaitOptions::UNTRACED).unwrap();
        changes();
        self.signal(Signal::CONT);
    }

    /// Waits for the exit.
    #[track_caller]
    pub fn finish(mut self) -> Report {
        eventually("hackbuild exits", || {
            self.child.try_wait().unwrap().is_some()
        });
        while self.line_within(PATIENCE).is_some() {}
        let status = self.child.wait().unwrap().code().unwrap_or(-1);
        self.report(status)
    }

    fn report(&mut self, status: i32) -> Report {
        Run {
            status,
            stdout: std::mem::take(&mut self.seen),
            stderr: String::new(),
        }
        .into()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
