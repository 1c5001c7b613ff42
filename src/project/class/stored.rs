//! A file of a download: on the disk, or in a zip, which is read in place.

use std::io::{self, BufReader, Cursor, ErrorKind, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use zip::ZipArchive;

use crate::hack::limits::SOURCE_BYTES;

/// A zip inside another has to be held in memory.
const INNER_ZIP_BYTES: usize = 64 << 20;

/// A file system allows no longer a name.
const NAME_BYTES: usize = 255;
const PATH_BYTES: usize = 1024;

pub trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

#[derive(Clone)]
pub enum Stored {
    /// A regular file.
    Disk(PathBuf),
    Member(Arc<Mutex<ZipArchive<Box<dyn Seekable>>>>, usize),
}

/// The files of a zip, by their paths in it.
pub struct Unzipped {
    pub files: Vec<(String, Stored)>,
    /// One that is empty shows nowhere else.
    pub folders: Vec<String>,
    /// How much memory the zip takes.
    pub bytes: usize,
}

impl Stored {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.read_up_to(SOURCE_BYTES)
    }

    fn read_up_to(&self, limit: usize) -> io::Result<Vec<u8>> {
        match self {
            Self::Disk(path) => {
                let file = std::fs::File::open(path)?;
                limited(file.metadata()?.len(), file, limit)
            }
            Self::Member(archive, index) => {
                let mut archive = archive.lock();
                let member = archive.by_index(*index)?;
                limited(member.size(), member, limit)
            }
        }
    }

    /// Links, and paths that climb or that no folder could hold, are left out.
    pub fn unzip(&self, most_entries: usize) -> io::Result<Unzipped> {
        let (source, bytes): (Box<dyn Seekable>, _) = match self {
            Self::Disk(path) => (Box::new(BufReader::new(std::fs::File::open(path)?)), 0),
            Self::Member(..) => {
                let zip = self.read_up_to(INNER_ZIP_BYTES)?;
                let bytes = zip.len();
                (Box::new(Cursor::new(zip)), bytes)
            }
        };
        let archive = Arc::new(Mutex::new(ZipArchive::new(source)?));
        let opened = archive.lock();
        if opened.len() > most_entries {
            return Err(io::Error::new(
                ErrorKind::FileTooLarge,
                format!("it has more than the limit of {most_entries} entries"),
            ));
        }
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for index in 0..opened.len() {
            let entry = opened.by_index_data(index)?;
            // macOS writes UTF-8 without saying so.
            let name = std::str::from_utf8(entry.name_raw()).map(Into::into).or_else(|_| entry.name())?;
            let names: Vec<_> = name.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
            let is_possible = |name: &&str| *name != ".." && name.len() <= NAME_BYTES && !name.contains('\0');
            if entry.is_symlink() || name.len() > PATH_BYTES || names.is_empty() || !names.iter().all(is_possible) {
                continue;
            } else if entry.is_dir() {
                folders.push(names.join("/"));
            } else {
                files.push((names.join("/"), Stored::Member(archive.clone(), index)));
            }
        }
        Ok(Unzipped { files, folders, bytes })
    }
}

/// A zip's `stated` size may be a lie.
fn limited(stated: u64, file: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stated <= limit as u64 {
        bytes.reserve(stated as usize + 1);
        file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    }
    if stated.max(bytes.len() as u64) > limit as u64 {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it is larger than the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}

/// `name` without `.zip`, if it ends so.
pub fn zip_stem(name: &str) -> Option<&str> {
    name.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("zip")).map(|(stem, _)| stem)
}

/// Whether a name is one of those that no student means to hand in.
pub fn is_clutter(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "__pycache__", "node_modules", "venv"].contains(&name)
}
