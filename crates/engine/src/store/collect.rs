//! Looking after the whole cache: measuring it, checking it, and evicting what was used longest ago.
//!
//! Builds need no protection from any of this. They hold what they have looked up in memory, and whatever has gone
//! by the time they look is a miss.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::index::{Batch, Database, LEAST_ROOM, Row};
use super::{Store, VerdictCache, blobs};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;

/// The size of the new index is known only once it is written, so one pass can leave too much. Running builds can add
/// more for ever, so the passes are counted.
const MOST_PASSES: usize = 3;

pub struct Budget {
    pub bytes: u64,
    pub age: Option<Duration>,
}

#[derive(Default)]
pub struct Stats {
    pub entries: usize,
    pub blobs: usize,
    /// Blobs, index and verdict caches together.
    pub bytes: u64,
}

/// Everything in the cache, read while holding the index.
struct Contents {
    database: Database,
    rows: Vec<Row>,
    blobs: HashMap<Digest, u64>,
    /// Each verdict cache, with its nodes unless it is damaged.
    verdict_caches: Vec<(PathBuf, Option<Vec<Key>>)>,
}

impl Store {
    /// Each of these waits for the index no longer than `patience`.
    pub fn stats(&self, patience: Duration) -> anyhow::Result<Stats> {
        let Some(mut contents) = self.contents(patience)? else {
            return Ok(Stats::default());
        };
        if contents.rows.is_empty() {
            // Looking has made an empty index, which a cleared cache should not be left with.
            contents.database.replace(Vec::new(), 0)?;
        }
        Ok(contents.stats())
    }

    /// Keeps the most recently used entries that fit. Returns what there was before.
    pub fn collect(&self, limits: Budget, patience: Duration) -> anyhow::Result<Stats> {
        self.make_room()?;
        let before = self.evict(&limits, patience)?;
        for _ in 1..MOST_PASSES {
            if self.stats(patience)?.bytes <= limits.bytes {
                break;
            }
            self.evict(&limits, patience)?;
        }
        Ok(before)
    }

    /// Even reading the index takes room, so on a full disk the blobs written longest ago go unasked.
    fn make_room(&self) -> std::io::Result<()> {
        let free = crate::sys::free_bytes(self.layout.root()).unwrap_or(u64::MAX);
        let mut lacking = LEAST_ROOM.saturating_sub(free);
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

    fn evict(&self, limits: &Budget, patience: Duration) -> anyhow::Result<Stats> {
        let Some(mut contents) = self.contents(patience)? else {
            return Ok(Stats::default());
        };
        let before = contents.stats();
        let oldest = limits.age.map_or(0, |age| {
            self.clock.now().saturating_sub(age.as_millis() as u64) + 1
        });
        // Each entry is charged its share of the index and the verdict caches.
        let overhead = (before.bytes - contents.blobs.values().sum::<u64>())
            .div_ceil(before.entries.max(1) as u64);
        let (mut kept, mut bytes) = (HashSet::new(), 0);
        let is_whole = |row: &Row| {
            row.entry.as_ref().is_some_and(|entry| {
                entry
                    .blobs(row.key)
                    .all(|blob| contents.blobs.contains_key(&blob))
            })
        };
        contents.rows.retain(is_whole);
        contents.rows.sort_by_key(|row| Reverse(row.used));
        let fitting = contents.rows.iter().take_while(|row| {
            let blobs = row
                .entry
                .iter()
                .flat_map(|entry| entry.blobs(row.key))
                .filter(|&blob| kept.insert(blob));
            bytes += overhead
                + blobs
                    .filter_map(|blob| contents.blobs.get(&blob))
                    .sum::<u64>();
            bytes <= limits.bytes && row.used >= oldest
        });
        let fitting = fitting.map(|row| row.key).collect();
        self.keep_only(contents, &fitting)?;
        Ok(before)
    }

    /// Reads everything, and removes what is damaged. Returns a line about each such thing.
    pub fn verify(&self, patience: Duration) -> anyhow::Result<Vec<String>> {
        let Some(mut contents) = self.contents(patience)? else {
            return Ok(Vec::new());
        };
        let mut damage = Vec::from_iter(
            contents
                .database
                .was_damaged
                .then(|| "the index was damaged".to_owned()),
        );
        let damaged: Vec<_> = contents
            .blobs
            .keys()
            .copied()
            .filter(|&blob| self.read_blob(blob).is_err())
            .collect();
        for blob in damaged {
            damage.push(format!("blob {blob} does not match its name"));
            files::remove(&self.layout.blob(blob))?;
            contents.blobs.remove(&blob);
        }
        let mut sound = HashSet::new();
        for Row { key, entry, .. } in &contents.rows {
            match entry.as_ref().map(|entry| {
                entry
                    .blobs(*key)
                    .find(|blob| !contents.blobs.contains_key(blob))
            }) {
                None => damage.push(format!("entry {key} is malformed")),
                Some(Some(blob)) => damage.push(format!("entry {key} has lost blob {blob}")),
                Some(None) => drop(sound.insert(*key)),
            }
        }
        let verdict_caches = contents
            .verdict_caches
            .iter()
            .filter(|(_, nodes)| nodes.is_none());
        damage.extend(
            verdict_caches.map(|(path, _)| format!("verdict cache {} is damaged", path.display())),
        );
        if !damage.is_empty() {
            self.keep_only(contents, &sound)?;
        }
        Ok(damage)
    }

    /// `None` if there is no cache yet.
    fn contents(&self, patience: Duration) -> anyhow::Result<Option<Contents>> {
        if !self.layout.root().exists() {
            return Ok(None);
        }
        let mut database = Database::open(&self.layout, patience)?;
        let mut rows = database.rows()?;
        let (mut verdict_caches, mut unfiled) = (Vec::new(), Batch::default());
        for (name, _) in blobs::named_by_digest(&self.layout.verdict_caches())? {
            let path = self.layout.verdict_caches().join(name.to_string());
            let cache = VerdictCache::read(self, path.clone());
            let uses = cache.uses();
            unfiled.extend(cache.unfiled());
            uses.iter()
                .for_each(|&(key, used)| unfiled.note_use(key, used));
            verdict_caches.push((
                path,
                (!cache.is_damaged).then(|| uses.into_iter().map(|(key, _)| key).collect()),
            ));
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
        Ok(Some(Contents {
            database,
            rows,
            blobs: self.layout.list_blobs()?.into_iter().collect(),
            verdict_caches,
        }))
    }

    /// Verdict caches go first and blobs last, so that being killed leaves nothing that names something missing.
    fn keep_only(&self, mut contents: Contents, keys: &HashSet<Key>) -> anyhow::Result<()> {
        for (path, nodes) in &contents.verdict_caches {
            if keys.is_empty()
                || !nodes
                    .as_ref()
                    .is_some_and(|nodes| nodes.iter().all(|key| keys.contains(key)))
            {
                files::remove(path)?;
            }
        }
        contents.rows.retain(|row| keys.contains(&row.key));
        let needed: HashSet<_> = contents
            .rows
            .iter()
            .flat_map(|row| row.entry.iter().flat_map(|entry| entry.blobs(row.key)))
            .collect();
        let freed = contents
            .blobs
            .iter()
            .filter(|(blob, _)| !needed.contains(blob))
            .map(|(_, size)| size)
            .sum();
        contents
            .database
            .replace(contents.rows, self.layout.measure()?.saturating_sub(freed))?;
        for blob in contents.blobs.keys().filter(|blob| !needed.contains(blob)) {
            files::remove(&self.layout.blob(*blob))?;
        }
        self.scratch.sweep();
        Ok(())
    }
}

impl Contents {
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
