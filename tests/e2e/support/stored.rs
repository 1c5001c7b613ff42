//! Reads the cache as `cache-schema/README.md` describes it, without hackbuild's own code.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Project, tree};

pub type Digest = [u8; 32];

#[derive(Deserialize)]
pub enum Output {
    Inline(Vec<u8>),
    Blob(Digest),
}

/// A pack, an offset and a length, followed by the digests of the record's blobs.
pub type Entry = ((u64, u64, u64), Vec<Digest>);

pub struct Record {
    pub pack: PathBuf,
    pub bytes: Range<usize>,
    pub description: Vec<u8>,
    pub outputs: BTreeMap<String, Output>,
}

impl Record {
    /// Returns `None` unless a sound record starts at `offset`.
    fn at(pack: &Path, content: &[u8], offset: usize) -> Option<Self> {
        let (checksum, body) = content.get(offset..)?.split_first_chunk::<32>()?;
        let ((description, _status, outputs), rest) =
            postcard::take_from_bytes::<(_, i32, _)>(body).ok()?;
        let is_sound = blake3::hash(&body[..body.len() - rest.len()]).as_bytes() == checksum;
        is_sound.then(|| Self {
            pack: pack.into(),
            bytes: offset..content.len() - rest.len(),
            description,
            outputs,
        })
    }

    pub fn key(&self) -> blake3::Hash {
        blake3::hash(&self.description)
    }

    /// Flips one bit in the middle of the record.
    pub fn damage(&self) {
        let mut content = fs::read(&self.pack).unwrap();
        content[self.bytes.start.midpoint(self.bytes.end)] ^= 1;
        fs::write(&self.pack, content).unwrap();
    }
}

impl Project {
    /// Returns the records in all packs, up to the first damaged record of each pack.
    pub fn records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for (name, content) in tree(&self.stored("packs")) {
            let pack = self.stored("packs").join(name);
            let mut offset = 0;
            while let Some(record) = Record::at(&pack, &content, offset) {
                offset = record.bytes.end;
                records.push(record);
            }
        }
        records
    }

    pub fn record_of(&self, ((pack, offset, length), _): &Entry) -> Record {
        let pack = self.stored("packs").join(format!("{pack:016x}"));
        let record = Record::at(&pack, &fs::read(&pack).unwrap(), *offset as usize).unwrap();
        assert_eq!(record.bytes.len() as u64, *length);
        record
    }

    pub fn content_of(&self, output: &Output) -> Vec<u8> {
        match output {
            Output::Inline(bytes) => bytes.clone(),
            Output::Blob(digest) => {
                let name = blake3::Hash::from(*digest).to_hex();
                let bytes = fs::read(self.stored("blobs").join(name.as_str())).unwrap();
                assert_eq!(blake3::hash(&bytes).as_bytes(), digest);
                bytes
            }
        }
    }
}
