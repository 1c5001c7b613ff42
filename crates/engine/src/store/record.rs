//! The stored form of a node's result. Small outputs are part of the record, and large outputs are
//! files of their own, to which the record refers.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use super::index::Entry;
use super::{Miss, Store};
use crate::digest::{Blob, Digest, seal, unseal};
use crate::graph::{Key, Outcome};

/// An output of at least this size is a file of its own, which all results with that output share.
/// The last block of such a file wastes at most an eighth of its size.
const MIN_BLOB_BYTES: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
struct Record {
    /// The encoded description, whose digest is the node's key.
    #[serde(with = "serde_bytes")]
    description: Vec<u8>,
    status: i32,
    outputs: StoredOutputs,
}

/// A node's outputs by name, as a record holds them.
#[derive(Serialize, Deserialize)]
pub struct StoredOutputs(BTreeMap<String, StoredOutput>);

#[derive(Serialize, Deserialize)]
enum StoredOutput {
    Inline(#[serde(with = "serde_bytes")] Vec<u8>),
    Blob(Digest),
}

fn is_large(output: &Blob) -> bool {
    output.bytes().len() >= MIN_BLOB_BYTES
}

impl StoredOutputs {
    pub fn of(outcome: &Outcome) -> Self {
        let stored = |output: &Blob| {
            if is_large(output) {
                StoredOutput::Blob(output.digest())
            } else {
                StoredOutput::Inline(output.bytes().to_vec())
            }
        };
        let outputs = outcome.outputs.iter();
        Self(
            outputs
                .map(|(name, output)| (name.clone(), stored(output)))
                .collect(),
        )
    }
}

impl Store {
    /// Stores a result. Returns its entry for the index, and the bytes by which the cache grew.
    pub(super) fn write_record(
        &self,
        description: &Blob,
        outcome: &Outcome,
    ) -> io::Result<(Entry, u64)> {
        let mut added = 0;
        let mut blobs = Vec::new();
        for output in outcome.outputs.values().filter(|output| is_large(output)) {
            added += self.write_blob(output)?;
            blobs.push(output.digest());
        }
        let record = Record {
            description: description.bytes().to_vec(),
            status: outcome.status,
            outputs: StoredOutputs::of(outcome),
        };
        // A killed process leaves its scratch folder, which tells the next build that the recorded
        // size of the cache may lack this record.
        self.scratch.fresh_path()?;
        let (location, growth) = self.packs.append(&seal(&record).expect("plain data"))?;
        Ok((Entry { location, blobs }, added + growth))
    }

    /// Reads the record that `entry` points to, and checks that it is the record of `key`.
    fn read_record(&self, key: Key, entry: &Entry) -> Result<Record, Miss> {
        let bytes = self.packs.read(entry.location).ok();
        bytes
            .and_then(|bytes| unseal::<Record>(&bytes))
            .filter(|record| Digest::of(&record.description) == key.description_digest())
            .ok_or(Miss::LostRecord)
    }

    pub(super) fn read_description(&self, key: Key, entry: &Entry) -> Result<Vec<u8>, Miss> {
        Ok(self.read_record(key, entry)?.description)
    }

    pub(super) fn read_outcome(&self, key: Key, entry: &Entry) -> Result<Outcome, Miss> {
        let record = self.read_record(key, entry)?;
        Ok(Outcome {
            status: record.status,
            outputs: self.read_outputs(record.outputs)?,
        })
    }

    pub fn read_outputs(&self, outputs: StoredOutputs) -> Result<BTreeMap<String, Blob>, Miss> {
        let read = |output| match output {
            StoredOutput::Inline(bytes) => Ok(Blob::new(bytes)),
            StoredOutput::Blob(digest) => self.read_blob(digest),
        };
        let outputs = outputs.0.into_iter();
        outputs
            .map(|(name, output)| Ok((name, read(output)?)))
            .collect()
    }
}
