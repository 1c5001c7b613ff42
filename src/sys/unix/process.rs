//! Child processes on Unix: each in a group of its own, which dies when hackbuild does.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::sys::{End, Finished, Limits};

/// How long a cancellation or a timeout can go unnoticed.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// Runs `command` until it ends, writes more than `most_output` bytes, or `stop` says so. Nothing that it started is
/// left running.
pub fn run(command: &mut Command, limits: &Limits, stop: &dyn Fn() -> bool) -> io::Result<Finished> {
    let (&Limits { awaits_go, most_output, timeout }, started) = (limits, Instant::now());
    let lifeline = io::pipe()?;
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut group = start(command, awaits_go, [lifeline.0.as_raw_fd(), lifeline.1.as_raw_fd()])?;

    let pipes = [group.0.stdout.take().map(OwnedFd::from), group.0.stderr.take().map(OwnedFd::from)];
    let mut pipes = pipes.map(|pipe| pipe.map(std::fs::File::from));
    let mut output = [Vec::new(), Vec::new()];
    let mut pause = Duration::from_micros(20);
    let cut_short = loop {
        if output[0].len() + output[1].len() > most_output {
            break Some(End::Flooded);
        } else if started.elapsed() > timeout {
            break Some(End::TimedOut);
        } else if stop() {
            // Freeing a large compiler's memory takes milliseconds, which the work that replaces it should not wait for.
            let _ = rustix::process::setpriority_pgrp(Some(group.id()), 19);
            break Some(End::Stopped);
        } else if pipes.iter().any(Option::is_some) {
            if !read_some(&mut pipes, &mut output)? && group.leader_has_ended()? {
                // Whatever still holds the pipes is an orphan.
                group.kill();
            }
        } else if group.leader_has_ended()? {
            break None;
        } else {
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(5));
        }
    };
    group.kill();
    let status = group.0.wait()?;
    let ended = status.code().map_or_else(|| End::Signalled(signal_name(status.signal().unwrap_or(0))), End::Exited);
    let [stdout, stderr] = output;
    Ok(Finished { end: cut_short.unwrap_or(ended), stdout, stderr })
}

/// An executable that was just written is busy while another thread's child, between fork and exec, holds it open.
fn spawn(command: &mut Command) -> io::Result<Child> {
    for _ in 0..5000 {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_micros(200));
            }
            result => return result,
        }
    }
    command.spawn()
}

/// Waits up to a tick for either pipe, and says whether anything happened. A pipe at its end becomes `None`.
fn read_some(pipes: &mut [Option<std::fs::File>; 2], output: &mut [Vec<u8>; 2]) -> io::Result<bool> {
    let mut waiting: Vec<_> = pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    let count = rustix::io::retry_on_intr(|| poll(&mut waiting, Some(&TICK)))?;
    let ready: Vec<_> = waiting.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let mut buffer = [0; 16384];
    for ((slot, output), ready) in pipes.iter_mut().zip(output).filter(|(pipe, _)| pipe.is_some()).zip(ready) {
        if let Some(pipe) = slot.as_mut().filter(|_| ready) {
            match pipe.read(&mut buffer)? {
                0 => *slot = None,
                read => output.extend(&buffer[..read]),
            }
        }
    }
    Ok(count > 0)
}

/// Leaves no moment in which the child is at work and not tied to `lifeline`. Most children tie themselves before their
/// program starts, which takes a fork. One that waits for a byte can be tied from here, and so starts milliseconds sooner.
#[expect(unsafe_code)]
fn start(command: &mut Command, awaits_go: bool, lifeline: [RawFd; 2]) -> io::Result<Group> {
    if !awaits_go {
        // SAFETY: the closure makes system calls and nothing else, so it needs no lock that another thread may have held.
        unsafe { command.pre_exec(move || kill_when_closed(rustix::process::getpid(), lifeline)) };
        return spawn(command.stdin(Stdio::null())).map(Group);
    }
    // `command` keeps the reading end, so the write succeeds even if the child has died.
    let (input, mut go) = io::pipe()?;
    let group = Group(spawn(command.stdin(input))?);
    kill_when_closed(group.id(), lifeline)?;
    go.write_all(b"\n").map(|()| group)
}

/// Asks the kernel to kill `group` when the pipe closes, as it does however hackbuild dies. Unlike `PR_SET_PDEATHSIG`,
/// this reaches grandchildren. It asks of both ends, since the kernel may close either first. Linux only.
#[expect(unsafe_code)]
fn kill_when_closed(group: Pid, ends: [RawFd; 2]) -> io::Result<()> {
    /// Not in the libc crate. Without it the signal is SIGIO.
    const F_SETSIG: libc::c_int = 10;
    let requests = [(libc::F_SETOWN, -group.as_raw_pid()), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)];
    for end in ends.into_iter().filter(|_| cfg!(target_os = "linux")) {
        for (request, value) in requests {
            // SAFETY: the descriptor is open, and each of these requests takes an integer.
            if unsafe { libc::fcntl(end, request, value) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
    Ok(())
}

fn signal_name(number: i32) -> String {
    let name = match number {
        libc::SIGABRT => "SIGABRT",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGILL => "SIGILL",
        libc::SIGKILL => "SIGKILL",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGTERM => "SIGTERM",
        libc::SIGXFSZ => "SIGXFSZ",
        _ => return format!("signal {number}"),
    };
    format!("signal {number} ({name})")
}

/// A child that leads a process group. It is reaped only after the group is killed, so the id cannot be reused.
struct Group(Child);

impl Group {
    fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    fn leader_has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.id()), options)?.is_some())
    }

    fn kill(&self) {
        // The only error is that nobody is left.
        let _ = kill_process_group(self.id(), Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.kill();
            let _ = self.0.wait();
        }
    }
}
