//! Looking after the whole cache: measuring it, checking it, and evicting what was used longest ago.
//!
//! Builds need no protection from any of this. They hold what they have looked up in memory, and whatever has gone
//! by the time they look is a miss.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::index::{self, Database, LEAST_ROOM, Row};
use super::{Store, blobs, ledger};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;

/// The size of the new index is known only once it is written, so one pass can leave too much. Running builds can add
/// more for ever, so the passes are counted.
const MOST_PASSES: usize = 3;

pub struct Limits {
    pub bytes: u64,
    pub age: Option<Duration>,
}

#[derive(Default)]
pub struct Stats {
    pub entries: usize,
    pub blobs: usize,
    /// Blobs, index and ledgers together.
    pub bytes: u64,
}

/// Everything in the cache, read while holding the index.
struct Survey {
    database: Database,
    rows: Vec<Row>,
    blobs: HashMap<Digest, u64>,
    /// Each ledger, with its nodes unless it is damaged.
    ledgers: Vec<(PathBuf, Option<Vec<Key>>)>,
}

impl Store {
    pub fn stats(&self) -> anyhow::Result<Stats> {
        let Some(mut survey) = self.survey()? else { return Ok(Stats::default()) };
        if survey.rows.is_empty() {
            // Looking has made an empty index, which a cleared cache should not be left with.
            survey.database.replace(Vec::new(), 0)?;
        }
        Ok(survey.stats())
    }

    /// Keeps the most recently used entries that fit. Returns what there was before.
    pub fn collect(&self, limits: Limits) -> anyhow::Result<Stats> {
        self.make_room()?;
        let before = self.evict(&limits)?;
        for _ in 1..MOST_PASSES {
            if self.stats()?.bytes <= limits.bytes {
                break;
            }
            self.evict(&limits)?;
        }
        Ok(before)
    }

    /// Even reading the index takes room, so on a full disk the blobs written longest ago go unasked.
    fn make_room(&self) -> std::io::Result<()> {
        let free = crate::sys::free_bytes(self.layout.root()).unwrap_or(u64::MAX);
        let mut lacking = LEAST_ROOM.saturating_sub(free);
        let mut blobs = if lacking > 0 { self.layout.list_blobs()? } else { Vec::new() };
        blobs.sort_by_cached_key(|&(blob, _)| self.layout.blob(blob).metadata().and_then(|file| file.modified()).ok());
        for (blob, size) in blobs {
            if lacking == 0 {
                break;
            }
            files::remove(&self.layout.blob(blob))?;
            lacking = lacking.saturating_sub(size);
        }
        Ok(())
    }

    fn evict(&self, limits: &Limits) -> anyhow::Result<Stats> {
        let Some(mut survey) = self.survey()? else { return Ok(Stats::default()) };
        let before = survey.stats();
        let oldest = limits.age.map_or(0, |age| index::now().saturating_sub(age.as_millis() as u64) + 1);
        // Each entry is charged its share of the index and the ledgers.
        let overhead = (before.bytes - survey.blobs.values().sum::<u64>()).div_ceil(before.entries.max(1) as u64);
        let (mut kept, mut bytes) = (HashSet::new(), 0);
        let is_whole = |row: &Row| {
            row.entry.as_ref().is_some_and(|entry| entry.blobs(row.key).all(|blob| survey.blobs.contains_key(&blob)))
        };
        survey.rows.retain(is_whole);
        survey.rows.sort_by_key(|row| Reverse(row.used));
        let fitting = survey.rows.iter().take_while(|row| {
            let blobs = row.entry.iter().flat_map(|entry| entry.blobs(row.key)).filter(|&blob| kept.insert(blob));
            bytes += overhead + blobs.filter_map(|blob| survey.blobs.get(&blob)).sum::<u64>();
            bytes <= limits.bytes && row.used >= oldest
        });
        let fitting = fitting.map(|row| row.key).collect();
        self.keep_only(survey, &fitting)?;
        Ok(before)
    }

    /// Reads everything, and removes what is damaged. Returns a line about each such thing.
    pub fn verify(&self) -> anyhow::Result<Vec<String>> {
        let Some(mut survey) = self.survey()? else { return Ok(Vec::new()) };
        let mut damage = Vec::from_iter(survey.database.was_damaged.then(|| "the index was damaged".to_owned()));
        let damaged: Vec<_> = survey.blobs.keys().copied().filter(|&blob| self.read_blob(blob).is_none()).collect();
        for blob in damaged {
            damage.push(format!("blob {blob} does not match its name"));
            files::remove(&self.layout.blob(blob))?;
            survey.blobs.remove(&blob);
        }
        let mut sound = HashSet::new();
        for Row { key, entry, .. } in &survey.rows {
            match entry.as_ref().map(|entry| entry.blobs(*key).find(|blob| !survey.blobs.contains_key(blob))) {
                None => damage.push(format!("entry {key} is malformed")),
                Some(Some(blob)) => damage.push(format!("entry {key} has lost blob {blob}")),
                Some(None) => drop(sound.insert(*key)),
            }
        }
        let ledgers = survey.ledgers.iter().filter(|(_, nodes)| nodes.is_none());
        damage.extend(ledgers.map(|(path, _)| format!("ledger {} is damaged", path.display())));
        if !damage.is_empty() {
            self.keep_only(survey, &sound)?;
        }
        Ok(damage)
    }

    /// `None` if there is no cache yet.
    fn survey(&self) -> anyhow::Result<Option<Survey>> {
        if !self.layout.root().exists() {
            return Ok(None);
        }
        let mut database = Database::open_to_collect(&self.layout)?;
        let mut rows = database.rows()?;
        let (mut ledgers, mut latest) = (Vec::new(), HashMap::new());
        for (name, _) in blobs::named_by_digest(&self.layout.ledgers())? {
            let path = self.layout.ledgers().join(name.to_string());
            let uses = ledger::uses(self, &path);
            for &(key, used) in uses.iter().flatten() {
                latest.entry(key).and_modify(|latest| *latest = used.max(*latest)).or_insert(used);
            }
            ledgers.push((path, uses.map(|uses| uses.into_iter().map(|(key, _)| key).collect())));
        }
        for row in &mut rows {
            row.used = row.used.max(latest.get(&row.key).copied().unwrap_or(0));
        }
        Ok(Some(Survey { database, rows, blobs: self.layout.list_blobs()?.into_iter().collect(), ledgers }))
    }

    /// Ledgers go first and blobs last, so that being killed leaves nothing that names something missing.
    fn keep_only(&self, mut survey: Survey, keys: &HashSet<Key>) -> anyhow::Result<()> {
        for (path, nodes) in &survey.ledgers {
            if keys.is_empty() || !nodes.as_ref().is_some_and(|nodes| nodes.iter().all(|key| keys.contains(key))) {
                files::remove(path)?;
            }
        }
        survey.rows.retain(|row| keys.contains(&row.key));
        let needed: HashSet<_> =
            survey.rows.iter().flat_map(|row| row.entry.iter().flat_map(|entry| entry.blobs(row.key))).collect();
        let freed = survey.blobs.iter().filter(|(blob, _)| !needed.contains(blob)).map(|(_, size)| size).sum();
        survey.database.replace(survey.rows, self.layout.measure()?.saturating_sub(freed))?;
        for blob in survey.blobs.keys().filter(|blob| !needed.contains(blob)) {
            files::remove(&self.layout.blob(*blob))?;
        }
        self.scratch.sweep();
        Ok(())
    }
}

impl Survey {
    fn stats(&self) -> Stats {
        let ledgers = self.ledgers.iter().filter_map(|(path, _)| path.metadata().ok()).map(|file| file.len());
        let index = if self.rows.is_empty() { 0 } else { self.database.size() };
        let bytes = self.blobs.values().copied().chain(ledgers).sum::<u64>() + index;
        Stats { entries: self.rows.len(), blobs: self.blobs.len(), bytes }
    }
}
