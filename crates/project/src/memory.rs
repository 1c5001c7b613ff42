//! A file system that exists only in memory, for unit tests.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use parking_lot::RwLock;

use crate::file_system::{Entries, Entry, FileSystem, check_size};

/// Files, folders and links in memory. The disk is never consulted. Paths must be absolute, and
/// clones share the same files.
#[derive(Clone, Default)]
pub struct MemoryFileSystem(Arc<RwLock<BTreeMap<PathBuf, Node>>>);

#[derive(Clone)]
enum Node {
    File(Blob),
    Folder,
    Link(PathBuf),
}

impl Node {
    fn entry(&self) -> Entry {
        match self {
            Self::File(_) => Entry::File,
            Self::Folder => Entry::Folder,
            Self::Link(_) => Entry::Link,
        }
    }
}

impl MemoryFileSystem {
    /// Creates or replaces a file, and creates the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        self.insert(path.as_ref(), Node::File(Blob::new(bytes.as_ref())));
    }

    pub fn create_link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        self.insert(path.as_ref(), Node::Link(target.as_ref().into()));
    }

    /// Removes a file, a link, or a folder with everything in it.
    pub fn remove(&self, path: impl AsRef<Path>) {
        self.0.write().retain(|known, _| !known.starts_with(&path));
    }

    fn insert(&self, path: &Path, node: Node) {
        let mut nodes = self.0.write();
        for folder in path.ancestors().skip(1) {
            nodes.insert(folder.into(), Node::Folder);
        }
        nodes.insert(path.into(), node);
    }

    fn node(&self, path: &Path) -> io::Result<Node> {
        let node = self.0.read().get(path).cloned();
        node.ok_or_else(|| ErrorKind::NotFound.into())
    }
}

impl FileSystem for MemoryFileSystem {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        Ok(self.node(path)?.entry())
    }

    fn read(&self, path: &Path) -> io::Result<Blob> {
        let Node::File(blob) = self.node(path)? else {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a file"));
        };
        check_size(blob.bytes().len())?;
        Ok(blob)
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        if self.entry(folder)? != Entry::Folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let mut entries = Vec::new();
        for (path, node) in self.0.read().iter() {
            if path.parent() == Some(folder)
                && let Some(name) = path.file_name()
            {
                entries.push((name.to_owned(), node.entry()));
            }
        }
        Ok(entries)
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        match self.node(path)? {
            Node::Link(target) => Ok(target),
            _ => Err(ErrorKind::InvalidInput.into()),
        }
    }
}
