//! Writes that have not been applied to the index yet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::graph::Key;
use crate::store::clock::Time;
use crate::store::packs::Location;

/// These limit how much a project can hold in the cache without the index having counted it.
const MAX_UNCOUNTED_BYTES: u64 = 512 << 10;
const MAX_UNCOUNTED_USES: usize = 128;

/// What the index holds for one key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Where the node's record is.
    pub location: Location,
    /// The blobs to which the record refers, so that a collection need not read the record.
    pub blobs: Vec<Digest>,
}

/// The time at which each key was last used.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LastUses(pub BTreeMap<Key, Time>);

impl LastUses {
    /// Records a use of `key`, unless a later use is already known.
    pub fn note(&mut self, key: Key, time: Time) {
        let latest = self.0.entry(key).or_default();
        *latest = time.max(*latest);
    }

    pub fn note_all(&mut self, uses: impl IntoIterator<Item = (Key, Time)>) {
        for (key, time) in uses {
            self.note(key, time);
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    pub entries: BTreeMap<Key, Entry>,
    pub uses: LastUses,
    pub added_bytes: u64,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.uses.0.is_empty() && self.added_bytes == 0
    }

    /// Returns whether this batch is small enough to go uncounted in a cache that must stay under
    /// `limit` bytes.
    pub fn is_negligible(&self, limit: u64) -> bool {
        self.added_bytes <= MAX_UNCOUNTED_BYTES.min(limit / 1000)
            && self.uses.0.len() <= MAX_UNCOUNTED_USES
    }

    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.uses.note_all(other.uses.0);
        self.added_bytes += other.added_bytes;
    }
}
