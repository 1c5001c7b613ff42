//! Writes that the index has yet to take.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::graph::Key;
use crate::store::clock::Time;

/// These bound what a project can hold in the cache without the index having counted it.
const MOST_BYTES: u64 = 512 << 10;
const MOST_USES: usize = 128;

/// What the index holds for one key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub status: i32,
    pub outputs: BTreeMap<String, Digest>,
}

impl Entry {
    /// Every blob that the entry under `key` needs.
    pub fn blobs(&self, key: Key) -> impl Iterator<Item = Digest> {
        self.outputs
            .values()
            .copied()
            .chain([key.description_digest()])
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    pub entries: BTreeMap<Key, Entry>,
    pub uses: BTreeMap<Key, Time>,
    pub added_bytes: u64,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.uses.is_empty() && self.added_bytes == 0
    }

    /// Whether it may go uncounted in a cache that has to stay under `limit`.
    pub fn hardly_counts(&self, limit: u64) -> bool {
        self.added_bytes <= MOST_BYTES.min(limit / 1000) && self.uses.len() <= MOST_USES
    }

    pub fn note_use(&mut self, key: Key, time: Time) {
        let latest = self.uses.entry(key).or_default();
        *latest = time.max(*latest);
    }

    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        other
            .uses
            .into_iter()
            .for_each(|(key, time)| self.note_use(key, time));
        self.added_bytes += other.added_bytes;
    }
}
