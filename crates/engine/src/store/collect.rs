//! Maintenance of the whole cache: statistics, verification, and eviction of the least recently
//! used entries.
//!
//! Running builds need no protection from maintenance. A build keeps what it has looked up in
//! memory, and an entry that was removed before the lookup is simply a miss.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::index::{Batch, Database, MIN_FREE_BYTES, Row};
use super::{Store, VerdictCache, blobs};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;

/// The size of the new index is known only after it is written, so one pass can leave the cache too
/// large. The number of passes is limited because running builds can keep adding entries.
const MAX_PASSES: usize = 3;

pub struct Budget {
    pub bytes: u64,
    pub age: Option<Duration>,
}

#[derive(Default)]
pub struct Stats {
    pub entries: usize,
    pub blobs: usize,
    /// The total size of the blobs, the index and the verdict caches.
    pub bytes: u64,
}

/// Everything in the cache, read while holding the index.
struct Inventory {
    database: Database,
    rows: Vec<Row>,
    blobs: HashMap<Digest, u64>,
    /// The path of each verdict cache, with the nodes that it names or `None` if it is damaged.
    verdict_caches: Vec<(PathBuf, Option<Vec<Key>>)>,
}

impl Store {
    /// Measures the cache. Like the other methods in this file, this waits for the index for at
    /// most `lock_timeout`.
    pub fn stats(&self, lock_timeout: Duration) -> anyhow::Result<Stats> {
        let Some(mut inventory) = self.inventory(lock_timeout)? else {
            return Ok(Stats::default());
        };
        if inventory.rows.is_empty() {
            // Opening the index has created an empty database, which should not be left in a
            // cleared cache.
            inventory.database.replace(Vec::new(), 0)?;
        }
        Ok(inventory.stats())
    }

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
        Ok(before)
    }

    /// Even reading the index needs free space. So on a full disk, the oldest blobs are removed
    /// without consulting the index.
    fn make_room(&self) -> std::io::Result<()> {
        let free = crate::sys::free_bytes(self.layout.root()).unwrap_or(u64::MAX);
        let mut lacking = MIN_FREE_BYTES.saturating_sub(free);
        let mut blobs = if lacking > 0 {
            self.layout.list_blobs()?
        } else {
            Vec::new()
        };
        blobs.sort_by_cached_key(|&(blob, _)| {
            self.layout
                .blob(blob)
                .metadata()
                .and_then(|file| file.modified())
                .ok()
        });
        for (blob, size) in blobs {
            if lacking == 0 {
                break;
            }
            files::remove(&self.layout.blob(blob))?;
            lacking = lacking.saturating_sub(size);
        }
        Ok(())
    }

    fn evict(&self, budget: &Budget, lock_timeout: Duration) -> anyhow::Result<Stats> {
        let Some(mut inventory) = self.inventory(lock_timeout)? else {
            return Ok(Stats::default());
        };
        let before = inventory.stats();
        let oldest = budget.age.map_or(0, |age| {
            self.clock.now().saturating_sub(age.as_millis() as u64) + 1
        });
        // Each entry is charged its share of the index and the verdict caches.
        let overhead = (before.bytes - inventory.blobs.values().sum::<u64>())
            .div_ceil(before.entries.max(1) as u64);
        let is_whole = |row: &Row| {
            row.entry.as_ref().is_some_and(|entry| {
                entry
                    .blobs(row.key)
                    .all(|blob| inventory.blobs.contains_key(&blob))
            })
        };
        inventory.rows.retain(is_whole);
        inventory.rows.sort_by_key(|row| Reverse(row.used));

        let mut fitting = HashSet::new();
        let mut counted_blobs = HashSet::new();
        let mut bytes = 0;
        for row in &inventory.rows {
            bytes += overhead;
            for blob in row.entry.iter().flat_map(|entry| entry.blobs(row.key)) {
                if counted_blobs.insert(blob) {
                    bytes += inventory.blobs[&blob];
                }
            }
            if bytes > budget.bytes || row.used < oldest {
                break;
            }
            fitting.insert(row.key);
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
        if inventory.database.was_damaged {
            damage.push("the index was damaged".to_owned());
        }
        let damaged: Vec<_> = inventory
            .blobs
            .keys()
            .copied()
            .filter(|&blob| self.read_blob(blob).is_err())
            .collect();
        for blob in damaged {
            damage.push(format!("blob {blob} does not match its name"));
            files::remove(&self.layout.blob(blob))?;
            inventory.blobs.remove(&blob);
        }
        let mut sound = HashSet::new();
        for Row { key, entry, .. } in &inventory.rows {
            let Some(entry) = entry else {
                damage.push(format!("entry {key} is malformed"));
                continue;
            };
            match entry
                .blobs(*key)
                .find(|blob| !inventory.blobs.contains_key(blob))
            {
                Some(blob) => damage.push(format!("entry {key} has lost blob {blob}")),
                None => {
                    sound.insert(*key);
                }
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

    /// Returns `None` if there is no cache yet.
    fn inventory(&self, lock_timeout: Duration) -> anyhow::Result<Option<Inventory>> {
        if !self.layout.root().exists() {
            return Ok(None);
        }
        let mut database = Database::open(&self.layout, lock_timeout)?;
        let mut rows = database.rows()?;
        let mut verdict_caches = Vec::new();
        let mut unfiled = Batch::default();
        for (name, _) in blobs::named_by_digest(&self.layout.verdict_caches())? {
            let path = self.layout.verdict_caches().join(name.to_string());
            let cache = VerdictCache::read(self, path.clone());
            let uses = cache.uses();
            unfiled.extend(cache.unfiled());
            let mut nodes = Vec::new();
            for (key, used) in uses {
                unfiled.note_use(key, used);
                nodes.push(key);
            }
            verdict_caches.push((path, if cache.is_damaged { None } else { Some(nodes) }));
        }
        for row in &rows {
            unfiled.entries.remove(&row.key);
        }
        rows.extend(unfiled.entries.into_iter().map(|(key, entry)| Row {
            key,
            entry: Some(entry),
            used: 0,
        }));
        for row in &mut rows {
            row.used = row
                .used
                .max(unfiled.uses.get(&row.key).copied().unwrap_or(0));
        }
        Ok(Some(Inventory {
            database,
            rows,
            blobs: self.layout.list_blobs()?.into_iter().collect(),
            verdict_caches,
        }))
    }

    /// Removes everything but the entries in `keys`. Verdict caches are removed first and blobs
    /// last, so that a kill at any point leaves no reference to something that is missing.
    fn keep_only(&self, mut inventory: Inventory, keys: &HashSet<Key>) -> anyhow::Result<()> {
        for (path, nodes) in &inventory.verdict_caches {
            if keys.is_empty()
                || !nodes
                    .as_ref()
                    .is_some_and(|nodes| nodes.iter().all(|key| keys.contains(key)))
            {
                files::remove(path)?;
            }
        }
        inventory.rows.retain(|row| keys.contains(&row.key));
        let needed: HashSet<_> = inventory
            .rows
            .iter()
            .flat_map(|row| row.entry.iter().flat_map(|entry| entry.blobs(row.key)))
            .collect();
        let freed = inventory
            .blobs
            .iter()
            .filter(|(blob, _)| !needed.contains(blob))
            .map(|(_, size)| size)
            .sum();
        inventory
            .database
            .replace(inventory.rows, self.layout.measure()?.saturating_sub(freed))?;
        for blob in inventory.blobs.keys().filter(|blob| !needed.contains(blob)) {
            files::remove(&self.layout.blob(*blob))?;
        }
        self.scratch.sweep();
        Ok(())
    }
}

impl Inventory {
    fn stats(&self) -> Stats {
        let verdict_caches = self
            .verdict_caches
            .iter()
            .filter_map(|(path, _)| path.metadata().ok())
            .map(|file| file.len());
        let index = if self.rows.is_empty() {
            0
        } else {
            self.database.size()
        };
        let bytes = self
            .blobs
            .values()
            .copied()
            .chain(verdict_caches)
            .sum::<u64>()
            + index;
        Stats {
            entries: self.rows.len(),
            blobs: self.blobs.len(),
            bytes,
        }
    }
}
