//! The index from keys to results, shared between processes.
//!
//! Only one process can have a sled database open. So a build leases the index for a burst of
//! lookups, and a timer thread releases the index as soon as the burst ends. Writes wait in memory
//! until a lease ends, or until they have waited for long enough.

mod batch;
mod buckets;
mod database;
mod filter;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use batch::{Batch, Entry, LastUses};
pub use buckets::{Row, Rows};
pub use database::{Database, IndexLocked, MIN_FREE_BYTES, open_sled};
pub use filter::Filter;
use parking_lot::Mutex;

use super::clock::{Clock, Time};
use super::{Layout, Miss};
use crate::graph::Key;

/// How long a build waits for another process to release the index.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A pause of this many milliseconds between lookups means that the build is waiting for a tool.
const IDLE_TIMEOUT: Time = 5;
/// A lease ends after this many milliseconds, so that other processes get a turn.
const MAX_LEASE: Time = 400;
/// How many milliseconds results wait in memory. Until results are written, other processes cannot
/// find them, and they are lost if this process is killed.
const WRITE_DELAY: Time = 500;
/// Opening a large index is slow, so the delay doubles after each write, up to this limit.
const MAX_WRITE_DELAY: Time = 2000;

pub struct Index {
    state: Arc<Mutex<State>>,
    filter: Filter,
    /// This flag is outside the mutex, because an urgent node reads it and must not wait.
    has_given_up: Arc<AtomicBool>,
}

struct State {
    layout: Layout,
    clock: Clock,
    lease: Option<Lease>,
    pending: Batch,
    /// The entries that the last round handed to the verdict cache. They are kept so that the next
    /// round finds them even before it has read the verdict cache.
    handed_over: BTreeMap<Key, Entry>,
    /// When this process first added to `pending`. This is `None` if everything in `pending` was
    /// adopted from an earlier build.
    pending_since: Option<Time>,
    write_delay: Time,
    /// Whether the last attempt to open the index timed out. If so, later attempts do not wait.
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
            handed_over: BTreeMap::new(),
            pending_since: None,
            write_delay: WRITE_DELAY,
            is_held: false,
            has_given_up: has_given_up.clone(),
            total_bytes: None,
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            filter: Filter::in_folder(&layout.index()),
            has_given_up,
        }
    }

    /// Returns the entry for `key` that has not been written to the index yet, if there is one.
    pub fn get_unwritten(&self, key: Key) -> Option<Entry> {
        let state = self.state.lock();
        let pending = state.pending.entries.get(&key);
        pending.or(state.handed_over.get(&key)).cloned()
    }

    /// Looks `key` up in the database, which is opened only if the filter may contain the key.
    pub fn get_written(&self, key: Key) -> anyhow::Result<Result<Entry, Miss>> {
        if !self.filter.may_contain(key) {
            return Ok(Err(Miss::NoEntry));
        }
        let state = &mut *self.state.lock();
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
        pending.uses.note(key, now);
        pending.added_bytes += added_bytes;
        if state.lease.is_none()
            && state
                .pending_since
                .is_some_and(|since| now > since + state.write_delay)
        {
            state.write_delay = (state.write_delay * 2).min(MAX_WRITE_DELAY);
            state.try_write_and_release();
        }
    }

    pub fn note_use(&self, key: Key, time: Time) {
        self.state.lock().pending().uses.note(key, time);
    }

    pub fn note_growth(&self, bytes: u64) {
        self.state.lock().pending().added_bytes += bytes;
    }

    /// Takes over the writes that an earlier build left. These alone do not cause the index to be
    /// opened.
    pub fn adopt(&self, batch: Batch) {
        self.state.lock().pending.extend(batch);
    }

    pub fn has_just_given_up(&self) -> bool {
        self.has_given_up.swap(false, Relaxed)
    }

    /// Writes the pending batch, unless the index is not open and `may_defer` accepts the batch.
    /// Returns whatever was not written.
    pub fn flush(&self, may_defer: impl Fn(&Batch) -> bool) -> anyhow::Result<Batch> {
        let mut state = self.state.lock();
        if state.lease.is_some() || (state.pending_since.is_some() && !may_defer(&state.pending)) {
            state.write_and_release()?;
        }
        state.pending_since = None;
        state.handed_over = state.pending.entries.clone();
        Ok(std::mem::take(&mut state.pending))
    }

    /// Ends a round. Returns the size of the cache if this build made the cache grow, or if
    /// `recount` is set.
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

    /// Starts the timer thread that ends the present lease.
    fn end_lease_later(&self) -> std::io::Result<()> {
        let state = Arc::clone(&self.state);
        let timer = move || {
            loop {
                std::thread::sleep(Duration::from_millis(IDLE_TIMEOUT) / 2);
                let mut state = state.lock();
                let Some(lease) = &state.lease else {
                    return;
                };
                let now = state.clock.now();
                if now.abs_diff(lease.last_used) > IDLE_TIMEOUT
                    || now.abs_diff(lease.taken) > MAX_LEASE
                {
                    return state.try_write_and_release();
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
    /// Returns the pending batch, and records that this process has added to it.
    fn pending(&mut self) -> &mut Batch {
        self.pending_since.get_or_insert_with(|| self.clock.now());
        &mut self.pending
    }

    /// Opens the database. Returns `None` if another process holds it.
    fn open(&mut self) -> anyhow::Result<Option<Database>> {
        database::check_free_space(&self.layout)?;
        let timeout = if self.is_held {
            Duration::ZERO
        } else {
            LOCK_TIMEOUT
        };
        let opened = Database::open(&self.layout, timeout);
        let is_held = opened
            .as_ref()
            .is_err_and(|error| error.is::<IndexLocked>());
        self.has_given_up
            .fetch_or(is_held && !self.is_held, Relaxed);
        self.is_held = is_held;
        if is_held { Ok(None) } else { opened.map(Some) }
    }

    /// After a failure the writes stay pending. If the failure persists, it is reported at the end
    /// of the round.
    fn try_write_and_release(&mut self) {
        if let Err(error) = self.write_and_release() {
            tracing::warn!(%error, "index not written");
        }
    }

    fn write_and_release(&mut self) -> anyhow::Result<()> {
        let leased = self.lease.take().map(|lease| lease.database);
        if self.pending_since.is_none() {
            return Ok(());
        }
        let database = match leased {
            Some(database) => Some(database),
            None => self.open()?,
        };
        let Some(mut database) = database else {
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
