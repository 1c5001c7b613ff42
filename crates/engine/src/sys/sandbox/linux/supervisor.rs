//! The thread that decides the system calls which the seccomp filter cannot decide by itself.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::Pid;

use super::notification::{Call, Listener, Reply, receive_listener};
use super::processes::{ProcessCounter, is_member};
use super::visibility::Visibility;
use super::{calls, lookups, metadata, proc_files};
use crate::sys::Sandbox;

pub struct Supervisor<'a> {
    sandbox: &'a Sandbox<'a>,
    /// The tool's folder, without symbolic links.
    folder: PathBuf,
    visibility: Visibility,
    /// The id of the tool's process group, or 0 until the tool has started.
    group: AtomicI32,
    has_too_many_processes: AtomicBool,
}

impl<'a> Supervisor<'a> {
    pub fn new(sandbox: &'a Sandbox) -> io::Result<Self> {
        let folder = fs_err::canonicalize(sandbox.writable)?;
        let visibility = Visibility::new(sandbox);
        Ok(Self {
            sandbox,
            folder,
            visibility,
            group: 0.into(),
            has_too_many_processes: false.into(),
        })
    }

    pub fn group(&self) -> Option<Pid> {
        Pid::from_raw(self.group.load(Ordering::Relaxed))
    }

    pub fn has_too_many_processes(&self) -> bool {
        self.has_too_many_processes.load(Ordering::Relaxed)
    }

    /// Answers calls until `channel` is shut down. Each attempt to start the tool sends a listener
    /// of its own.
    pub fn serve(&self, channel: &UnixStream) -> io::Result<()> {
        while let Some((leader, listener)) = receive_listener(channel)? {
            self.group.store(leader.as_raw_pid(), Ordering::Relaxed);
            let mut process_counter =
                ProcessCounter::new(leader, self.sandbox.max_processes, self.sandbox.max_threads);
            while wait_for_call(&listener, channel)? {
                if let Some(call) = listener.receive()? {
                    listener.reply(&call, self.decide(&call, leader, &mut process_counter)?)?;
                }
            }
        }
        Ok(())
    }

    fn decide(
        &self,
        call: &Call,
        group: Pid,
        process_counter: &mut ProcessCounter,
    ) -> io::Result<Reply> {
        if let Some(before_disk_change) = self.sandbox.before_disk_change {
            before_disk_change();
        }
        if let Some(reply) = lookups::answer(call, &self.visibility) {
            return Ok(reply);
        }
        let only_if = |is_allowed| {
            if is_allowed {
                Reply::Proceed
            } else {
                Reply::Fail(Errno::PERM)
            }
        };
        Ok(match call.number {
            libc::SYS_openat => proc_files::open(call, 1),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => proc_files::open(call, 0),
            libc::SYS_clone => {
                self.admit(process_counter, call.int(0) & libc::CLONE_THREAD == 0)?
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_fork | libc::SYS_vfork => self.admit(process_counter, true)?,
            libc::SYS_rt_sigaction => restart_calls_after_handler(call),
            libc::SYS_setpriority => {
                let is_one_process = call.int(0) == libc::PRIO_PROCESS as i32;
                only_if(is_one_process && (call.int(1) == 0 || is_member(call.int(1), group)))
            }
            number if calls::PROCESS_SETTINGS.contains(&number) => {
                only_if(is_member(call.int(0), group))
            }
            number if calls::SIGNALS.contains(&number) => decide_signal(call, group),
            number if is_guarded_by_landlock(number) => Reply::Proceed,
            _ => match metadata::change(call, &self.folder, self.sandbox.max_file_bytes) {
                Ok(()) => Reply::Done,
                Err(error) => Reply::Fail(error),
            },
        })
    }

    fn admit(&self, process_counter: &mut ProcessCounter, is_process: bool) -> io::Result<Reply> {
        if !self.has_too_many_processes() && process_counter.admit(is_process)? {
            return Ok(Reply::Proceed);
        }
        self.has_too_many_processes.store(true, Ordering::Relaxed);
        Ok(Reply::Fail(Errno::AGAIN))
    }
}

/// Returns false if no more calls will come from this listener.
fn wait_for_call(listener: &Listener, channel: &UnixStream) -> io::Result<bool> {
    let mut sources = [
        PollFd::new(&listener.0, PollFlags::IN),
        PollFd::new(channel, PollFlags::IN),
    ];
    loop {
        retry_on_intr(|| poll(&mut sources, None))?;
        let [from_listener, from_channel] = [sources[0].revents(), sources[1].revents()];
        if !from_channel.is_empty() || from_listener.contains(PollFlags::HUP) {
            return Ok(false);
        }
        // The listener reports an error, and no call, if a signal interrupts the kernel's check.
        if from_listener.contains(PollFlags::IN) {
            return Ok(true);
        }
    }
}

fn is_guarded_by_landlock(number: libc::c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if calls::legacy::DISK_CHANGES.contains(&number) || calls::legacy::LOOKUPS.contains(&number) {
        return true;
    }
    calls::DISK_CHANGES.contains(&number) || calls::LOOKUPS.contains(&number)
}

/// Allows a signal to one of the tool's own processes, or to its whole group.
fn decide_signal(call: &Call, group: Pid) -> Reply {
    let target = call.int(0);
    // As an argument of `kill`, -1 means every process, and another negative number means a process
    // group.
    if is_member(target, group) || target == -group.as_raw_pid() {
        return Reply::Proceed;
    }
    // A program that polls for the end of its child expects to be told that there is no such
    // process.
    let is_gone = target > 0 && !std::path::Path::new(&format!("/proc/{target}")).exists();
    Reply::Fail(if is_gone { Errno::SRCH } else { Errno::PERM })
}

/// Adds `SA_RESTART` to the handler that a process is installing for `SIGCHLD`.
///
/// A signal interrupts a call that is waiting for the supervisor. Without this flag, the call then
/// fails with `EINTR`, which no program expects of `fork`. Debian's `sh` would fail at random when
/// one command of a pipeline ends early.
fn restart_calls_after_handler(call: &Call) -> Reply {
    // The kernel's `struct sigaction` starts with the handler and the flags.
    let address = call.arguments[1];
    if address != 0
        && let Ok([_handler, flags]) = call.read_integers(address)
    {
        call.try_write(
            address + 8,
            &(flags | i64::from(libc::SA_RESTART)).to_ne_bytes(),
        );
    }
    Reply::Proceed
}
