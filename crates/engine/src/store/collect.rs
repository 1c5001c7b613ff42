//! Maintenance of the whole cache: verification, and eviction of the least recently used entries.
//!
//! Running builds need no protection from maintenance. A build keeps what it has looked up in
//! memory, and an entry that was removed before the lookup is simply a miss.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use super::index::{Filter, MIN_FREE_BYTES, Row};
use super::inventory::Stats;
use super::usage::{Listing, on_disk};
use super::{Store, migrations};
use crate::files;

/// The size of the new index is known only after it is written, so one pass can leave the cache too
/// large. The number of passes is limited because running builds can keep adding entries.
const MAX_PASSES: usize = 3;

/// The limits on what a collection keeps.
pub struct Budget {
    pub bytes: u64,
    /// An entry that has not been used for this long is evicted, even if it would fit.
    pub age: Option<Duration>,
}

impl Store {
    /// Keeps the most recently used entries that fit in the budget. Returns the statistics from
    /// before the eviction.
    pub fn collect(&self, budget: Budget, lock_timeout: Duration) -> anyhow::Result<Stats> {
        self.make_room()?;
        let before = self.evict(&budget, lock_timeout)?;
        for _ in 1..MAX_PASSES {
            if self.stats(lock_timeout)?.bytes <= budget.bytes {
                break;
            }
            self.evict(&budget, lock_timeout)?;
        }
        // An old cache that could not be migrated yet is kept, unless the whole cache is cleared.
        if budget.bytes == 0 {
            migrations::discard_old_cache(&self.layout, lock_timeout)?;
        }
        Ok(before)
    }

    /// Even reading the index needs free space. So on a full disk, the oldest packs and blobs are
    /// removed without consulting the index.
    fn make_room(&self) -> std::io::Result<()> {
        let free = crate::sys::free_bytes(self.layout.root()).unwrap_or(u64::MAX);
        let mut lacking = MIN_FREE_BYTES.saturating_sub(free);
        if lacking == 0 {
            return Ok(());
        }
        let Listing { blobs, packs, .. } = Listing::of(&self.layout)?;
        let blobs = blobs.into_iter();
        let mut candidates: Vec<_> = blobs
            .map(|(blob, length)| (self.layout.blob(blob), length))
            .collect();
        let packs = packs.into_iter();
        candidates.extend(packs.map(|(pack, length)| (self.layout.pack(pack), length)));
        candidates.sort_by_cached_key(|(path, _)| path.metadata().ok()?.modified().ok());
        for (path, length) in candidates {
            if lacking == 0 {
                break;
            }
            files::remove(&path)?;
            lacking = lacking.saturating_sub(on_disk(length));
        }
        Ok(())
    }

    fn evict(&self, budget: &Budget, lock_timeout: Duration) -> anyhow::Result<Stats> {
        let Some(inventory) = self.inventory(lock_timeout)? else {
            return Ok(Stats::default());
        };
        let before = inventory.stats();
        let oldest = budget.age.map_or(0, |age| {
            let age = u64::try_from(age.as_millis()).unwrap_or(u64::MAX);
            self.clock.now().saturating_sub(age) + 1
        });
        let Listing { blobs, packs, .. } = &inventory.listing;
        // Each entry is charged its share of the index and the verdict caches.
        let contents = blobs.values().chain(packs.values());
        let content_bytes: u64 = contents.map(|&length| on_disk(length)).sum();
        let overhead = (before.bytes - content_bytes).div_ceil(before.entries.max(1) as u64);
        let is_whole = |Row { entry, .. }: &Row| {
            packs.contains_key(&entry.location.pack)
                && entry.blobs.iter().all(|blob| blobs.contains_key(blob))
        };
        let rows = inventory.rows.iter();
        let mut rows: Vec<_> = rows.filter(|(_, row)| is_whole(row)).collect();
        rows.sort_by_key(|(_, row)| Reverse(row.used));

        let mut fitting = HashSet::new();
        let mut counted_blobs = HashSet::new();
        let mut bytes = 0;
        for (&key, Row { entry, used }) in rows {
            bytes += overhead + entry.location.length;
            for blob in &entry.blobs {
                if counted_blobs.insert(blob) {
                    bytes += on_disk(blobs[blob]);
                }
            }
            if on_disk(bytes) > budget.bytes || *used < oldest {
                break;
            }
            fitting.insert(key);
        }
        self.keep_only(inventory, &fitting)?;
        Ok(before)
    }

    /// Reads everything in the cache, and removes whatever is damaged. Returns a message about each
    /// damaged item.
    pub fn verify(&self, lock_timeout: Duration) -> anyhow::Result<Vec<String>> {
        let Some(mut inventory) = self.inventory(lock_timeout)? else {
            return Ok(Vec::new());
        };
        let mut damage = Vec::new();
        let filter = Filter::in_folder(&self.layout.index());
        let indexed = inventory.database.keys()?;
        if inventory.database.was_damaged || !indexed.iter().all(|&key| filter.may_contain(key)) {
            damage.push("the index was damaged".to_owned());
        }
        let blobs = &mut inventory.listing.blobs;
        for blob in Vec::from_iter(blobs.keys().copied()) {
            if self.read_blob(blob).is_err() {
                damage.push(format!("blob {blob} does not match its name"));
                files::remove(&self.layout.blob(blob))?;
                blobs.remove(&blob);
            }
        }
        let mut sound = HashSet::new();
        for (&key, Row { entry, .. }) in &inventory.rows {
            if self.read_description(key, entry).is_err() {
                damage.push(format!("the record of entry {key} is missing or damaged"));
            } else if let Some(blob) = entry.blobs.iter().find(|blob| !blobs.contains_key(blob)) {
                damage.push(format!("entry {key} has lost blob {blob}"));
            } else {
                sound.insert(key);
            }
        }
        for (path, nodes) in &inventory.verdict_caches {
            if nodes.is_none() {
                damage.push(format!("verdict cache {} is damaged", path.display()));
            }
        }
        if !damage.is_empty() {
            self.keep_only(inventory, &sound)?;
        }
        Ok(damage)
    }
}
