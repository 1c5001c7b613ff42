//! Limits how many processes run here at once, and lets a process that is being retried run alone.

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::graph::{Cancel, Fault};
use crate::sys::TICK;

pub struct Slots {
    count: usize,
    /// Whether a solo run, which is a process that must run alone, keeps other processes from
    /// starting while it runs or waits.
    solo_runs_block: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// The number of solo runs that are running or waiting.
    solo_runs: usize,
    /// How many slots have ever been taken.
    taken: u64,
}

pub struct Slot<'a> {
    slots: &'a Slots,
    is_solo: bool,
    started_alone: bool,
    /// The value of [`State::taken`] just after this slot was taken.
    number: u64,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            solo_runs_block: true,
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Returns slots for `watch`, where the work for a new save must not wait for a tool that
    /// hangs. A solo run still starts only when nothing else is running.
    pub fn responsive(count: usize) -> Self {
        Self {
            solo_runs_block: false,
            ..Self::new(count)
        }
    }

    pub fn take(&self, cancel: &Cancel) -> Result<Slot<'_>, Fault> {
        let mut state = self.state.lock();
        while state.running >= self.count || (self.solo_runs_block && state.solo_runs > 0) {
            cancel.check()?;
            self.changed.wait_for(&mut state, TICK);
        }
        Ok(self.occupy(state, false))
    }

    /// Takes a slot for a solo run, after waiting until no other slot is in use.
    pub fn take_alone(&self, cancel: &Cancel) -> Result<Slot<'_>, Fault> {
        let mut state = self.state.lock();
        state.solo_runs += 1;
        while state.running > 0 {
            if cancel.is_cancelled() {
                state.solo_runs -= 1;
                return Err(Fault::Cancelled);
            }
            self.changed.wait_for(&mut state, TICK);
        }
        Ok(self.occupy(state, true))
    }

    fn occupy(&self, mut state: MutexGuard<State>, is_solo: bool) -> Slot<'_> {
        state.running += 1;
        state.taken += 1;
        Slot {
            slots: self,
            is_solo,
            started_alone: state.running == 1,
            number: state.taken,
        }
    }
}

impl Slot<'_> {
    /// Returns whether another slot has been in use at any time since this slot was taken.
    pub fn overlapped_other_work(&self) -> bool {
        !self.started_alone || self.slots.state.lock().taken != self.number
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        state.running -= 1;
        state.solo_runs -= usize::from(self.is_solo);
        self.slots.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a cancelled token, with which taking a slot fails instead of waiting.
    fn impatient() -> Cancel {
        let cancel = Cancel::default();
        cancel.cancel();
        cancel
    }

    #[test]
    fn a_solo_run_waits_for_other_work_and_other_work_waits_for_it() {
        let slots = Slots::new(4);
        let ordinary = slots.take(&impatient()).unwrap();
        assert!(slots.take_alone(&impatient()).is_err());
        assert!(
            slots.take(&impatient()).is_ok(),
            "a solo run that was cancelled blocks nothing"
        );
        drop(ordinary);
        let solo = slots.take_alone(&impatient()).unwrap();
        assert!(slots.take(&impatient()).is_err() && slots.take_alone(&impatient()).is_err());
        drop(solo);
        assert!(slots.take(&impatient()).is_ok());
    }

    #[test]
    fn new_work_does_not_wait_for_a_solo_run_while_watching() {
        let slots = Slots::responsive(2);
        let _solo = slots.take_alone(&impatient()).unwrap();
        assert!(slots.take(&impatient()).is_ok());
        assert!(slots.take_alone(&impatient()).is_err());
    }

    #[test]
    fn a_slot_knows_whether_other_work_overlapped_it() {
        let slots = Slots::new(2);
        let first = slots.take(&impatient()).unwrap();
        assert!(!first.overlapped_other_work());
        assert!(slots.take(&impatient()).unwrap().overlapped_other_work());
        assert!(first.overlapped_other_work());
    }
}
