//! The interface through which all of the user's files are read. It is implemented here for the
//! disk, and for an editor's unsaved buffers laid over the disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::{self, BufReader, Cursor, ErrorKind, Read, Seek};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::files::if_present;
use hackbuild_formats::limits::SOURCE_BYTES;
use parking_lot::RwLock;

/// The kind of thing that exists at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// The name and the kind of each entry of a folder.
pub type Entries = Vec<(OsString, Entry)>;

/// A source of files. Every path must be absolute and have no link above its last component. No
/// method follows a link; [`crate::Reader`] does that.
pub trait FileSystem: Send + Sync {
    fn entry(&self, path: &Path) -> io::Result<Entry>;

    /// Reads a file. This fails if `path` is not a regular file, or is larger than a source may be.
    fn read(&self, path: &Path) -> io::Result<Blob>;

    /// Opens a file that is read in pieces, such as an archive. An implementation need not apply
    /// the size limit of a source.
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(Cursor::new(self.read(path)?.bytes().to_vec())))
    }

    /// Lists a folder, in no particular order.
    fn list(&self, folder: &Path) -> io::Result<Entries>;

    /// Returns the target of a link, exactly as the link states it.
    fn link(&self, path: &Path) -> io::Result<PathBuf>;
}

/// An open file.
pub trait ReadSeek: Read + Seek + Send {}

impl<T: Read + Seek + Send> ReadSeek for T {}

/// The operating system's file system.
pub struct Disk;

impl FileSystem for Disk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(BufReader::new(fs::File::open(path)?)))
    }

    fn entry(&self, path: &Path) -> io::Result<Entry> {
        Ok(entry_of(path.symlink_metadata()?.file_type()))
    }

    fn read(&self, path: &Path) -> io::Result<Blob> {
        let metadata = path.symlink_metadata()?;
        // Opening a pipe would wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a file"));
        }
        let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        check_size(size)?;
        let mut bytes = Vec::with_capacity(size + 1);
        fs::File::open(path)?
            .take(SOURCE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        check_size(bytes.len())?;
        Ok(Blob::new(bytes))
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if let Some(file_type) = if_present(entry.file_type())? {
                entries.push((entry.file_name(), entry_of(file_type)));
            }
        }
        Ok(entries)
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        path.read_link()
    }
}

fn entry_of(file_type: FileType) -> Entry {
    if file_type.is_file() {
        Entry::File
    } else if file_type.is_dir() {
        Entry::Folder
    } else if file_type.is_symlink() {
        Entry::Link
    } else {
        Entry::Other
    }
}

pub(super) fn check_size(bytes: usize) -> io::Result<()> {
    if bytes > SOURCE_BYTES {
        let message = format!("it is larger than the limit of {} MiB", SOURCE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

/// Files in memory that hide whatever the disk has at the same paths. The folders above these files
/// need not exist on the disk. Clones share the same files.
#[derive(Clone, Default)]
pub struct Overlay(pub Arc<RwLock<BTreeMap<PathBuf, Blob>>>);

impl Overlay {
    /// For each file in memory below `folder`, returns the name of the entry of `folder` that is,
    /// or leads to, that file.
    fn below(&self, folder: &Path) -> Vec<OsString> {
        let files = self.0.read();
        let later = files.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later
            .map_while(|(path, _)| Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned()))
            .collect()
    }
}

impl FromIterator<(PathBuf, Blob)> for Overlay {
    fn from_iter<I: IntoIterator<Item = (PathBuf, Blob)>>(files: I) -> Self {
        Self(Arc::new(RwLock::new(files.into_iter().collect())))
    }
}

impl FileSystem for Overlay {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        if self.0.read().contains_key(path) {
            Ok(Entry::File)
        } else if !self.below(path).is_empty() {
            Ok(Entry::Folder)
        } else {
            Disk.entry(path)
        }
    }

    fn read(&self, path: &Path) -> io::Result<Blob> {
        let Some(blob) = self.0.read().get(path).cloned() else {
            return Disk.read(path);
        };
        check_size(blob.bytes().len())?;
        Ok(blob)
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        let below = self.below(folder);
        let mut entries = match Disk.list(folder) {
            Err(error) if is_absent(&error) && !below.is_empty() => BTreeMap::new(),
            Ok(on_disk) if !below.is_empty() => on_disk.into_iter().collect(),
            on_disk => return on_disk,
        };
        for name in below {
            entries.insert(name.clone(), self.entry(&folder.join(name))?);
        }
        Ok(entries.into_iter().collect())
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.link(path)
    }
}

/// Returns whether `error` shows that nothing exists at a path. Any other error leaves that open.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
