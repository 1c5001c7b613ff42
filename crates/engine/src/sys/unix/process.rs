//! Child processes on Unix. Each child leads its own process group, which is killed when hackbuild
//! dies.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process_group, waitid, waitpgid,
};

use super::suspension::JobMember;
use crate::sys::{End, Finished, Limits, Stopwatch, TICK};

/// Like [`run`](crate::sys::run), for output that is too large to keep in memory. Output that goes
/// to `stdout` does not count against the limit. The caller must set the command's standard input.
pub fn run_into(
    command: &mut Command,
    stdout: Stdio,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
) -> io::Result<Finished> {
    run_with(command, stdout, limits, stop, None)
}

/// Like [`run`](crate::sys::run), but the child calls `confine` just before `exec`. `confine` must
/// do nothing but make system calls.
#[cfg(target_os = "linux")]
pub fn run_confined(
    command: &mut Command,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
    confine: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Finished> {
    run_with(
        command.stdin(Stdio::null()),
        Stdio::piped(),
        limits,
        stop,
        Some(Box::new(confine)),
    )
}

type Confinement = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

fn run_with(
    command: &mut Command,
    stdout: Stdio,
    limits: &Limits,
    stop: &dyn Fn() -> bool,
    confine: Option<Confinement>,
) -> io::Result<Finished> {
    let stopwatch = Stopwatch::start();
    let lifeline = io::pipe()?;
    command
        .stdout(stdout)
        .stderr(Stdio::piped())
        .process_group(0);
    let mut group = start(
        command,
        limits.waits_for_start_byte,
        [lifeline.0.as_raw_fd(), lifeline.1.as_raw_fd()],
        confine,
    )?;
    // The reader of `stdout` sees the end of the pipe only if the command's copy of the pipe is
    // closed.
    command.stdout(Stdio::null());
    let mut output = Output::of(&mut group.leader);

    let mut pause = Duration::from_micros(20);
    let mut cut_short = loop {
        let has_new_output = output.is_open() && output.read_some(TICK)?;
        let is_overdue = stopwatch.elapsed() > limits.timeout;
        if output.len() > limits.max_output {
            break Some(End::Flooded);
        } else if stop() {
            // Freeing a large compiler's memory takes milliseconds. The group's priority is lowered
            // so that the work which replaces the compiler does not wait for that.
            let _ = rustix::process::setpriority_pgrp(Some(group.id()), 19);
            break Some(End::Stopped);
        } else if has_new_output && !is_overdue {
            continue;
        } else if group.leader_has_ended()? {
            break None;
        } else if is_overdue {
            break Some(End::TimedOut);
        } else if !output.is_open() {
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(5));
        }
    };
    let status = group.end()?;
    // Everything that the child wrote is in the pipes by now. Only an orphaned descendant can still
    // hold the pipes open.
    while cut_short.is_none() && output.is_open() && output.read_some(Duration::ZERO)? {
        if output.len() > limits.max_output {
            cut_short = Some(End::Flooded);
        }
    }
    let ended = status.code().map_or_else(
        || End::Signalled(signal_name(status.signal().unwrap_or(0))),
        End::Exited,
    );
    let [stdout, stderr] = output.bytes;
    Ok(Finished {
        end: cut_short.unwrap_or(ended),
        stdout,
        stderr,
    })
}

/// Returns whether the pipe has data or is closed, waiting for at most `timeout`.
pub fn is_readable_within(pipe: &io::PipeReader, timeout: Duration) -> io::Result<bool> {
    Ok(poll_within(&mut [PollFd::new(pipe, PollFlags::IN)], timeout)? > 0)
}

/// Returns how many of `pipes` are ready.
fn poll_within(pipes: &mut [PollFd], timeout: Duration) -> io::Result<usize> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    Ok(retry_on_intr(|| poll(pipes, Some(&timeout)))?)
}

/// Spawns `command`, and retries while the executable is busy. A newly written executable is busy
/// while another thread's child, between `fork` and `exec`, still has the file open.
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

/// A child's standard output and standard error. A pipe becomes `None` once its end has been read.
struct Output {
    pipes: [Option<File>; 2],
    bytes: [Vec<u8>; 2],
}

impl Output {
    fn of(child: &mut Child) -> Self {
        let pipes = [
            child.stdout.take().map(OwnedFd::from),
            child.stderr.take().map(OwnedFd::from),
        ];
        Self {
            pipes: pipes.map(|pipe| pipe.map(File::from)),
            bytes: Default::default(),
        }
    }

    fn is_open(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    fn len(&self) -> usize {
        self.bytes.iter().map(Vec::len).sum()
    }

    /// Waits for data on either pipe, and returns whether any data arrived or a pipe closed.
    fn read_some(&mut self, timeout: Duration) -> io::Result<bool> {
        let mut waiting: Vec<_> = self
            .pipes
            .iter()
            .flatten()
            .map(|pipe| PollFd::new(pipe, PollFlags::IN))
            .collect();
        let count = poll_within(&mut waiting, timeout)?;
        let ready: Vec<_> = waiting
            .iter()
            .map(|pipe| !pipe.revents().is_empty())
            .collect();
        let open = self
            .pipes
            .iter_mut()
            .zip(&mut self.bytes)
            .filter(|(pipe, _)| pipe.is_some());
        let mut buffer = [0; 16384];
        for ((slot, bytes), ready) in open.zip(ready) {
            if let Some(pipe) = slot.as_mut().filter(|_| ready) {
                match pipe.read(&mut buffer)? {
                    0 => *slot = None,
                    read => bytes.extend(&buffer[..read]),
                }
            }
        }
        Ok(count > 0)
    }
}

/// Starts the child so that it never does any work before it is tied to `lifeline`. Most children
/// tie themselves before `exec`, which requires a `fork`. A child that waits for a byte can be tied
/// by this process instead, and so starts milliseconds sooner.
#[expect(unsafe_code)]
fn start(
    command: &mut Command,
    waits_for_start_byte: bool,
    lifeline: [RawFd; 2],
    confine: Option<Confinement>,
) -> io::Result<Group> {
    if !waits_for_start_byte || confine.is_some() {
        // SAFETY: the closure makes system calls and nothing else, so it needs no lock that another
        // thread may have held.
        unsafe { command.pre_exec(move || kill_when_closed(rustix::process::getpid(), lifeline)) };
        // This comes second, because the sandbox forbids the requests that tie the child.
        if let Some(confine) = confine {
            // SAFETY: as above.
            unsafe { command.pre_exec(confine) };
        }
        return Group::start(command);
    }
    // `command` keeps the reading end, so the write succeeds even if the child has died.
    let (input, mut go) = io::pipe()?;
    let group = Group::start(command.stdin(input))?;
    kill_when_closed(group.id(), lifeline)?;
    go.write_all(b"\n").map(|()| group)
}

/// Asks the kernel to kill `group` when the pipe closes, which happens however hackbuild dies.
/// Unlike `PR_SET_PDEATHSIG`, this also kills grandchildren. The request is made on both ends,
/// because the kernel may close either end first. This works only on Linux.
#[expect(unsafe_code)]
fn kill_when_closed(group: Pid, ends: [RawFd; 2]) -> io::Result<()> {
    /// The `libc` crate lacks this constant. Without this request, the signal would be SIGIO.
    const F_SETSIG: libc::c_int = 10;
    let requests = [
        (libc::F_SETOWN, -group.as_raw_pid()),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
    ];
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

/// A child that leads a process group. It is reaped only after the group is killed, so the id
/// cannot be reused.
struct Group {
    leader: Child,
    /// This is `None` once the group has been killed.
    member: Option<JobMember>,
}

impl Group {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (leader, member) = JobMember::start(|| spawn(command))?;
        Ok(Self {
            leader,
            member: Some(member),
        })
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    fn leader_has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.id()), options)?.is_some())
    }

    /// Kills the remaining processes of the group, and returns the leader's exit status.
    fn end(&mut self) -> io::Result<ExitStatus> {
        if self.member.take().is_none() {
            return self.leader.wait();
        }
        // Either call fails only if the group has no processes left.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let status = self.leader.wait();
        while retry_on_intr(|| waitpgid(self.id(), WaitOptions::empty())).is_ok() {}
        status
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::run;

    fn shell(script: &str, timeout: Duration, stop: &dyn Fn() -> bool) -> Finished {
        let limits = Limits {
            waits_for_start_byte: false,
            max_output: 1 << 20,
            timeout,
        };
        run(Command::new("sh").args(["-c", script]), &limits, stop).unwrap()
    }

    #[test]
    fn a_child_that_has_ended_is_not_timed_out() {
        let folder = tempfile::tempdir().unwrap();
        let named = folder.path().join("id");
        // This blocks the loop until the child has exited, as a suspension would.
        let until_it_has_ended = || {
            let id = loop {
                match std::fs::read_to_string(&named)
                    .ok()
                    .and_then(|text| text.trim().parse().ok())
                {
                    Some(id) => break Pid::from_raw(id).unwrap(),
                    None => std::thread::sleep(Duration::from_millis(1)),
                }
            };
            waitid(
                WaitId::Pid(id),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            )
            .unwrap();
            false
        };
        let script = format!(
            "echo $$ > '{}'; head -c 40000 /dev/zero; exit 7",
            named.display()
        );
        let finished = shell(&script, Duration::ZERO, &until_it_has_ended);
        assert!(matches!(finished.end, End::Exited(7)));
        assert_eq!(finished.stdout.len(), 40000);
    }

    #[test]
    fn each_limit_ends_a_child() {
        assert!(matches!(
            shell("sleep 300", Duration::ZERO, &|| false).end,
            End::TimedOut
        ));
        assert!(matches!(
            shell(
                "exec >&- 2>&-; sleep 300",
                Duration::from_millis(50),
                &|| false
            )
            .end,
            End::TimedOut
        ));
        assert!(matches!(
            shell("yes", Duration::MAX, &|| false).end,
            End::Flooded
        ));
        assert!(matches!(
            shell("sleep 300", Duration::MAX, &|| true).end,
            End::Stopped
        ));
    }

    #[test]
    fn an_orphan_that_holds_the_pipes_is_not_waited_for() {
        let finished = shell("sleep 300 & echo done", Duration::from_mins(2), &|| false);
        assert!(matches!(finished.end, End::Exited(0)));
        assert_eq!(finished.stdout, b"done\n");
    }
}
