//! What a finished hackbuild said.

use std::ops::Deref;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::live::PATIENCE;

#[derive(Debug)]
pub struct Run {
    /// -1 if a signal ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }
}

impl Run {
    /// Runs `command` to its end. A hang fails the test.
    pub fn of(mut command: Command) -> Self {
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (id, (sender, receiver)) = (Pid::from_child(&child), std::sync::mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = receiver
            .recv_timeout(PATIENCE)
            .inspect_err(|_| kill_process(id, Signal::KILL).unwrap());
        output
            .unwrap_or_else(|_| panic!("{command:?} hangs"))
            .into()
    }

    #[track_caller]
    pub fn expect_status(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn expect_text(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// The events of a run with `--format json`, or of one round of `watch`.
#[derive(Debug)]
pub struct Report {
    pub events: Vec<Value>,
    run: Run,
}

impl From<Run> for Report {
    /// Every report with a summary is checked to add up.
    fn from(run: Run) -> Self {
        let events = run
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).expect(line))
            .collect();
        let report = Self { events, run };
        if let Some(summary) = report.of("summary").last() {
            let expected = report.of("plan")[0]["expected"].as_u64().unwrap();
            let kinds = ["pass", "fail", "error", "crash", "timeout", "skip", "lost"];
            assert_eq!(
                kinds.map(|kind| report.count(kind)).iter().sum::<u64>(),
                expected,
                "{summary}"
            );
            assert_eq!(summary["expected"], expected);
            for kind in kinds.into_iter().filter(|_| summary["superseded"] == false) {
                let verdicts = report
                    .verdicts()
                    .into_iter()
                    .filter(|(_, verdict)| *verdict == kind);
                assert_eq!(
                    verdicts.count() as u64,
                    report.count(kind),
                    "{kind}\n{}",
                    report.stdout
                );
            }
        }
        report
    }
}

impl Deref for Report {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl Report {
    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        self.run.expect_status(status);
        self
    }

    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.events
            .iter()
            .filter(|event| event["event"] == kind)
            .collect()
    }

    /// A number in the summary, such as `pass` or `processes`.
    pub fn count(&self, field: &str) -> u64 {
        self.of("summary")[0][field].as_u64().unwrap()
    }

    /// The verdict event that counts for `test`.
    #[track_caller]
    pub fn verdict(&self, test: &str) -> &Value {
        let found = self
            .of("verdict")
            .into_iter()
            .find(|event| event["test"] == test && event["provisional"] == false);
        found
            .unwrap_or_else(|| panic!("no verdict on {test} in:\n{}\n{}", self.stdout, self.stderr))
    }

    /// Each test with the verdict that counts, sorted.
    pub fn verdicts(&self) -> Vec<(&str, &str)> {
        let counted = self
            .of("verdict")
            .into_iter()
            .filter(|event| event["provisional"] == false);
        let mut verdicts: Vec<_> = counted
            .map(|event| {
                (
                    event["test"].as_str().unwrap(),
                    event["verdict"].as_str().unwrap(),
                )
            })
            .collect();
        verdicts.sort();
        verdicts
    }

    /// `test stage` for each node that was not cached, sorted by test and then in order.
    pub fn ran(&self) -> Vec<String> {
        let mut nodes: Vec<_> = self
            .of("node")
            .into_iter()
            .filter(|node| node["status"] != "cached")
            .collect();
        nodes.sort_by_key(|node| node["test"].as_str());
        nodes
            .iter()
            .map(|node| {
                format!(
                    "{} {}",
                    node["test"].as_str().unwrap(),
                    node["stage"].as_str().unwrap()
                )
            })
            .collect()
    }
}
