//! Child processes on Windows. Each child is in its own job object, which is killed when hackbuild
//! dies.

use std::io::{self, Read, Write};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED};

use super::job::{self, Job};
use crate::sys::{End, Finished, Limits, Stopwatch, TICK};

/// Without these, programs cannot load the system's libraries or start one another.
const SYSTEM_VARIABLES: [&str; 3] = ["SystemRoot", "ComSpec", "PATHEXT"];

/// An exit status from here up is the code of an exception.
const FIRST_EXCEPTION: u32 = 0xC000_0000;

pub fn run_into(
    command: &mut Command,
    stdout: Stdio,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> io::Result<Finished> {
    let stopwatch = Stopwatch::start();
    command.envs(
        SYSTEM_VARIABLES
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    command
        .envs([("TMP", "."), ("TEMP", ".")])
        .stdout(stdout)
        .stderr(Stdio::piped());
    let job = Job::new()?;
    let mut child = start(command, limits.waits_for_start_byte, &job)?;
    command.stdout(Stdio::null());

    let written = AtomicUsize::new(0);
    let is_flooded = || written.load(Ordering::Relaxed) > limits.max_output;
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    std::thread::scope(|scope| {
        let stdout = scope.spawn(|| drain(stdout, &written, &is_flooded));
        let stderr = scope.spawn(|| drain(stderr, &written, &is_flooded));
        let cut_short = loop {
            let has_ended = job::ends_within(&child, TICK);
            if stop() {
                break Some(End::Stopped);
            } else if has_ended || is_flooded() {
                break None;
            } else if stopwatch.elapsed() > limits.timeout {
                break Some(End::TimedOut);
            }
        };
        // The pipes close with the last process of the job.
        job.kill()?;
        let status = child
            .wait()?
            .code()
            .expect("a process on Windows ends with a status");
        let [stdout, stderr] =
            [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        let end = match cut_short {
            Some(end) => end,
            None if is_flooded() => End::Flooded,
            None if status.cast_unsigned() >= FIRST_EXCEPTION => {
                End::Signalled(format!("exception {status:#X}"))
            }
            None => End::Exited(status),
        };
        Ok(Finished {
            end,
            stdout: stdout?,
            stderr: stderr?,
        })
    })
}

/// Only fork servers use this function, and Windows has none.
pub fn is_readable_within(_: &io::PipeReader, _: Duration) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Starts the child so that it never does any work outside `job`. The child gets its own process
/// group, so that Ctrl-C does not reach it.
fn start(command: &mut Command, waits_for_start_byte: bool, job: &Job) -> io::Result<Child> {
    let (input, mut go) = io::pipe()?;
    match waits_for_start_byte {
        true => command
            .stdin(input)
            .creation_flags(CREATE_NEW_PROCESS_GROUP),
        false => command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED),
    };
    let mut child = command.spawn()?;
    match job.add(&child).and_then(|()| {
        if waits_for_start_byte {
            go.write_all(b"\n")
        } else {
            job::resume(&child)
        }
    }) {
        Ok(()) => Ok(child),
        Err(error) => child.kill().and(Err(error)),
    }
}

/// Reads everything from `pipe`, and converts the line endings to those of Unix.
fn drain(
    pipe: Option<impl Read>,
    written: &AtomicUsize,
    is_flooded: &dyn Fn() -> bool,
) -> io::Result<Vec<u8>> {
    let Some(mut pipe) = pipe else {
        return Ok(Vec::new());
    };
    let mut bytes = Vec::new();
    let mut buffer = [0; 16384];
    while !is_flooded() {
        let count = pipe.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        written.fetch_add(count, Ordering::Relaxed);
        bytes.extend(&buffer[..count]);
    }
    let is_kept = |&(at, _): &(usize, &u8)| !bytes[at..].starts_with(b"\r\n");
    Ok(bytes
        .iter()
        .enumerate()
        .filter(is_kept)
        .map(|(_, &byte)| byte)
        .collect())
}
