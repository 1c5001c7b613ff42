//! A Bloom filter of the keys in the index, which any process can read without opening the index.
//!
//! Most lookups of a build that has work to do are misses. The filter answers those with one small
//! read. Damage to the filter can only turn a hit into a miss, or cause a needless lookup.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::files;
use crate::graph::Key;

/// All the bits of one key are in one block, so that a lookup reads only that block.
type Block = [u8; 64];
const BLOCK_BYTES: u64 = size_of::<Block>() as u64;
const MIN_BLOCKS: u64 = 64;

/// With this many keys in a block on average, about one absent key in 100,000 passes the filter.
const KEYS_PER_BLOCK: u64 = 12;

pub struct Filter(PathBuf);

impl Filter {
    pub fn in_folder(index: &Path) -> Self {
        Self(index.join("filter"))
    }

    /// Returns `false` if the index has no entry for `key`.
    pub fn may_contain(&self, key: Key) -> bool {
        let block = File::open(&self.0).and_then(|mut file| read_block(&mut file, key));
        block.is_ok_and(|(_, block)| with_key(block, key) == block)
    }

    /// Returns whether the filter is there, and is large enough for `count` keys.
    pub fn has_room_for(&self, count: u64) -> bool {
        self.0.metadata().is_ok_and(|file| {
            file.is_file() && file.len().is_power_of_two() && file.len() >= length_for(count)
        })
    }

    /// Adds keys in place. Only the holder of the index may call this.
    pub fn add(&self, keys: impl Iterator<Item = Key>) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(&self.0)?;
        for key in keys {
            let (offset, block) = read_block(&mut file, key)?;
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(&with_key(block, key))?;
        }
        Ok(())
    }

    /// Replaces the filter by a filter of exactly these keys. Only the holder of the index may call
    /// this.
    pub fn rebuild(&self, keys: &[Key]) -> io::Result<()> {
        let length = length_for(keys.len() as u64);
        let mut blocks = vec![[0; _]; (length / BLOCK_BYTES) as usize];
        for &key in keys {
            let block = &mut blocks[(offset_of(key, length) / BLOCK_BYTES) as usize];
            *block = with_key(*block, key);
        }
        let next = self.0.with_extension("next");
        fs_err::write(&next, blocks.as_flattened())?;
        if self.0.is_dir() {
            files::remove(&self.0)?;
        }
        files::rename(next, &self.0)
    }
}

fn length_for(count: u64) -> u64 {
    let blocks = count.div_ceil(KEYS_PER_BLOCK).max(MIN_BLOCKS);
    blocks.next_power_of_two() * BLOCK_BYTES
}

/// Returns the offset and the content of the block that holds the bits of `key`.
fn read_block(file: &mut File, key: Key) -> io::Result<(u64, Block)> {
    let offset = offset_of(key, file.metadata()?.len());
    let mut block = [0; _];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut block)?;
    Ok((offset, block))
}

/// A key is already a hash. Its first eight bytes choose the block, and each later pair of bytes
/// chooses one bit.
fn offset_of(key: Key, filter_length: u64) -> u64 {
    let digest = key.description_digest();
    let first = digest.as_bytes().first_chunk().expect("32 bytes");
    u64::from_be_bytes(*first) % (filter_length / BLOCK_BYTES).max(1) * BLOCK_BYTES
}

fn with_key(mut block: Block, key: Key) -> Block {
    for pair in key.description_digest().as_bytes()[8..].chunks(2) {
        block[usize::from(pair[0]) % block.len()] |= 1 << (pair[1] % 8);
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Description;

    #[test]
    fn every_key_that_was_added_passes_and_few_others_do() {
        let folder = tempfile::tempdir().unwrap();
        let filter = Filter::in_folder(folder.path());
        let keys: Vec<_> = (0..10_768)
            .map(|number| Description::new(&number.to_string()).key())
            .collect();
        let (present, absent) = keys.split_at(768);
        assert!(!filter.may_contain(keys[0]) && !filter.has_room_for(0));
        filter.rebuild(&present[..100]).unwrap();
        filter.add(present[100..].iter().copied()).unwrap();
        assert!(filter.has_room_for(768) && !filter.has_room_for(769));
        assert!(present.iter().all(|&key| filter.may_contain(key)));
        let passing = absent.iter().filter(|&&key| filter.may_contain(key));
        assert!(passing.count() <= 1);
    }
}
