//! The one fast path in front of the index: a file for each project, with a record of what each test and each shared
//! node last came to. A run with nothing to do, or with a little to do on the runner, needs no more than this.
//!
//! Losing the file costs time and nothing else, so of two processes that write it, the last simply wins.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use super::clock::{self, Time};
use super::index::Batch;
use crate::digest::{seal, unseal};
use crate::graph::Key;

/// A record that goes unused for 30 days is taken to be a deleted test's.
const LIFETIME: Time = 30 * 24 * 3600 * 1000;

/// The name of the record that holds the results that the index has yet to take.
const UNFILED: &str = "(unfiled)";

#[derive(Serialize, Deserialize)]
pub struct Record<T> {
    /// The record is used only while this is unchanged.
    pub key: Key,
    /// The stage and key of each node that was evaluated for it.
    pub nodes: Vec<(String, Key)>,
    pub content: T,
}

/// The file, after its checksum. A record's content is opaque here, so any version can tell which nodes are in use.
#[derive(Default, Serialize, Deserialize)]
struct Stored<'a> {
    /// Nodes that count as used whenever the file is. Only the first release wrote any.
    #[serde(borrow)]
    shared: Vec<(&'a str, Key)>,
    /// The name, the time of last use, and the encoded record.
    #[serde(borrow)]
    records: Vec<(&'a str, Option<Time>, &'a [u8])>,
}

struct Slot {
    /// `None` if the latest run used it. The file's modification time then tells when, so that repeating that run
    /// only has to touch the file.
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
    shared: Vec<Key>,
    slots: HashMap<String, Slot>,
}

impl<'a> VerdictCache<'a> {
    /// One that is missing or damaged is empty.
    pub(super) fn read(store: &'a Store, path: PathBuf) -> Self {
        let file = crate::files::if_present(std::fs::read(&path));
        let stored = file
            .iter()
            .flatten()
            .find_map(|bytes| unseal::<Stored>(bytes));
        let is_damaged = stored.is_none() && !matches!(file, Ok(None));
        let stored = stored.unwrap_or_default();
        let slot = |used, encoded: &[u8]| Slot {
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
            shared: stored.shared.iter().map(|(_, key)| *key).collect(),
            slots: stored
                .records
                .iter()
                .map(|&(name, used, bytes)| (name.to_owned(), slot(used, bytes)))
                .collect(),
        }
    }

    /// The record called `name`, if it was written for `key`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, key: Key) -> Option<Record<T>> {
        let slot = self.slots.get(name)?;
        // The key comes first. Under another one, the content may be another version's, and must not be decoded.
        postcard::from_bytes::<Key>(&slot.encoded)
            .ok()
            .filter(|&found| found == key)?;
        slot.is_used_now.store(true, Relaxed);
        postcard::from_bytes(&slot.encoded).ok()
    }

    /// Counts a record as used, whatever its key.
    pub fn keep(&self, name: &str) {
        self.slots
            .get(name)
            .inspect(|slot| slot.is_used_now.store(true, Relaxed));
    }

    /// The nodes of a record, whatever its key.
    pub fn last_nodes(&self, name: &str) -> Vec<(String, Key)> {
        self.slots.get(name).map(Slot::nodes).unwrap_or_default()
    }

    pub fn put<T: Serialize>(&mut self, name: String, record: &Record<T>) {
        let encoded = postcard::to_stdvec(record).expect("plain data");
        match self.slots.get(&name) {
            Some(old) if old.encoded == encoded => return self.keep(&name),
            // The index is not told of uses through a record, until the record goes.
            Some(old) => {
                let left = old
                    .nodes()
                    .into_iter()
                    .filter(|node| !record.nodes.contains(node));
                left.for_each(|(_, key)| {
                    self.store
                        .index
                        .note_use(key, old.used.unwrap_or(self.last_run))
                });
            }
            // The few bytes that a record can gain later are not worth opening the index for.
            None if name != UNFILED => self
                .store
                .index
                .note_growth((name.len() + encoded.len()) as u64),
            None => {}
        }
        self.slots.insert(
            name,
            Slot {
                used: None,
                is_used_now: true.into(),
                encoded,
            },
        );
        self.is_changed = true;
    }

    pub(super) fn unfiled(&self) -> Batch {
        self.get(UNFILED, Self::unfiled_key())
            .map(|record| record.content)
            .unwrap_or_default()
    }

    /// Names the encoding of a [`Batch`].
    fn unfiled_key() -> Key {
        Key::from_description_digest(crate::digest::Digest::of(b"batch 1"))
    }

    pub fn save(mut self, unfiled: &Batch) -> std::io::Result<()> {
        if unfiled.is_empty() {
            self.is_changed |= self.slots.remove(UNFILED).is_some();
        } else {
            self.put(
                UNFILED.into(),
                &Record {
                    key: Self::unfiled_key(),
                    nodes: Vec::new(),
                    content: unfiled,
                },
            );
        }
        let now = self.store.clock.now();
        let mut records = Vec::new();
        for (name, slot) in &self.slots {
            let used =
                (!slot.is_used_now.load(Relaxed)).then(|| slot.used.unwrap_or(self.last_run));
            self.is_changed |= used.is_some() != slot.used.is_some();
            if used.is_none_or(|used| used + LIFETIME >= now) {
                records.push((name.as_str(), used, &slot.encoded[..]));
            }
        }
        if self.is_changed {
            let file = seal(&Stored {
                shared: Vec::new(),
                records,
            })
            .expect("plain data");
            self.store.write_whole(&self.path, &file)?;
        }
        // This fails on a read-only cache, where nothing will be evicted anyway.
        let _ = std::fs::File::options()
            .write(true)
            .open(&self.path)
            .and_then(|file| file.set_modified(clock::moment(now)));
        Ok(())
    }

    /// When each node that it names was last used through it.
    pub(super) fn uses(&self) -> Vec<(Key, Time)> {
        let own = self.slots.values().flat_map(|slot| {
            let used = slot.used.unwrap_or(self.last_run);
            slot.nodes().into_iter().map(move |(_, key)| (key, used))
        });
        own.chain(self.shared.iter().map(|&key| (key, self.last_run)))
            .collect()
    }
}

impl Slot {
    fn nodes(&self) -> Vec<(String, Key)> {
        postcard::from_bytes::<Record<()>>(&self.encoded)
            .map(|record| record.nodes)
            .unwrap_or_default()
    }
}
