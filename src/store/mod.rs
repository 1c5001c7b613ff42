//! The cache on disk: blobs named by their content, and an index from keys to them. See `cache-schema/`.

mod blobs;
mod collect;
mod index;
mod layout;
mod ledger;
mod scratch;

use std::collections::BTreeMap;
use std::path::Path;

pub use collect::Limits;
pub use layout::Layout;
pub use ledger::{Ledger, Page};
pub use scratch::Scratch;

use self::index::{Entry, Index};
use crate::digest::Digest;
use crate::graph::{Cache, Description, Key, Outcome};

/// One build's use of the cache. Opening one touches no file.
pub struct Store {
    layout: Layout,
    index: Index,
    /// Whether a hit makes an entry the most recently used.
    counts_uses: bool,
    pub scratch: Scratch,
}

impl Store {
    pub fn open(layout: &Layout) -> Self {
        Self { layout: layout.clone(), index: Index::new(layout), counts_uses: true, scratch: Scratch::new(layout) }
    }

    /// For a dry run, which must not change what is evicted next.
    pub fn ignore_uses(&mut self) {
        self.counts_uses = false;
    }

    /// What the key was made from, if it is still here.
    pub fn description(&self, key: Key) -> Option<Description> {
        serde_json::from_slice(self.read_blob(key.description_digest())?.bytes()).ok()
    }

    /// The ledger of the project at `root`.
    pub fn ledger(&self, root: &Path) -> Ledger<'_> {
        Ledger::read(self, self.layout.ledger(root))
    }

    /// Leaves a few new results for the index's next user to file, so that [`Self::close`] need not open it.
    pub fn set_aside(&self, most_bytes: u64) -> std::io::Result<()> {
        let keep = |batch: &[u8]| self.write_whole(&self.layout.waiting().join(Digest::of(batch).to_string()), batch);
        self.index.set_aside(most_bytes, keep)
    }

    /// Writes what is pending and lets go of the index. Collects if the cache has outgrown `most_bytes`.
    pub fn close(&self, most_bytes: u64) -> anyhow::Result<()> {
        // A killed build has written blobs that it never counted.
        if self.index.close(self.scratch.found_abandoned())?.is_some_and(|bytes| bytes > most_bytes) {
            // Going well under the limit keeps the next builds from collecting again.
            self.collect(Limits { bytes: most_bytes / 5 * 4, age: None })?;
        }
        Ok(())
    }
}

impl Cache for Store {
    fn get(&self, key: Key) -> anyhow::Result<Option<Outcome>> {
        // An entry is whole only with its description. Most misses end here, without waiting for the index.
        if self.read_blob(key.description_digest()).is_none() {
            return Ok(None);
        }
        let Some(entry) = self.index.get(key)? else { return Ok(None) };
        let outputs: Option<BTreeMap<_, _>> =
            entry.outputs.into_iter().map(|(name, digest)| Some((name, self.read_blob(digest)?))).collect();
        Ok(outputs.map(|outputs| {
            if self.counts_uses {
                self.index.note_use(key, index::now());
            }
            Outcome { status: entry.status, outputs }
        }))
    }

    fn put(&self, description: &Description, outcome: &Outcome) -> anyhow::Result<()> {
        let description = description.encode();
        let mut added = 0;
        for blob in outcome.outputs.values().chain([&description]) {
            added += self.write_blob(blob)?;
        }
        let outputs = outcome.outputs.iter().map(|(name, blob)| (name.clone(), blob.digest())).collect();
        let key = Key::from_description_digest(description.digest());
        self.index.put(key, Entry { status: outcome.status, outputs }, added);
        Ok(())
    }
}
