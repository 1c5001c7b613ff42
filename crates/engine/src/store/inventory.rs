//! Everything in the cache, read while holding the index. Collection and verification decide from
//! an inventory what to keep.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::index::{Database, Entry, LastUses, Row, Rows};
use super::packs::{PackId, Packs};
use super::usage::Listing;
use super::{Store, VerdictCache};
use crate::files;
use crate::graph::Key;

/// Packs below this size are merged, because each wastes part of a block.
const SMALL_PACK_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Stats {
    pub entries: usize,
    /// The number of outputs that are large enough to be files of their own.
    pub blobs: usize,
    /// The space that the packs, the blobs, the index and the verdict caches take on the disk.
    pub bytes: u64,
}

pub(super) struct Inventory {
    pub database: Database,
    pub rows: Rows,
    pub listing: Listing,
    /// The path of each verdict cache, with the nodes that it names or `None` if it is damaged.
    pub verdict_caches: Vec<(PathBuf, Option<Vec<Key>>)>,
}

impl Store {
    /// Measures the cache, without holding its rows in memory. Like collection and verification,
    /// this waits for the index for at most `lock_timeout`.
    pub fn stats(&self, lock_timeout: Duration) -> anyhow::Result<Stats> {
        let Some(mut database) = self.open_existing_index(lock_timeout)? else {
            return Ok(Stats::default());
        };
        let listing = Listing::of(&self.layout)?;
        let mut unfiled = HashSet::new();
        for (_, cache) in self.verdict_caches(&listing) {
            unfiled.extend(unfiled_entries(&cache, &listing).map(|(key, _)| key));
        }
        let mut entries = database.count_rows()?;
        for key in unfiled {
            entries += usize::from(database.get(key)?.is_none());
        }
        if entries == 0 {
            // Opening the index has created an empty database, which should not be left in a
            // cleared cache.
            database.replace(Rows::new(), 0)?;
        }
        Ok(stats(entries, &listing, &database))
    }

    /// Returns `None` if there is no cache yet.
    fn open_existing_index(&self, lock_timeout: Duration) -> anyhow::Result<Option<Database>> {
        self.migrate(lock_timeout);
        if !self.layout.root().exists() {
            return Ok(None);
        }
        Database::open(&self.layout, lock_timeout).map(Some)
    }

    fn verdict_caches(
        &self,
        listing: &Listing,
    ) -> impl Iterator<Item = (PathBuf, VerdictCache<'_>)> {
        listing.verdict_caches.keys().map(|&name| {
            let path = self.layout.verdict_cache_named(name);
            (path.clone(), VerdictCache::read(self, path))
        })
    }

    /// Returns `None` if there is no cache yet.
    pub(super) fn inventory(&self, lock_timeout: Duration) -> anyhow::Result<Option<Inventory>> {
        let Some(mut database) = self.open_existing_index(lock_timeout)? else {
            return Ok(None);
        };
        let mut rows = database.rows()?;
        let listing = Listing::of(&self.layout)?;
        let mut verdict_caches = Vec::new();
        let mut uses = LastUses::default();
        for (path, cache) in self.verdict_caches(&listing) {
            for (key, entry) in unfiled_entries(&cache, &listing) {
                let used = rows.get(&key).map_or(0, |row| row.used);
                rows.insert(key, Row { entry, used });
            }
            let named = cache.uses();
            let nodes = named.iter().map(|&(key, _)| key).collect();
            uses.note_all(named);
            uses.note_all(cache.unfiled().uses.0);
            verdict_caches.push((path, (!cache.is_damaged).then_some(nodes)));
        }
        for (key, used) in uses.0 {
            if let Some(row) = rows.get_mut(&key) {
                row.used = row.used.max(used);
            }
        }
        Ok(Some(Inventory {
            database,
            rows,
            listing,
            verdict_caches,
        }))
    }

    /// Removes everything but the entries in `keys`. Records are copied first, then verdict caches
    /// and the index change, and packs and blobs are removed last. So a kill at any point leaves no
    /// reference to something that is missing.
    pub(super) fn keep_only(
        &self,
        mut inventory: Inventory,
        keys: &HashSet<Key>,
    ) -> anyhow::Result<()> {
        let rows = &mut inventory.rows;
        let listing = &mut inventory.listing;
        rows.retain(|key, _| keys.contains(key));
        self.compact(rows, &listing.packs);
        for (path, nodes) in &inventory.verdict_caches {
            let is_kept = |nodes: &Vec<Key>| nodes.iter().all(|key| rows.contains_key(key));
            if rows.is_empty() || !nodes.as_ref().is_some_and(is_kept) {
                files::remove(path)?;
            }
        }
        for Row { entry, .. } in rows.values() {
            listing.packs.remove(&entry.location.pack);
            for blob in &entry.blobs {
                listing.blobs.remove(blob);
            }
        }
        listing.verdict_caches.clear();
        let unneeded = inventory.listing;
        let all_bytes = Listing::of(&self.layout)?.bytes_on_disk();
        let kept_bytes = all_bytes.saturating_sub(unneeded.bytes_on_disk());
        inventory.database.replace(inventory.rows, kept_bytes)?;
        for &pack in unneeded.packs.keys() {
            files::remove(&self.layout.pack(pack))?;
        }
        for &blob in unneeded.blobs.keys() {
            files::remove(&self.layout.blob(blob))?;
        }
        self.scratch.sweep();
        Ok(())
    }

    /// Copies the records of `rows` out of each pack that is small or that holds anything else. A
    /// record that cannot be copied, as on a full disk, loses its row.
    fn compact(&self, rows: &mut Rows, pack_lengths: &HashMap<PackId, u64>) {
        let mut used_bytes = HashMap::<PackId, u64>::new();
        for Row { entry, .. } in rows.values() {
            *used_bytes.entry(entry.location.pack).or_default() += entry.location.length;
        }
        let is_small = |&bytes: &u64| bytes < SMALL_PACK_BYTES;
        let merges = used_bytes.values().filter(|bytes| is_small(bytes)).count() > 1;
        let stays = |pack: PackId| {
            let bytes = &used_bytes[&pack];
            pack_lengths.get(&pack) == Some(bytes) && !(merges && is_small(bytes))
        };
        let mut moving: Vec<_> = rows
            .iter_mut()
            .filter(|(_, row)| !stays(row.entry.location.pack))
            .collect();
        // Records that were used at about the same time are likely to be evicted together.
        moving.sort_by_key(|(_, row)| (row.used, row.entry.location.offset));
        let new_packs = Packs::new(&self.layout);
        let mut lost = Vec::new();
        for (&key, Row { entry, .. }) in moving {
            let record = self.packs.read(entry.location);
            match record.and_then(|record| new_packs.append(&record)) {
                Ok((location, _)) => entry.location = location,
                Err(_) => lost.push(key),
            }
        }
        for key in lost {
            rows.remove(&key);
        }
    }
}

impl Inventory {
    pub fn stats(&self) -> Stats {
        stats(self.rows.len(), &self.listing, &self.database)
    }
}

fn stats(entries: usize, listing: &Listing, database: &Database) -> Stats {
    let index_bytes = if entries == 0 { 0 } else { database.size() };
    Stats {
        entries,
        blobs: listing.blobs.len(),
        bytes: listing.bytes_on_disk() + index_bytes,
    }
}

/// Returns the entries that wait in a verdict cache. If an entry's pack is gone, a collection has
/// already either evicted the entry or moved it into the index.
fn unfiled_entries(cache: &VerdictCache, listing: &Listing) -> impl Iterator<Item = (Key, Entry)> {
    let entries = cache.unfiled().entries.into_iter();
    entries.filter(|(_, entry)| listing.packs.contains_key(&entry.location.pack))
}
