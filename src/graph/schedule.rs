//! Who runs when: the thread pool, the job slots, and cancellation.

use parking_lot::{Condvar, Mutex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Fault;

/// Tells a build to stop. Clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<(), Fault> {
        if self.is_cancelled() { Err(Fault::Cancelled) } else { Ok(()) }
    }
}

/// Calls `work` on each item, starting them in order. A panic costs that item alone.
///
/// Workers block while they wait for a shared node, so there should be more of them than there are [`Slots`].
pub fn in_parallel<T: Sync>(items: &[T], workers: usize, work: impl Fn(&T) + Sync) -> anyhow::Result<()> {
    let next = AtomicUsize::new(0);
    let drain = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            // The panic hook has printed the message, and whoever counts the items finds this one missing.
            let _ = catch_unwind(AssertUnwindSafe(|| work(item)));
        }
    };
    match workers.min(items.len()) {
        0 | 1 => drain(),
        workers => rayon::ThreadPoolBuilder::new().num_threads(workers - 1).build()?.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| drain());
            drain();
        }),
    }
    Ok(())
}

/// Limits how many processes run at once. First come, first served.
pub struct Slots {
    /// Tickets handed out, and the first ticket that may not enter yet.
    tickets: Mutex<(usize, usize)>,
    freed: Condvar,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { tickets: Mutex::new((0, count)), freed: Condvar::new() }
    }

    pub fn take(&self) -> Slot<'_> {
        let mut tickets = self.tickets.lock();
        let mine = tickets.0;
        tickets.0 += 1;
        self.freed.wait_while(&mut tickets, |tickets| mine >= tickets.1);
        Slot(self)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.tickets.lock().1 += 1;
        self.0.freed.notify_all();
    }
}
