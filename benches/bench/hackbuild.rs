//! Drives hackbuild in one project with one cache, and checks what it says it did.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::lab::{remove, write_if_changed};
use crate::process::{self, Finished, Memory};
use crate::programs;

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_hackbuild");

/// The stages of the chain that start a process.
pub const TOOL_STAGES: [&str; 3] = ["sail", "cc", "run"];

pub struct Project {
    executable: PathBuf,
    pub root: PathBuf,
    pub cache: PathBuf,
}

/// A run of `hackbuild test` that gave the verdicts it should.
pub struct Tested {
    pub seconds: f64,
    pub bytes: f64,
    events: Vec<Value>,
}

impl Project {
    pub fn at(folder: &Path, executable: &Path) -> Self {
        Self {
            executable: executable.into(),
            root: folder.join("project"),
            cache: folder.join("cache"),
        }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.executable);
        // Cargo's library path would slow every start.
        command
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("RUST_LOG")
            .env("HACKBUILD_CACHE_DIR", &self.cache);
        command.current_dir(&self.root).args(arguments);
        command
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        write_if_changed(&self.root.join(path), text)
    }

    pub fn write_programs(&self, count: usize, revision: u16) -> Result<()> {
        write_programs(&self.root, count, revision)
    }

    pub fn forget_everything(&self) -> Result<()> {
        remove(&self.cache)?;
        remove(&self.root.join(".build"))
    }

    pub fn cache_stats(&self) -> Result<Value> {
        let stats = process::run(&mut self.command(&["cache", "stats", "--format", "json"]))?;
        Ok(serde_json::from_str(&stats.stdout)?)
    }

    pub fn test(&self, arguments: &[&str], tests: usize) -> Result<Tested> {
        self.test_watching(arguments, tests, Memory::Ignored)
    }

    pub fn test_watching(
        &self,
        arguments: &[&str],
        tests: usize,
        memory: Memory,
    ) -> Result<Tested> {
        let finished = process::run_watching(
            self.command(&["test", "--format", "json"]).args(arguments),
            memory,
        )?;
        let tested = Tested::of(finished)?;
        let summary = tested.event("summary")?;
        ensure!(
            summary["expected"] == tests && summary["pass"] == tests,
            "{tests} tests should pass: {summary}"
        );
        Ok(tested)
    }

    /// A run of `hackbuild test` in which the one test fails at a wrong cell, and has its cause.
    pub fn fail(&self, arguments: &[&str], memory: Memory) -> Result<Tested> {
        let mut command = self.command(&["test", "--format", "json"]);
        let tested = Tested::of(process::run_expecting(command.args(arguments), memory, 1)?)?;
        ensure!(
            tested.event("verdict")?["writes"].is_array(),
            "the failure has no cause"
        );
        Ok(tested)
    }

    /// Builds what is not yet built, and leaves nothing for the next run to do.
    pub fn bring_up_to_date(&self, tests: usize) -> Result<()> {
        self.test(&[], tests)?;
        // hackbuild does not trust the metadata of a file that was written within the last clock tick.
        std::thread::sleep(Duration::from_millis(100));
        self.test(&[], tests)?.started_no_process().map(drop)
    }
}

impl Tested {
    fn of(finished: Finished) -> Result<Self> {
        let events = finished
            .stdout
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            seconds: finished.seconds,
            bytes: finished.bytes,
            events,
        })
    }

    pub fn event(&self, kind: &str) -> Result<&Value> {
        self.events
            .iter()
            .rfind(|event| event["event"] == kind)
            .with_context(|| format!("no `{kind}` event"))
    }

    /// Checks that `count` nodes of each of `stages` ran.
    pub fn ran(self, stages: &[&str], count: usize) -> Result<Self> {
        for stage in stages {
            let ran = self
                .events
                .iter()
                .filter(|event| event["stage"] == *stage && event["status"] == "ran")
                .count();
            ensure!(
                ran == count,
                "hackbuild ran {ran} `{stage}` nodes, not {count}"
            );
        }
        Ok(self)
    }

    /// Checks that the runner was already built, and that it ran `count` times.
    pub fn ran_only_the_runner(self, count: usize) -> Result<Self> {
        self.ran(&["runner"], count)?.ran(&TOOL_STAGES, 0)
    }

    pub fn started_no_process(self) -> Result<Self> {
        let summary = self.event("summary")?;
        ensure!(
            summary["processes"] == 0,
            "hackbuild should have started no process: {summary}"
        );
        Ok(self)
    }

    /// Checks that `count` closures were written.
    pub fn published(self, count: usize) -> Result<Self> {
        let published = self
            .events
            .iter()
            .filter(|event| event["event"] == "published")
            .count();
        ensure!(
            published == count,
            "hackbuild published {published} closures, not {count}"
        );
        Ok(self)
    }
}

pub fn write_programs(root: &Path, count: usize, revision: u16) -> Result<()> {
    (0..count).try_for_each(|index| write_program(root, index, revision))
}

pub fn write_program(root: &Path, index: usize, revision: u16) -> Result<()> {
    write_if_changed(
        &root.join(programs::path(index)),
        &programs::small(index, revision),
    )
}
