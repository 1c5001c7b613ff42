//! Files named by the digest of their content: written by rename, checked when read.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{Layout, Miss, Store};
use crate::digest::{Blob, Digest};
use crate::files;

impl Store {
    pub(super) fn read_blob(&self, digest: Digest) -> Result<Blob, Miss> {
        let blob = std::fs::read(self.layout.blob(digest)).map(Blob::new);
        blob.ok()
            .filter(|blob| blob.digest() == digest)
            .ok_or(Miss::LostBlob(digest))
    }

    pub fn read_blobs(
        &self,
        digests: BTreeMap<String, Digest>,
    ) -> Result<BTreeMap<String, Blob>, Miss> {
        digests
            .into_iter()
            .map(|(name, digest)| Ok((name, self.read_blob(digest)?)))
            .collect()
    }

    /// Returns how many bytes the cache grew by. A damaged copy is replaced.
    pub(super) fn write_blob(&self, blob: &Blob) -> io::Result<u64> {
        let path = self.layout.blob(blob.digest());
        let present = files::if_present(std::fs::read(&path));
        if matches!(&present, Ok(Some(present)) if present == blob.bytes()) {
            return Ok(0);
        }
        // Mostly nothing is in the way, so the first try does not look.
        if !matches!(present, Ok(None)) || move_to(&self.write_aside(blob.bytes())?, &path).is_err()
        {
            self.write_whole(&path, blob.bytes())?;
        }
        Ok(blob.bytes().len() as u64)
    }

    /// A reader sees all of the file or none of it. If the new one cannot be written, the old one stays.
    pub(super) fn write_whole(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let temporary = self.write_aside(bytes)?;
        self.layout.clear_way_to(path)?;
        // Renaming over a file makes ext4 write the new one out first, which takes longer than all the rest.
        files::remove(path)?;
        move_to(&temporary, path)
    }

    fn write_aside(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        let temporary = self.scratch.fresh_path()?;
        files::write_new(&temporary, bytes).map(|()| temporary)
    }
}

fn move_to(temporary: &Path, path: &Path) -> io::Result<()> {
    files::in_folder(path, || files::rename(temporary, path))
}

impl Layout {
    /// Each file in the blob folders whose name is a digest, with its size.
    pub(super) fn list_blobs(&self) -> io::Result<Vec<(Digest, u64)>> {
        let mut blobs = Vec::new();
        for shard in files::entries(&self.blobs())? {
            let named = named_by_digest(&shard.path())?.into_iter();
            blobs.extend(
                named.filter(|&(digest, _)| self.blob(digest).parent() == Some(&shard.path())),
            );
        }
        Ok(blobs)
    }

    /// The size of all blobs and verdict caches.
    pub(super) fn measure(&self) -> io::Result<u64> {
        Ok(self
            .list_blobs()?
            .into_iter()
            .chain(named_by_digest(&self.verdict_caches())?)
            .map(|(_, size)| size)
            .sum())
    }
}

/// The name and size of each file in `folder` that hackbuild could have named.
pub(super) fn named_by_digest(folder: &Path) -> io::Result<Vec<(Digest, u64)>> {
    let mut found = Vec::new();
    for file in files::entries(folder)? {
        let name = file.file_name().to_string_lossy().into_owned();
        let digest = name
            .parse()
            .ok()
            .filter(|digest: &Digest| digest.to_string() == name);
        found
            .extend(digest.zip(files::if_present(file.metadata())?.map(|metadata| metadata.len())));
    }
    Ok(found)
}
