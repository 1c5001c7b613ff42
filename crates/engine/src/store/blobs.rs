//! Blobs, which are large outputs in files that are named by the digest of their content. A blob is
//! renamed into place when it is written, and checked against its name when it is read.

use std::io;
use std::path::{Path, PathBuf};

use super::usage::on_disk;
use super::{Miss, Store};
use crate::digest::{Blob, Digest};
use crate::files;

impl Store {
    pub(super) fn read_blob(&self, digest: Digest) -> Result<Blob, Miss> {
        match std::fs::read(self.layout.blob(digest)).map(Blob::new) {
            Ok(blob) if blob.digest() == digest => Ok(blob),
            _ => Err(Miss::LostBlob(digest)),
        }
    }

    /// Stores a blob, and returns the number of bytes by which the cache grew. A damaged copy is
    /// replaced.
    pub(super) fn write_blob(&self, blob: &Blob) -> io::Result<u64> {
        let path = self.layout.blob(blob.digest());
        let present = files::if_present(std::fs::read(&path));
        if matches!(&present, Ok(Some(present)) if present == blob.bytes()) {
            return Ok(0);
        }
        // Usually nothing is in the way, so the first attempt does not check for obstacles.
        if !matches!(present, Ok(None))
            || move_to(&self.write_temporary(blob.bytes())?, &path).is_err()
        {
            self.write_atomically(&path, blob.bytes())?;
        }
        Ok(on_disk(blob.bytes().len() as u64))
    }

    /// Writes a file so that a reader sees either all of it or no file. If the new content cannot
    /// be written, the old file stays.
    pub(super) fn write_atomically(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let temporary = self.write_temporary(bytes)?;
        self.layout.clear_way_to(path)?;
        // The old file is removed first. Renaming over a file makes ext4 flush the new file, which
        // takes longer than all the other steps together.
        files::remove(path)?;
        move_to(&temporary, path)
    }

    fn write_temporary(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        let temporary = self.scratch.fresh_path()?;
        files::write_new(&temporary, bytes).map(|()| temporary)
    }
}

fn move_to(temporary: &Path, path: &Path) -> io::Result<()> {
    files::in_folder(path, || files::rename(temporary, path))
}
