//! Ctrl-Z. Each child leads a process group of its own, which the terminal does not reach, so hackbuild passes it on.

use std::io;
use std::process::Child;

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::unistd::{Pid, getpgrp};
use parking_lot::{Mutex, RwLock};

use crate::sys::Suspension;

type Listener = Box<dyn Fn(Suspension) + Send>;

/// Shared while a child is being started, and exclusive during a suspension, so that no child is missed.
static STARTING: RwLock<()> = RwLock::new(());
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());

/// Leaves SIGTSTP to one thread. The others inherit it blocked, and so do the children. With a handler instead, a child
/// that had not yet left hackbuild's group could stop before its program began, where `fg` would never find it.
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
    // Not SIGSTOP: where no shell could continue hackbuild, the kernel ignores this one. The process stops as soon as
    // the signal is unblocked, and goes on from there after `fg`.
    let _ = raise(Signal::SIGTSTP);
    let _ = ctrl_z.thread_unblock();
    let _ = ctrl_z.thread_block();
    tell_listeners(Suspension::Ended);
    signal_groups(Signal::SIGCONT);
}

fn signal_groups(signal: Signal) {
    for &group in GROUPS.lock().iter() {
        // The only error is that nobody is left.
        let _ = killpg(group, signal);
    }
}

fn tell_listeners(suspension: Suspension) {
    for listener in LISTENERS.lock().iter() {
        listener(suspension);
    }
}

/// Has `listener` called before and after each suspension by Ctrl-Z.
pub fn on_suspension(listener: impl Fn(Suspension) + Send + 'static) {
    LISTENERS.lock().push(Box::new(listener));
}

/// Does what a terminal does for Ctrl-Z, when it is not in raw mode.
pub fn suspend_job() {
    let _ = killpg(getpgrp(), Signal::SIGTSTP);
}

/// Keeps a process group stopping and continuing with hackbuild, until dropped.
pub(super) struct JobMember(Pid);

impl JobMember {
    /// `spawn` starts the leader of the group.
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
