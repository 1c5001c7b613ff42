//! A file of a download, which is either a regular file or an entry of an archive.

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_project::{ReadSeek, Reader};
use parking_lot::Mutex;
use zip::ZipArchive;

#[derive(Clone)]
pub enum StoredFile {
    /// A regular file at this canonical path of the reader's file system.
    Plain(Reader, PathBuf),
    /// An entry of a zip, which is read in place.
    InZip(Arc<Mutex<ZipArchive<Box<dyn ReadSeek>>>>, usize),
    /// An entry of a tar archive. That format has no index, so its entries are read in advance.
    InMemory(Arc<[u8]>),
    /// An entry of a tar archive that is larger than this number of bytes, and so was not kept.
    LargerThan(usize),
}

impl StoredFile {
    /// Reads a file that is within the size limit of a source.
    pub fn read(&self) -> io::Result<Blob> {
        match self {
            Self::Plain(reader, path) => reader.file_system().read(path),
            _ => self.read_up_to(SOURCE_BYTES).map(Blob::new),
        }
    }

    /// Reads a file that has at most `limit` bytes.
    pub fn read_up_to(&self, limit: usize) -> io::Result<Vec<u8>> {
        match self {
            Self::Plain(reader, path) => read_limited(0, reader.file_system().open(path)?, limit),
            Self::InZip(archive, index) => {
                let mut archive = archive.lock();
                let entry = archive.by_index(*index)?;
                read_limited(entry.size(), entry, limit)
            }
            Self::InMemory(bytes) => read_limited(bytes.len() as u64, &bytes[..], limit),
            Self::LargerThan(size) => Err(too_large(*size)),
        }
    }
}

/// The size that an archive states for an entry may be false, so the limit also applies to the
/// bytes that are read.
fn read_limited(stated_size: u64, file: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    if stated_size > limit as u64 {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(stated_size as usize + 1);
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

pub fn too_large(limit: usize) -> io::Error {
    io::Error::new(
        ErrorKind::FileTooLarge,
        format!("it is larger than the limit of {} MiB", limit >> 20),
    )
}

/// The usual name of a Python virtual environment. A student may have this name too, or may keep
/// work beside the environment's own files, so only those files are clutter.
pub const ENVIRONMENT_FOLDER: &str = "venv";

/// What a virtual environment consists of, in lower case.
const ENVIRONMENT_PARTS: [&str; 10] = [
    "bin",
    "cachedir.tag",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    "pyvenv.cfg",
    "scripts",
    "share",
];

/// Returns whether no student means to hand in the file or folder `name`. `parent` is the name of
/// the folder that holds it, and is empty at the top of a download, a hand-in or an archive.
pub fn is_clutter(parent: &str, name: &str) -> bool {
    let is_hidden = name.starts_with('.') && !is_cloud_placeholder(name);
    is_hidden
        || ["__MACOSX", "__pycache__", "node_modules"].contains(&name)
        || (parent == ENVIRONMENT_FOLDER && ENVIRONMENT_PARTS.contains(&&*name.to_lowercase()))
}

/// Hidden folders that belong to version control, an editor, a build tool or the operating system.
const TOOL_FOLDERS: [&str; 19] = [
    ".build",
    ".cache",
    ".devcontainer",
    ".fseventsd",
    ".git",
    ".github",
    ".gradle",
    ".hg",
    ".idea",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".settings",
    ".spotlight-v100",
    ".svn",
    ".venv",
    ".vs",
    ".vscode",
];

/// Returns whether a hidden file or folder may hold the student's work, although it is never read.
pub fn may_hide_work(name: &str, is_folder: bool) -> bool {
    // macOS keeps a file's metadata in `._NAME`, and Emacs locks a file with `.#NAME`.
    if !name.starts_with('.') || name.starts_with("._") || name.starts_with(".#") {
        return false;
    }
    if is_folder {
        !TOOL_FOLDERS.contains(&&*name.to_lowercase())
    } else {
        extension(name) == "asm" || super::archive::is_archive(name)
    }
}

/// A file name as text. Each byte that is not UTF-8 is spelled out, as in `\xE9`, so that different
/// names stay different.
pub fn name_as_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            text += &format!("\\x{byte:02X}");
        }
    }
    text
}

/// The part of a file name after its last dot, in lower case. It is empty if there is no dot.
pub fn extension(name: &str) -> String {
    name.rsplit_once('.')
        .map_or(String::new(), |(_, extension)| extension.to_lowercase())
}

/// iCloud Drive leaves `.Mult.asm.icloud` in place of a `Mult.asm` that has not been downloaded.
pub fn is_cloud_placeholder(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(".icloud")
}

/// Names the kind of file, if the file is a document, an archive or a pointer that may stand for a
/// program's text.
pub fn container_kind(bytes: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(&[u8], &str); 5] = [
        (b"{\\rtf", "a rich text document"),
        (b"PK\x03\x04", "a zip archive or an office document"),
        (b"\xD0\xCF\x11\xE0", "an office document"),
        (b"%PDF-", "a PDF document"),
        (b"version https://git-lfs", "a Git LFS pointer"),
    ];
    SIGNATURES
        .iter()
        .find(|(signature, _)| bytes.starts_with(signature))
        .map(|(_, kind)| *kind)
}
