//! The only fast path in front of the index. Each project has one file, with a record of the last
//! result of each test and each shared node. A run with little or nothing to do reads this file and
//! never opens the index.
//!
//! Losing the file only costs time, so if two processes write it, the last writer wins.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::Store;
use super::clock::{self, Time};
use super::index::Batch;
use crate::digest::{seal, unseal};
use crate::graph::Key;

/// A record that is not used for 30 days is assumed to belong to a deleted test, and is dropped.
const LIFETIME: Time = 30 * 24 * 3600 * 1000;

/// The name of the record that holds the results which have not been written to the index yet.
const UNFILED: &str = "(unfiled)";

#[derive(Serialize, Deserialize)]
pub struct VerdictRecord<T> {
    /// The record is used only while this is unchanged.
    pub key: Key,
    /// The stage and the key of each node that was evaluated to produce this record.
    pub nodes: Vec<(String, Key)>,
    pub content: T,
}

/// The content of the file after its checksum. The content of a record is not decoded here, so any
/// version of hackbuild can tell which nodes are in use.
#[derive(Default, Serialize, Deserialize)]
struct StoredFile<'a> {
    /// Each item is a name, the time of last use, and the encoded [`VerdictRecord`].
    #[serde(borrow)]
    records: Vec<(&'a str, Option<Time>, &'a Bytes)>,
}

struct EncodedRecord {
    /// The time of last use, or `None` if the latest run used the record. The file's modification
    /// time then gives the time, so a repeat of that run only has to touch the file.
    used: Option<Time>,
    is_used_now: AtomicBool,
    encoded: Vec<u8>,
}

pub struct VerdictCache<'a> {
    store: &'a Store,
    path: PathBuf,
    last_run: Time,
    pub(super) is_damaged: bool,
    pub is_changed: bool,
    records: HashMap<String, EncodedRecord>,
}

impl<'a> VerdictCache<'a> {
    /// Reads the file at `path`. A missing or damaged file gives an empty cache.
    pub(super) fn read(store: &'a Store, path: PathBuf) -> Self {
        let file = crate::files::if_present(std::fs::read(&path));
        let stored = file
            .iter()
            .flatten()
            .find_map(|bytes| unseal::<StoredFile>(bytes));
        let is_damaged = stored.is_none() && !matches!(file, Ok(None));
        let stored = stored.unwrap_or_default();
        let encoded_record = |used, encoded: &[u8]| EncodedRecord {
            used,
            is_used_now: false.into(),
            encoded: encoded.to_vec(),
        };
        Self {
            store,
            last_run: std::fs::metadata(&path)
                .and_then(|file| file.modified())
                .map_or(0, clock::time),
            path,
            is_damaged,
            is_changed: false,
            records: stored
                .records
                .iter()
                .map(|&(name, used, bytes)| (name.to_owned(), encoded_record(used, bytes)))
                .collect(),
        }
    }

    /// Returns the record called `name`, if it was written for `key`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, key: Key) -> Option<VerdictRecord<T>> {
        let record = self.records.get(name)?;
        // The key is encoded first. Under a different key, the content may have been written by
        // another version, and must not be decoded.
        if postcard::from_bytes::<Key>(&record.encoded).ok()? != key {
            return None;
        }
        record.is_used_now.store(true, Relaxed);
        postcard::from_bytes(&record.encoded).ok()
    }

    /// Marks a record as used, whatever its key is.
    pub fn keep(&self, name: &str) {
        if let Some(record) = self.records.get(name) {
            record.is_used_now.store(true, Relaxed);
        }
    }

    /// Returns the nodes of a record, whatever its key is.
    pub fn last_nodes(&self, name: &str) -> Vec<(String, Key)> {
        self.records
            .get(name)
            .map(EncodedRecord::nodes)
            .unwrap_or_default()
    }

    pub fn put<T: Serialize>(&mut self, name: String, record: &VerdictRecord<T>) {
        let encoded = postcard::to_stdvec(record).expect("plain data");
        match self.records.get(&name) {
            Some(old) if old.encoded == encoded => return self.keep(&name),
            // Using a record does not update its nodes' times in the index. So when a node leaves
            // the record, the index is told when that node was last used.
            Some(old) => {
                let last_used = old.used.unwrap_or(self.last_run);
                for node in old.nodes() {
                    if !record.nodes.contains(&node) {
                        self.store.index.note_use(node.1, last_used);
                    }
                }
            }
            // Only a new record counts towards the cache's size. The few bytes that a record can
            // gain later are not worth opening the index for.
            None if name != UNFILED => self
                .store
                .index
                .note_growth((name.len() + encoded.len()) as u64),
            None => {}
        }
        self.records.insert(
            name,
            EncodedRecord {
                used: None,
                is_used_now: true.into(),
                encoded,
            },
        );
        self.is_changed = true;
    }

    /// Returns the results that an earlier build kept here instead of writing them to the index.
    pub(super) fn unfiled(&self) -> Batch {
        self.get(UNFILED, Self::unfiled_key())
            .map(|record| record.content)
            .unwrap_or_default()
    }

    /// Returns a key that identifies the present encoding of a [`Batch`].
    fn unfiled_key() -> Key {
        Key::from_description_digest(crate::digest::Digest::of(b"batch 2"))
    }

    /// Writes the file if its records have changed, and otherwise only updates its modification
    /// time. `unfiled` holds the results that have not been written to the index.
    pub fn save(mut self, unfiled: &Batch) -> std::io::Result<()> {
        if unfiled.is_empty() {
            self.is_changed |= self.records.remove(UNFILED).is_some();
        } else {
            self.put(
                UNFILED.into(),
                &VerdictRecord {
                    key: Self::unfiled_key(),
                    nodes: Vec::new(),
                    content: unfiled,
                },
            );
        }
        let now = self.store.clock.now();
        let mut records = Vec::new();
        for (name, record) in &self.records {
            let used = if record.is_used_now.load(Relaxed) {
                None
            } else {
                Some(record.used.unwrap_or(self.last_run))
            };
            self.is_changed |= used.is_some() != record.used.is_some();
            if used.is_none_or(|used| used + LIFETIME >= now) {
                records.push((name.as_str(), used, Bytes::new(&record.encoded)));
            }
        }
        if self.is_changed {
            let file = seal(&StoredFile { records }).expect("plain data");
            self.store.write_atomically(&self.path, &file)?;
        }
        // This fails on a read-only cache, where nothing will be evicted anyway.
        let _ = std::fs::File::options()
            .write(true)
            .open(&self.path)
            .and_then(|file| file.set_modified(clock::moment(now)));
        Ok(())
    }

    /// Returns each node that this cache names, with the time at which the node was last used
    /// through this cache.
    pub(super) fn uses(&self) -> Vec<(Key, Time)> {
        let uses = self.records.values().flat_map(|record| {
            let used = record.used.unwrap_or(self.last_run);
            record.nodes().into_iter().map(move |(_, key)| (key, used))
        });
        uses.collect()
    }
}

impl EncodedRecord {
    fn nodes(&self) -> Vec<(String, Key)> {
        postcard::from_bytes::<VerdictRecord<()>>(&self.encoded)
            .map(|record| record.nodes)
            .unwrap_or_default()
    }
}
