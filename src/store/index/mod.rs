//! The index from keys to results, shared between processes.
//!
//! sled admits one process at a time. So a build leases it for a burst of look-ups, and a timer thread hands it back
//! as soon as the burst ends. Writes wait in memory, for the end of a lease or for a timer of their own.

mod batch;
mod database;

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use database::{Database, LEAST_ROOM, Row};
use serde::{Deserialize, Serialize};

use self::batch::Batch;
use super::Layout;
use crate::digest::Digest;
use crate::graph::Key;

/// A pause this long means that the build is waiting for a tool.
const IDLE: Duration = Duration::from_millis(5);
/// Other processes get a turn at least this often.
const LONGEST_LEASE: Duration = Duration::from_millis(400);

/// Until they are written, results are unknown to other processes, and lost if this one is killed.
const WRITE_DELAY: Duration = Duration::from_millis(500);

/// What the index holds for one key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub status: i32,
    pub outputs: BTreeMap<String, Digest>,
}

impl Entry {
    /// Every blob that the entry under `key` needs.
    pub fn blobs(&self, key: Key) -> impl Iterator<Item = Digest> {
        self.outputs.values().copied().chain([key.description_digest()])
    }
}

/// Milliseconds since 1970.
pub type Time = u64;

pub fn time(moment: SystemTime) -> Time {
    moment.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Time)
}

pub fn now() -> Time {
    time(SystemTime::now())
}

pub struct Index(Arc<Mutex<State>>);

struct State {
    layout: Layout,
    lease: Option<Lease>,
    pending: Batch,
    /// The size of the cache when this build last added to it.
    total_bytes: Option<u64>,
}

struct Lease {
    database: Database,
    taken: Instant,
    last_used: Instant,
}

impl Index {
    pub fn new(layout: &Layout) -> Self {
        let state = State { layout: layout.clone(), lease: None, pending: Batch::default(), total_bytes: None };
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn get(&self, key: Key) -> anyhow::Result<Option<Entry>> {
        let mut state = self.0.lock();
        if let Some(entry) = state.pending.entries.get(&key) {
            return Ok(Some(entry.clone()));
        }
        let lease = match &mut state.lease {
            Some(lease) => lease,
            None => {
                let (database, taken) = (Database::open(&state.layout)?, Instant::now());
                self.end_lease_later(taken)?;
                state.lease.insert(Lease { database, taken, last_used: taken })
            }
        };
        let entry = lease.database.get(key);
        lease.last_used = Instant::now();
        entry
    }

    pub fn put(&self, key: Key, entry: Entry, added_bytes: u64) {
        let mut state = self.0.lock();
        if state.pending.entries.is_empty() {
            let state = Arc::downgrade(&self.0);
            std::thread::spawn(move || {
                std::thread::sleep(WRITE_DELAY);
                state.upgrade().inspect(|state| state.lock().write_in_background());
            });
        }
        state.pending.entries.insert(key, entry);
        state.pending.note_use(key, now());
        state.pending.added_bytes += added_bytes;
    }

    pub fn note_use(&self, key: Key, time: Time) {
        self.0.lock().pending.note_use(key, time);
    }

    pub fn note_growth(&self, bytes: u64) {
        self.0.lock().pending.added_bytes += bytes;
    }

    /// Hands what is pending to `keep`, if the index is closed and it may wait on disk.
    pub fn set_aside(&self, limit: u64, keep: impl Fn(&[u8]) -> std::io::Result<()>) -> std::io::Result<()> {
        let mut state = self.0.lock();
        if state.lease.is_none() && state.pending.may_wait(&state.layout, limit) {
            keep(&serde_json::to_vec(&state.pending)?)?;
            state.pending = Batch::default();
        }
        Ok(())
    }

    /// Writes what is pending. Returns the size of the cache if this build made it grow, or was told to `recount` it.
    pub fn close(&self, recount: bool) -> anyhow::Result<Option<u64>> {
        let mut state = self.0.lock();
        state.write_and_release()?;
        if recount {
            state.total_bytes = Some(Database::open(&state.layout)?.recount()?);
        }
        Ok(state.total_bytes.take())
    }

    fn end_lease_later(&self, taken: Instant) -> std::io::Result<()> {
        let state = Arc::clone(&self.0);
        let timer = move || {
            loop {
                std::thread::sleep(IDLE / 2);
                let mut state = state.lock();
                let Some(lease) = state.lease.as_ref().filter(|lease| lease.taken == taken) else { return };
                if lease.last_used.elapsed() > IDLE || taken.elapsed() > LONGEST_LEASE {
                    return state.write_in_background();
                }
            }
        };
        std::thread::Builder::new().name("index".into()).spawn(timer).map(drop)
    }
}

impl State {
    /// The writes stay pending after a failure, and `close` reports it if it lasts.
    fn write_in_background(&mut self) {
        if let Err(error) = self.write_and_release() {
            tracing::warn!(%error, "index not written");
        }
    }

    fn write_and_release(&mut self) -> anyhow::Result<()> {
        let lease = self.lease.take();
        if self.pending.is_empty() {
            return Ok(());
        }
        let mut database = lease.map_or_else(|| Database::open(&self.layout), |lease| Ok(lease.database))?;
        let total_bytes = self.pending.write(&mut database, &self.layout)?;
        if std::mem::take(&mut self.pending).added_bytes > 0 {
            self.total_bytes = Some(total_bytes);
        }
        Ok(())
    }
}
