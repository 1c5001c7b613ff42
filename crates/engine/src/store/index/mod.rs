//! The index from keys to results, shared between processes.
//!
//! sled admits one process at a time. So a build leases it for a burst of look-ups, and a timer thread hands it back
//! as soon as the burst ends. Writes wait in memory, for the end of a lease or until there is a batch of them.

mod batch;
mod database;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use batch::{Batch, Entry};
pub use database::{Database, Held, LEAST_ROOM, Row};
use parking_lot::Mutex;

use super::clock::{Clock, Time};
use super::{Layout, Miss};
use crate::graph::Key;

/// How long a build waits for another process to let go of the index.
pub const PATIENCE: Duration = Duration::from_secs(1);

/// A pause this long means that the build is waiting for a tool.
const IDLE: Time = 5;
/// Other processes get a turn at least this often.
const LONGEST_LEASE: Time = 400;
/// Until they are written, results are unknown to other processes, and lost if this one is killed.
const WRITE_DELAY: Time = 500;
/// Opening a large index is slow, so a build that keeps making results waits longer each time, up to this.
const LONGEST_WRITE_DELAY: Time = 2000;

pub struct Index {
    state: Arc<Mutex<State>>,
    /// Beside the lock, since an urgent node asks for it and must not wait.
    has_given_up: Arc<AtomicBool>,
}

struct State {
    layout: Layout,
    clock: Clock,
    lease: Option<Lease>,
    pending: Batch,
    /// What the last round left to the verdict cache, for the next one to find before it has read that.
    left: BTreeMap<Key, Entry>,
    /// When this process first added to `pending`. `None` if all of that was adopted.
    pending_since: Option<Time>,
    write_delay: Time,
    /// Once patience has run out, the index is taken only if it is free at once.
    is_held: bool,
    has_given_up: Arc<AtomicBool>,
    /// The size of the cache when this build last added to it.
    total_bytes: Option<u64>,
}

struct Lease {
    database: Database,
    taken: Time,
    last_used: Time,
}

impl Index {
    pub fn new(layout: &Layout, clock: &Clock) -> Self {
        let has_given_up = Arc::new(AtomicBool::new(false));
        let state = State {
            layout: layout.clone(),
            clock: clock.clone(),
            lease: None,
            pending: Batch::default(),
            left: BTreeMap::new(),
            pending_since: None,
            write_delay: WRITE_DELAY,
            is_held: false,
            has_given_up: has_given_up.clone(),
            total_bytes: None,
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            has_given_up,
        }
    }

    pub fn get(&self, key: Key) -> anyhow::Result<Result<Entry, Miss>> {
        let state = &mut *self.state.lock();
        if let Some(entry) = state.pending.entries.get(&key).or(state.left.get(&key)) {
            return Ok(Ok(entry.clone()));
        }
        if state.lease.is_none() {
            let Some(database) = state.open()? else {
                return Ok(Err(Miss::IndexHeld));
            };
            state.lease = Some(Lease {
                database,
                taken: state.clock.now(),
                last_used: state.clock.now(),
            });
            self.end_lease_later()?;
        }
        let lease = state.lease.as_mut().expect("it was just taken");
        let entry = lease.database.get(key)?;
        lease.last_used = state.clock.now();
        Ok(entry.ok_or(Miss::NoEntry))
    }

    pub fn put(&self, key: Key, entry: Entry, added_bytes: u64) {
        let mut state = self.state.lock();
        let now = state.clock.now();
        let pending = state.pending();
        pending.entries.insert(key, entry);
        pending.note_use(key, now);
        pending.added_bytes += added_bytes;
        if state.lease.is_none()
            && state
                .pending_since
                .is_some_and(|since| now > since + state.write_delay)
        {
            state.write_delay = (state.write_delay * 2).min(LONGEST_WRITE_DELAY);
            state.write_in_passing();
        }
    }

    pub fn note_use(&self, key: Key, time: Time) {
        self.state.lock().pending().note_use(key, time);
    }

    pub fn note_growth(&self, bytes: u64) {
        self.state.lock().pending().added_bytes += bytes;
    }

    /// Takes over writes that an earlier build left. They are no reason to open the index.
    pub fn adopt(&self, batch: Batch) {
        self.state.lock().pending.extend(batch);
    }

    pub fn has_just_given_up(&self) -> bool {
        self.has_given_up.swap(false, Relaxed)
    }

    /// Writes what is pending, unless the index is closed and that `may_wait`. Returns what was not written.
    pub fn file(&self, may_wait: impl Fn(&Batch) -> bool) -> anyhow::Result<Batch> {
        let mut state = self.state.lock();
        if state.lease.is_some() || state.pending_since.is_some() && !may_wait(&state.pending) {
            state.write_and_release()?;
        }
        state.pending_since = None;
        state.left = state.pending.entries.clone();
        Ok(std::mem::take(&mut state.pending))
    }

    /// Returns the size of the cache if this build made it grow, or was told to `recount` it.
    pub fn close(&self, recount: bool) -> anyhow::Result<Option<u64>> {
        let mut state = self.state.lock();
        state.lease = None;
        if recount && let Some(mut database) = state.open()? {
            state.total_bytes = Some(database.recount()?);
        }
        state.is_held = false;
        state.write_delay = WRITE_DELAY;
        Ok(state.total_bytes.take())
    }

    fn end_lease_later(&self) -> std::io::Result<()> {
        let state = Arc::clone(&self.state);
        let timer = move || {
            loop {
                std::thread::sleep(Duration::from_millis(IDLE) / 2);
                let mut state = state.lock();
                let (Some(lease), now) = (&state.lease, state.clock.now()) else {
                    return;
                };
                if now.abs_diff(lease.last_used) > IDLE || now.abs_diff(lease.taken) > LONGEST_LEASE
                {
                    return state.write_in_passing();
                }
            }
        };
        std::thread::Builder::new()
            .name("index".into())
            .spawn(timer)
            .map(drop)
    }
}

impl State {
    fn pending(&mut self) -> &mut Batch {
        self.pending_since.get_or_insert_with(|| self.clock.now());
        &mut self.pending
    }

    /// `None` if another process holds it.
    fn open(&mut self) -> anyhow::Result<Option<Database>> {
        database::check_room(&self.layout)?;
        let opened = Database::open(
            &self.layout,
            if self.is_held {
                Duration::ZERO
            } else {
                PATIENCE
            },
        );
        let is_held = opened.as_ref().is_err_and(|error| error.is::<Held>());
        self.has_given_up
            .fetch_or(is_held && !self.is_held, Relaxed);
        self.is_held = is_held;
        if is_held { Ok(None) } else { opened.map(Some) }
    }

    /// The writes stay pending after a failure, and the end of the round reports it if it lasts.
    fn write_in_passing(&mut self) {
        if let Err(error) = self.write_and_release() {
            tracing::warn!(%error, "index not written");
        }
    }

    fn write_and_release(&mut self) -> anyhow::Result<()> {
        let leased = self.lease.take().map(|lease| lease.database);
        if self.pending_since.is_none() {
            return Ok(());
        }
        let Some(mut database) = leased.map_or_else(|| self.open(), |leased| Ok(Some(leased)))?
        else {
            return Ok(());
        };
        let total_bytes = database.write(&mut self.pending)?;
        self.pending_since = None;
        if std::mem::take(&mut self.pending).added_bytes > 0 {
            self.total_bytes = Some(total_bytes);
        }
        Ok(())
    }
}
