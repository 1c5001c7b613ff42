//! Writes that the index has yet to take. A small batch may wait on disk for whoever opens the index next, since
//! opening it takes longer than all the rest of a script's test.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Database, Entry, Time};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;
use crate::store::Layout;

/// These bound what the cache can hold without having counted it.
const MOST_WAITING: usize = 32;
const MOST_BYTES: u64 = 16 << 10;
const MOST_USES: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    pub entries: HashMap<Key, Entry>,
    pub uses: HashMap<Key, Time>,
    pub added_bytes: u64,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.uses.is_empty() && self.added_bytes == 0
    }

    /// Whether it may wait in a cache that has to stay under `limit`.
    pub fn may_wait(&self, layout: &Layout, limit: u64) -> bool {
        let is_small = !self.is_empty() && self.added_bytes <= MOST_BYTES && self.uses.len() <= MOST_USES;
        let hardly_counts = MOST_BYTES * MOST_WAITING as u64 <= limit / 1000;
        is_small && hardly_counts && files::entries(&layout.waiting()).is_ok_and(|waiting| waiting.len() < MOST_WAITING)
    }

    /// Returns the size of the cache.
    pub fn write(&mut self, database: &mut Database, layout: &Layout) -> anyhow::Result<u64> {
        // Collection holds the index too, so no entry is ever written whose blobs it has just removed.
        self.entries.retain(|&key, entry| entry.blobs(key).all(|blob| layout.blob(blob).exists()));
        database.write(&self.entries, &self.uses, self.added_bytes)
    }

    /// Moves the batches that are waiting into the index, and drops damaged ones.
    pub fn take_in(database: &mut Database, layout: &Layout) -> anyhow::Result<()> {
        let (mut all, waiting) = (Self::default(), files::entries(&layout.waiting())?);
        for file in &waiting {
            let bytes =
                std::fs::read(file.path()).ok().filter(|bytes| file.file_name() == *Digest::of(bytes).to_string());
            let Some(batch) = bytes.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok()) else {
                database.was_damaged = true;
                continue;
            };
            all.entries.extend(batch.entries);
            batch.uses.into_iter().for_each(|(key, time)| all.note_use(key, time));
            all.added_bytes += batch.added_bytes;
        }
        if !all.is_empty() {
            all.write(database, layout)?;
        }
        Ok(waiting.iter().try_for_each(|file| files::remove(&file.path()))?)
    }

    pub fn note_use(&mut self, key: Key, time: Time) {
        let latest = self.uses.entry(key).or_default();
        *latest = time.max(*latest);
    }
}
