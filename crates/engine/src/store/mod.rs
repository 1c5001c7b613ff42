//! The cache on disk: blobs named by their content, and an index from keys to them. See `cache-schema/`.

mod blobs;
mod clock;
mod collect;
mod index;
mod layout;
mod scratch;
#[cfg(test)]
mod tests;
mod verdicts;

use std::path::Path;

pub use clock::Clock;
pub use collect::Budget;
pub use layout::Layout;
pub use scratch::Scratch;
pub use verdicts::{Record, VerdictCache};

use self::index::{Batch, Entry, Held, Index};
use crate::digest::Digest;
use crate::graph::{Description, Key, Outcome};

/// Why a key has no outcome in the store.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Miss {
    #[error("no description has its key")]
    Unknown,
    #[error("the index has no entry for it")]
    NoEntry,
    #[error("another process holds the index")]
    IndexHeld,
    #[error("blob {0} is missing or damaged")]
    LostBlob(Digest),
}

/// One process's use of the cache. Opening one touches no file.
pub struct Store {
    layout: Layout,
    clock: Clock,
    index: Index,
    pub scratch: Scratch,
}

impl Store {
    pub fn open(layout: &Layout, clock: Clock) -> Self {
        Self {
            layout: layout.clone(),
            index: Index::new(layout, &clock),
            clock,
            scratch: Scratch::new(layout),
        }
    }

    /// The whole outcome, checked. Damage is a miss; an error means that the cache cannot be used at all.
    pub fn get(&self, key: Key) -> anyhow::Result<Result<Outcome, Miss>> {
        // An entry is whole only with its description.
        if self.read_blob(key.description_digest()).is_err() {
            return Ok(Err(Miss::Unknown));
        }
        let whole = |entry: Entry| {
            Ok(Outcome {
                status: entry.status,
                outputs: self.read_blobs(entry.outputs)?,
            })
        };
        Ok(self.index.get(key)?.and_then(whole))
    }

    pub fn put(&self, description: &Description, outcome: &Outcome) -> anyhow::Result<()> {
        let description = description.encode();
        let mut added = 0;
        for blob in outcome.outputs.values().chain([&description]) {
            added += self.write_blob(blob)?;
        }
        let outputs = outcome
            .outputs
            .iter()
            .map(|(name, blob)| (name.clone(), blob.digest()))
            .collect();
        let key = Key::from_description_digest(description.digest());
        self.index.put(
            key,
            Entry {
                status: outcome.status,
                outputs,
            },
            added,
        );
        Ok(())
    }

    /// Makes an entry the most recently used.
    pub fn note_use(&self, key: Key) {
        self.index.note_use(key, self.clock.now());
    }

    /// What the key was made from, if it is still here.
    pub fn description(&self, key: Key) -> Option<Description> {
        serde_json::from_slice(self.read_blob(key.description_digest()).ok()?.bytes()).ok()
    }

    /// That of the project at `root`. The results that it holds for the index can be found from now on.
    pub fn verdict_cache(&self, root: &Path) -> VerdictCache<'_> {
        let cache = VerdictCache::read(self, self.layout.verdict_cache(root));
        self.index.adopt(cache.unfiled());
        cache
    }

    /// Whether patience with another process's hold on the index has run out since this was last asked.
    pub fn has_just_given_up(&self) -> bool {
        self.index.has_just_given_up()
    }

    /// Writes what is pending to the index, and lets go of that. Returns what is left for the verdict cache to keep:
    /// a few results if they `may_wait`, and all of them if the index is held.
    pub fn file_results(&self, may_wait: bool, most_bytes: u64) -> anyhow::Result<Batch> {
        self.index
            .file(|pending| may_wait && pending.hardly_counts(most_bytes))
    }

    /// Ends a round. Collects if the cache has outgrown `most_bytes`.
    pub fn close(&self, most_bytes: u64) -> anyhow::Result<()> {
        // A killed build has written blobs that it never counted.
        if self
            .index
            .close(self.scratch.take_found_abandoned())?
            .is_none_or(|bytes| bytes <= most_bytes)
        {
            return Ok(());
        }
        // Going well under the limit keeps the next builds from collecting again.
        match self.collect(
            Budget {
                bytes: most_bytes / 5 * 4,
                age: None,
            },
            index::PATIENCE,
        ) {
            Err(error) if !error.is::<Held>() => Err(error),
            _ => Ok(()),
        }
    }
}
