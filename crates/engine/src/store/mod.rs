//! The cache on disk. Each result is a record in a pack, and an index leads from a key to its record.
//! `cache-schema/README.md` in the repository documents the format.

mod blobs;
mod clock;
mod collect;
mod index;
mod inventory;
mod layout;
mod migrations;
mod packs;
mod record;
mod scratch;
#[cfg(test)]
mod tests;
mod usage;
mod verdicts;

use std::path::Path;
use std::sync::Once;

pub use clock::Clock;
pub use collect::Budget;
pub use layout::Layout;
pub use record::StoredOutputs;
pub use scratch::Scratch;
pub use verdicts::{VerdictCache, VerdictRecord};

use self::index::{Batch, Entry, Index, IndexLocked};
use self::packs::Packs;
use crate::digest::Digest;
use crate::graph::{Description, Key, Outcome};

/// Why a key has no outcome in the store.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Miss {
    #[error("the index has no entry for it")]
    NoEntry,
    #[error("another process holds the index")]
    IndexHeld,
    #[error("its record is missing or damaged")]
    LostRecord,
    #[error("blob {0} is missing or damaged")]
    LostBlob(Digest),
}

/// A process's handle to the cache. Opening a store touches no file.
pub struct Store {
    layout: Layout,
    clock: Clock,
    index: Index,
    packs: Packs,
    migration: Once,
    pub scratch: Scratch,
}

impl Store {
    pub fn open(layout: &Layout, clock: Clock) -> Self {
        Self {
            layout: layout.clone(),
            index: Index::new(layout, &clock),
            packs: Packs::new(layout),
            migration: Once::new(),
            clock,
            scratch: Scratch::new(layout),
        }
    }

    /// Returns the outcome for `key`, after checking its record and its blobs. Damage gives a
    /// [`Miss`]. An error means that the cache cannot be used at all.
    pub fn get(&self, key: Key) -> anyhow::Result<Result<Outcome, Miss>> {
        self.look_up(key, |entry| self.read_outcome(key, entry))
    }

    fn look_up<T>(
        &self,
        key: Key,
        read: impl Fn(&Entry) -> Result<T, Miss>,
    ) -> anyhow::Result<Result<T, Miss>> {
        self.migrate(index::LOCK_TIMEOUT);
        let unwritten = match self.index.get_unwritten(key).map(|entry| read(&entry)) {
            Some(Ok(found)) => return Ok(Ok(found)),
            unwritten => unwritten,
        };
        // If an unwritten entry cannot be read, a collection may have moved its record, and put
        // the new location into the index.
        Ok(match self.index.get_written(key)? {
            Ok(entry) => read(&entry),
            Err(miss) => unwritten.unwrap_or(Err(miss)),
        })
    }

    pub fn put(&self, description: &Description, outcome: &Outcome) -> anyhow::Result<()> {
        let description = description.encode();
        let (entry, added_bytes) = self.write_record(&description, outcome)?;
        let key = Key::from_description_digest(description.digest());
        self.index.put(key, entry, added_bytes);
        Ok(())
    }

    /// Marks an entry as the most recently used, so that it is evicted last.
    pub fn note_use(&self, key: Key) {
        self.index.note_use(key, self.clock.now());
    }

    /// Returns the description from which `key` was made, if it is still stored.
    pub fn description(&self, key: Key) -> Option<Description> {
        let found = self.look_up(key, |entry| self.read_description(key, entry));
        serde_json::from_slice(&found.ok()?.ok()?).ok()
    }

    /// Reads the verdict cache of the project at `root`. From now on, [`Self::get`] also finds the
    /// results that the verdict cache holds on behalf of the index.
    pub fn verdict_cache(&self, root: &Path) -> VerdictCache<'_> {
        let cache = VerdictCache::read(self, self.layout.verdict_cache(root));
        self.index.adopt(cache.unfiled());
        cache
    }

    /// Returns whether a wait for another process to release the index has timed out since the last
    /// call.
    pub fn has_just_given_up(&self) -> bool {
        self.index.has_just_given_up()
    }

    /// Writes the pending results to the index, and releases the index. Returns the results that
    /// were not written, which the verdict cache must keep instead. Nothing is written if another
    /// process holds the index, or if `may_defer` is set and the results are small compared with
    /// `max_bytes`, the limit on the cache's size.
    pub fn file_results(&self, may_defer: bool, max_bytes: u64) -> anyhow::Result<Batch> {
        self.index
            .flush(|pending| may_defer && pending.is_negligible(max_bytes))
    }

    /// Ends a round, and evicts entries if the cache has grown beyond `max_bytes`.
    pub fn close(&self, max_bytes: u64) -> anyhow::Result<()> {
        // A killed build may have written results that it never added to the recorded size.
        let must_recount = self.scratch.take_found_abandoned();
        let size = self.index.close(must_recount)?;
        if size.is_none_or(|bytes| bytes <= max_bytes) {
            return Ok(());
        }
        // Going well under the limit keeps the next builds from collecting again.
        let budget = Budget {
            bytes: max_bytes / 5 * 4,
            age: None,
        };
        match self.collect(budget, index::LOCK_TIMEOUT) {
            Err(error) if !error.is::<IndexLocked>() => Err(error),
            _ => Ok(()),
        }
    }
}
