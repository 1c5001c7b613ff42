//! Runs a process again, with no other process running, if other work may have caused its failure.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Attempt, Conditions, Local};
use crate::exec::{Action, Program};
use crate::graph::{Computed, Fault};

/// A retried tool may run for this many times its timeout, provided that it spends the extra time
/// waiting for a processor.
const MAX_TIMEOUT_FACTOR: u32 = 10;

impl Local<'_> {
    /// Like [`Self::execute`], but a timeout or a full disk counts only if it happens again when
    /// the action runs alone. With `isolates_actions`, the same holds for every failure that cannot
    /// be cached, since another action may have taken all the memory.
    ///
    /// `tool_hangs` is shared by all the runs of one user's tool. It records that the tool has
    /// timed out alone.
    pub fn execute_with_retry(
        &self,
        action: &Action,
        isolates_actions: bool,
        tool_hangs: &AtomicBool,
    ) -> Result<Computed, Fault> {
        let slot = self.slots.take(self.cancel)?;
        let first = self.attempt(action, Conditions::usual(action));
        let deserves_retry = match &first.result {
            Ok(Computed { pure: true, .. }) | Err(Fault::Cancelled | Fault::Unbuilt) => false,
            Err(Fault::Timeout { .. } | Fault::Broken(_)) => true,
            Ok(_) | Err(Fault::Crash(_)) => isolates_actions && slot.overlapped_other_work(),
        };
        drop(slot);
        // A tool that had a processor for most of its time was not starved. Isolated actions ask for
        // more evidence, but only once, because a tool that hangs usually does so in every test.
        let is_known_hang = || {
            (!isolates_actions || tool_hangs.load(Ordering::Relaxed))
                && used_most_of_its_time(&first, action)
        };
        if !deserves_retry || is_known_hang() {
            return first.result;
        }

        let _slot = self.slots.take_alone(self.cancel)?;
        if is_known_hang() {
            return first.result;
        }
        let conditions = Conditions {
            max_wall_time: action.timeout.saturating_mul(MAX_TIMEOUT_FACTOR),
            check_each_write: matches!(first.result, Err(Fault::Broken(_))),
        };
        let second = self.attempt(action, conditions);
        if matches!(second.result, Err(Fault::Timeout { .. }))
            && matches!(action.program, Program::User(_))
        {
            if second.time_used.is_some_and(|used| used < action.timeout) {
                let subject = action.subject();
                return Err(Fault::Broken(format!(
                    "this machine is too busy to give {subject} its time"
                )));
            }
            tool_hangs.store(true, Ordering::Relaxed);
        }
        second.result
    }
}

/// Returns whether the attempt timed out even though it spent at most a quarter of its time waiting
/// for a processor.
fn used_most_of_its_time(attempt: &Attempt, action: &Action) -> bool {
    attempt
        .time_used
        .is_some_and(|used| used >= action.timeout / 4 * 3)
}
