//! Packs, which are files that hold many records one after another.
//!
//! Each process appends to a pack of its own, so writing needs no lock. Nothing in a pack is ever
//! overwritten. A record that was cut short by a kill has no entry in the index, so nobody reads it.

use std::io::{self, Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Layout;
use super::usage::on_disk;
use crate::files;

/// A new pack is begun once the current pack has this size. Evicting one record means copying the
/// rest of its pack, so packs are not made larger.
const FULL_PACK_BYTES: u64 = 4 << 20;

/// A pack's name. It is random, so that an outdated entry never points into a later pack.
pub type PackId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub pack: PackId,
    pub offset: u64,
    pub length: u64,
}

pub struct Packs {
    layout: Layout,
    /// The pack to which this process appends.
    current: Mutex<Option<PackId>>,
}

impl Packs {
    pub fn new(layout: &Layout) -> Self {
        Self {
            layout: layout.clone(),
            current: Mutex::default(),
        }
    }

    /// Appends a record. Returns its location, and the bytes by which the cache grew.
    pub fn append(&self, record: &[u8]) -> io::Result<(Location, u64)> {
        let mut current = self.current.lock();
        // The pack is opened for each record, because a collection may have removed it since.
        let reopen = |pack| {
            let path = self.layout.pack(pack);
            Some((pack, fs_err::File::options().append(true).open(path).ok()?))
        };
        let (pack, mut file) = match current.take().and_then(reopen) {
            Some(opened) => opened,
            None => self.create()?,
        };
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(record)?;
        let length = record.len() as u64;
        let end = offset + length;
        if end < FULL_PACK_BYTES {
            *current = Some(pack);
        }
        let location = Location {
            pack,
            offset,
            length,
        };
        Ok((location, on_disk(end) - on_disk(offset)))
    }

    fn create(&self) -> io::Result<(PackId, fs_err::File)> {
        // The generator is seeded from the clock, so two processes could draw the same number.
        let pack = fastrand::u64(..) ^ u64::from(std::process::id());
        let path = self.layout.pack(pack);
        self.layout.clear_way_to(&path)?;
        let file = files::in_folder(&path, || fs_err::File::create_new(&path))?;
        Ok((pack, file))
    }

    /// Returns the bytes at `location`, which the caller must check. They are fewer than its length
    /// if the pack has been cut short.
    pub fn read(&self, location: Location) -> io::Result<Vec<u8>> {
        let mut file = std::fs::File::open(self.layout.pack(location.pack))?;
        file.seek(SeekFrom::Start(location.offset))?;
        let mut bytes = Vec::with_capacity(location.length.min(FULL_PACK_BYTES) as usize);
        file.take(location.length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
