//! Runs a command, and measures its time and, on request, its memory. A command that fails is an error.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub struct Finished {
    pub seconds: f64,
    /// The peak resident size, or zero if it was not asked for.
    pub bytes: f64,
    pub stdout: String,
}

/// Chooses the process whose peak resident size is measured.
#[derive(Clone, Copy)]
pub enum Memory {
    Ignored,
    Own,
    LargestProcess,
}

/// A command with `PATH` for its whole environment, much as hackbuild starts its tools.
pub fn bare(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

pub fn run(command: &mut Command) -> Result<Finished> {
    run_watching(command, Memory::Ignored)
}

pub fn run_watching(command: &mut Command, memory: Memory) -> Result<Finished> {
    run_expecting(command, memory, 0)
}

pub fn run_expecting(command: &mut Command, memory: Memory, code: i32) -> Result<Finished> {
    // The output goes to files, because the reader of a pipe would compete for a core.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let ended = AtomicBool::new(false);
    let started = Instant::now();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let (status, seconds, kibibytes) = std::thread::scope(|scope| {
        let (pid, ended) = (child.id(), &ended);
        let sampler = match memory {
            Memory::Ignored => None,
            Memory::Own => Some(scope.spawn(move || peak(ended, 2, || Some(status_of(pid)?.1)))),
            Memory::LargestProcess => {
                Some(scope.spawn(move || peak(ended, 25, || largest_under(pid))))
            }
        };
        let (status, seconds) = (child.wait(), started.elapsed().as_secs_f64());
        ended.store(true, Ordering::Relaxed);
        (
            status,
            seconds,
            sampler.map(|sampler| sampler.join().expect("no panic")),
        )
    });
    let (status, stdout) = (status?, text_of(stdout)?);
    ensure!(
        status.code() == Some(code),
        "{command:?}: {status}\n{}\n{}",
        tail(&stdout),
        tail(&text_of(stderr)?)
    );
    ensure!(
        kibibytes != Some(0),
        "/proc gave no memory figure for {command:?}"
    );
    Ok(Finished {
        seconds,
        bytes: kibibytes.unwrap_or(0) as f64 * 1024.0,
        stdout,
    })
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(12)..].join("\n")
}

/// The kernel keeps the high-water mark, so only growth in a process's last interval can be missed.
fn peak(ended: &AtomicBool, interval_ms: u64, sample: impl Fn() -> Option<u64>) -> u64 {
    let mut peak = 0;
    while !ended.load(Ordering::Relaxed) {
        peak = peak.max(sample().unwrap_or(0));
        std::thread::sleep(Duration::from_millis(interval_ms));
    }
    peak
}

/// A process's parent, and its peak resident size in KiB.
fn status_of(pid: u32) -> Option<(u32, u64)> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name| {
        status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
    };
    Some((
        field("PPid:")?.parse().ok()?,
        field("VmHWM:")?.parse().ok()?,
    ))
}

/// Returns the current size of a process and its descendants, in bytes. A shared page counts once.
pub fn size_under(root: u32) -> f64 {
    let share = |pid: &u32| {
        let sizes = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        sizes.lines().find_map(|line| {
            line.strip_prefix("Pss:")?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        })
    };
    family(root)
        .unwrap_or_default()
        .keys()
        .filter_map(share)
        .sum::<f64>()
        * 1024.0
}

fn largest_under(root: u32) -> Option<u64> {
    family(root)?.into_values().max()
}

/// The peak resident size of each process from `root` down.
fn family(root: u32) -> Option<HashMap<u32, u64>> {
    let pids = std::fs::read_dir("/proc")
        .ok()?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let all: HashMap<u32, _> = pids
        .filter_map(|pid| Some((pid, status_of(pid)?)))
        .collect();
    let lineage =
        |pid| std::iter::successors(Some(pid), |pid| Some(all.get(pid)?.0)).take(all.len());
    Some(
        all.iter()
            .filter(|(pid, _)| lineage(**pid).any(|pid| pid == root))
            .map(|(&pid, status)| (pid, status.1))
            .collect(),
    )
}
