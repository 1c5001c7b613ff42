//! Lets one command read each source only once.
//!
//! A source is needed up to three times: discovery looks for its cases, the verdict cache needs its
//! digest, and the build needs its bytes.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Blob;
use parking_lot::Mutex;

use crate::file_system::{Entries, Entry, FileSystem};

/// The most memory that is spent on kept files. The further files of a larger project are read each
/// time that they are needed, so that memory does not grow with the number of tests.
const KEPT_BYTES: usize = 8 << 20;

/// An estimate of what an entry of the table costs, apart from its path and its content.
const ENTRY_BYTES: usize = 128;

/// A file system that keeps the content of the files that were read through it. It never sees a
/// later change to such a file, so each snapshot needs a new instance.
pub(crate) struct ReadOnce<F> {
    files: F,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    blobs: HashMap<PathBuf, Blob>,
    bytes: usize,
}

impl<F> ReadOnce<F> {
    pub fn new(files: F) -> Self {
        Self {
            files,
            kept: Mutex::default(),
        }
    }
}

impl<F: FileSystem> FileSystem for ReadOnce<F> {
    fn read(&self, path: &Path) -> io::Result<Blob> {
        if let Some(blob) = self.kept.lock().blobs.get(path) {
            return Ok(blob.clone());
        }
        let blob = self.files.read(path)?;
        let cost = blob.bytes().len() + path.as_os_str().len() + ENTRY_BYTES;
        let mut kept = self.kept.lock();
        if kept.bytes + cost > KEPT_BYTES {
            return Ok(blob);
        }
        kept.bytes += cost;
        // If another thread read the file meanwhile, both threads get that thread's bytes.
        Ok(kept.blobs.entry(path.into()).or_insert(blob).clone())
    }

    fn entry(&self, path: &Path) -> io::Result<Entry> {
        self.files.entry(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        self.files.list(folder)
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        self.files.link(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryFileSystem;

    #[test]
    fn files_are_kept_until_the_memory_limit_is_reached() {
        let memory = MemoryFileSystem::default();
        let files = ReadOnce::new(memory.clone());
        let mut is_kept = Vec::new();
        for number in 0..9 {
            let path = PathBuf::from(format!("/{number}.asm"));
            memory.write(&path, vec![b' '; KEPT_BYTES / 8]);
            let first = files.read(&path).unwrap();
            memory.write(&path, "edited");
            is_kept.push(files.read(&path).unwrap() == first);
        }
        assert_eq!(is_kept, [[true; 7].as_slice(), &[false; 2]].concat());
    }
}
