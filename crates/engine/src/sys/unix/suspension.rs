//! Handles Ctrl-Z. Each child leads its own process group, which the terminal's signal does not
//! reach, so hackbuild forwards the signal.

use std::io;
use std::process::Child;

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::unistd::{Pid, getpgrp};
use parking_lot::{Mutex, RwLock};

use crate::sys::Suspension;

type Listener = Box<dyn Fn(Suspension) + Send>;

/// This lock is shared while a child is being started and exclusive during a suspension, so that a
/// suspension misses no child.
static STARTING: RwLock<()> = RwLock::new(());
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());

/// Dedicates one thread to SIGTSTP. The other threads and the children inherit a mask that blocks
/// the signal. With a signal handler instead, a child that had not yet left hackbuild's group could
/// stop before `exec`, and `fg` would never continue it.
pub(super) fn handle_ctrl_z() {
    let ctrl_z = SigSet::from(Signal::SIGTSTP);
    ctrl_z.thread_block().expect("a valid signal");
    std::thread::spawn(move || {
        while ctrl_z.wait().is_ok() {
            suspend(&ctrl_z);
        }
    });
}

fn suspend(ctrl_z: &SigSet) {
    let _nothing_starts = STARTING.write();
    signal_groups(Signal::SIGSTOP);
    tell_listeners(Suspension::Begins);
    // SIGTSTP is used rather than SIGSTOP because the kernel ignores it when no shell could
    // continue hackbuild. The process stops as soon as the signal is unblocked, and resumes from
    // there after `fg`.
    let _ = raise(Signal::SIGTSTP);
    let _ = ctrl_z.thread_unblock();
    let _ = ctrl_z.thread_block();
    tell_listeners(Suspension::Ended);
    signal_groups(Signal::SIGCONT);
}

fn signal_groups(signal: Signal) {
    for &group in GROUPS.lock().iter() {
        // The call fails only if the group has no processes left.
        let _ = killpg(group, signal);
    }
}

fn tell_listeners(suspension: Suspension) {
    for listener in LISTENERS.lock().iter() {
        listener(suspension);
    }
}

/// Registers `listener` to be called before and after each suspension by Ctrl-Z.
pub fn on_suspension(listener: impl Fn(Suspension) + Send + 'static) {
    LISTENERS.lock().push(Box::new(listener));
}

/// Suspends the job as the terminal would for Ctrl-Z. A terminal in raw mode does not do so itself.
pub fn suspend_job() {
    let _ = killpg(getpgrp(), Signal::SIGTSTP);
}

/// While this value exists, its process group is stopped and continued together with hackbuild.
pub(super) struct JobMember(Pid);

impl JobMember {
    /// Calls `spawn`, which must start the leader of a new group, and registers that group.
    pub(super) fn start(spawn: impl FnOnce() -> io::Result<Child>) -> io::Result<(Child, Self)> {
        let _no_suspension = STARTING.read();
        let leader = spawn()?;
        let group = Pid::from_raw(leader.id().cast_signed());
        GROUPS.lock().push(group);
        Ok((leader, Self(group)))
    }
}

impl Drop for JobMember {
    fn drop(&mut self) {
        GROUPS.lock().retain(|&group| group != self.0);
    }
}
