//! How the rows of the index are laid out in sled.
//!
//! Opening sled takes time in proportion to its number of pages, and a page holds at most 16 values.
//! So rows are grouped into a fixed number of buckets by the first bits of their keys, and each
//! bucket is one value. However large the index grows, it opens in about the same time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Batch, Entry};
use crate::graph::Key;
use crate::store::clock::Time;

/// This begins the name of each bucket in sled.
const PREFIX: u8 = b'b';

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub entry: Entry,
    pub used: Time,
}

pub type Rows = BTreeMap<Key, Row>;

/// Returns the name of the bucket for `key`, which is made of the key's first 13 bits.
fn name(key: Key) -> [u8; 3] {
    let digest = key.description_digest();
    [PREFIX, digest.as_bytes()[0], digest.as_bytes()[1] & 0xF8]
}

fn decode(bucket: &[u8]) -> sled::Result<Rows> {
    postcard::from_bytes(bucket)
        .map_err(|error| std::io::Error::new(std::io::ErrorKind::InvalidData, error).into())
}

fn read(sled: &sled::Db, name: [u8; 3]) -> sled::Result<Rows> {
    sled.get(name)?
        .map_or(Ok(Rows::new()), |bucket| decode(&bucket))
}

pub fn get(sled: &sled::Db, key: Key) -> sled::Result<Option<Entry>> {
    Ok(read(sled, name(key))?.remove(&key).map(|row| row.entry))
}

/// Returns the rows of each bucket in turn.
pub fn all(sled: &sled::Db) -> impl Iterator<Item = sled::Result<Rows>> {
    sled.scan_prefix([PREFIX])
        .values()
        .map(|bucket| decode(&bucket?))
}

/// Applies the entries and the times of use in `batch`. Returns the number of rows that are new.
pub fn apply(sled: &sled::Db, batch: &Batch) -> sled::Result<u64> {
    let keys: BTreeSet<_> = batch.entries.keys().chain(batch.uses.0.keys()).collect();
    let keys = Vec::from_iter(keys.into_iter().copied());
    let mut new_rows = 0;
    for keys in keys.chunk_by(|&first, &second| name(first) == name(second)) {
        let mut rows = read(sled, name(keys[0]))?;
        let old_count = rows.len();
        for key in keys {
            let old = rows.remove(key);
            let old_use = old.as_ref().map(|row| row.used);
            let used = old_use.max(batch.uses.0.get(key).copied()).unwrap_or(0);
            let new_entry = batch.entries.get(key).cloned();
            if let Some(entry) = new_entry.or(old.map(|row| row.entry)) {
                rows.insert(*key, Row { entry, used });
            }
        }
        new_rows += (rows.len() - old_count) as u64;
        let bucket = postcard::to_stdvec(&rows).expect("plain data");
        sled.insert(name(keys[0]), bucket)?;
    }
    Ok(new_rows)
}
