//! Lists the files in a zip or a tar archive. Nothing is unpacked onto the disk.

use std::collections::HashSet;
use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use hackbuild_project::ReadSeek;
use parking_lot::Mutex;
use zip::ZipArchive;

use crate::grade::download::stored::{
    ENVIRONMENT_FOLDER, StoredFile, is_clutter, may_hide_work, name_as_text, too_large,
};

/// An archive inside another archive has to be held in memory.
const INNER_ARCHIVE_BYTES: usize = 64 << 20;

/// How much of a tar archive is decompressed, including the entries that are not kept.
const TAR_STREAM_BYTES: usize = 1 << 30;

/// File systems allow no longer names than these.
const NAME_BYTES: usize = 255;
const PATH_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
    /// An archive that hackbuild recognises and cannot open.
    Unsupported,
}

/// A longer ending comes before any shorter ending that it ends with.
const ENDINGS: [(&str, Format); 13] = [
    (".zip", Format::Zip),
    (".tar", Format::Tar),
    (".tar.gz", Format::TarGz),
    (".tgz", Format::TarGz),
    (".tar.bz2", Format::Unsupported),
    (".tar.xz", Format::Unsupported),
    (".tar.zst", Format::Unsupported),
    (".rar", Format::Unsupported),
    (".7z", Format::Unsupported),
    (".zipx", Format::Unsupported),
    (".gz", Format::Unsupported),
    (".bz2", Format::Unsupported),
    (".xz", Format::Unsupported),
];

/// If `name` is that of an archive, returns the name without its ending, and the format.
pub fn split_name(name: &str) -> Option<(&str, Format)> {
    ENDINGS.iter().find_map(|&(ending, format)| {
        let (stem, rest) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        rest.eq_ignore_ascii_case(ending).then_some((stem, format))
    })
}

pub fn is_archive(name: &str) -> bool {
    split_name(name).is_some()
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most entries that an archive may have. Clutter such as `node_modules` does not count.
    pub entries: usize,
    /// The most bytes that the files of a tar archive may have, since they are held in memory.
    pub bytes: usize,
}

#[derive(Clone)]
pub enum Member {
    File(StoredFile),
    Folder,
    Link,
    /// The entry's path has `..` in it, or could not exist on a disk. The entry is not read.
    BadPath,
    /// A hidden file or folder that may hold work. Its content is not listed.
    Hidden,
}

#[derive(Default)]
pub struct Listing {
    /// Each entry with its path, which has `/` between the names. Clutter is left out.
    pub entries: Vec<(String, Member)>,
    /// How much memory the archive takes.
    pub bytes: usize,
    /// The paths that already have a [`Member::Hidden`].
    hidden: HashSet<Vec<String>>,
}

pub fn list(archive: &StoredFile, format: Format, limits: Limits) -> io::Result<Listing> {
    let mut listing = Listing::default();
    match format {
        Format::Zip => {
            let source = listing.open(archive)?;
            listing.add_zip(source, limits)?;
        }
        Format::Tar => {
            let source = listing.open(archive)?;
            listing.add_tar(source, limits)?;
        }
        Format::TarGz => {
            let source = listing.open(archive)?;
            listing.add_tar(MultiGzDecoder::new(source), limits)?;
        }
        Format::Unsupported => {
            return Err(io::Error::other(
                "only .zip, .tar.gz, .tgz and .tar archives are opened",
            ));
        }
    }
    Ok(listing)
}

/// The path of an entry, split into names.
struct EntryPath(Vec<String>);

impl EntryPath {
    /// Some Windows tools write `\` between the names.
    fn of(bytes: &[u8]) -> Self {
        let names = bytes.split(|byte| matches!(byte, b'/' | b'\\'));
        Self(
            names
                .filter(|name| !matches!(*name, b"" | b"."))
                .map(name_as_text)
                .collect(),
        )
    }

    /// Returns the position of the first name that is clutter.
    fn clutter_position(&self) -> Option<usize> {
        let mut parent = "";
        for (position, name) in self.0.iter().enumerate() {
            if name != ".." && is_clutter(parent, name) {
                return Some(position);
            }
            parent = name;
        }
        None
    }

    /// The entry for a virtual environment's own folder is ignored too, so that the folder is
    /// listed only through any work that it holds.
    fn is_ignored(&self) -> bool {
        self.0.last().is_none_or(|name| name == ENVIRONMENT_FOLDER)
            || self.clutter_position().is_some()
    }

    /// Returns the path of the hidden folder or file that causes the file at this path to be
    /// ignored, if that folder or file may hold work.
    fn hidden_part(&self) -> Option<Self> {
        let position = self.clutter_position()?;
        let is_folder = position + 1 < self.0.len();
        if may_hide_work(&self.0[position], is_folder) {
            Some(Self(self.0[..=position].to_vec()))
        } else {
            None
        }
    }

    fn is_possible(&self) -> bool {
        let is_possible =
            |name: &String| name != ".." && name.len() <= NAME_BYTES && !name.contains('\0');
        self.0.iter().all(is_possible)
            && self.0.iter().map(|name| name.len() + 1).sum::<usize>() <= PATH_BYTES
    }
}

impl Listing {
    fn open(&mut self, archive: &StoredFile) -> io::Result<Box<dyn ReadSeek>> {
        if let StoredFile::Plain(reader, path) = archive {
            return reader.file_system().open(path);
        }
        let bytes = archive.read_up_to(INNER_ARCHIVE_BYTES)?;
        self.bytes += bytes.len();
        Ok(Box::new(Cursor::new(bytes)))
    }

    fn add(&mut self, path: EntryPath, entry: Member, limits: Limits) -> io::Result<()> {
        if self.entries.len() == limits.entries {
            let message = format!("it has more than the limit of {} entries", limits.entries);
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
        let mut text = path.0.join("/");
        if path.is_possible() {
            self.entries.push((text, entry));
        } else if !matches!(entry, Member::Folder) {
            text.truncate(text.floor_char_boundary(PATH_BYTES));
            self.entries.push((text, Member::BadPath));
        }
        Ok(())
    }

    /// Records that the file at `path` is ignored. A hidden folder counts as a single entry.
    fn add_ignored(&mut self, path: &EntryPath, limits: Limits) -> io::Result<()> {
        match path.hidden_part() {
            Some(hidden) if self.hidden.insert(hidden.0.clone()) => {
                self.add(hidden, Member::Hidden, limits)
            }
            _ => Ok(()),
        }
    }

    fn add_zip(&mut self, source: Box<dyn ReadSeek>, limits: Limits) -> io::Result<()> {
        let shared = Arc::new(Mutex::new(ZipArchive::new(source)?));
        let archive = shared.lock();
        for index in 0..archive.len() {
            let header = archive.by_index_data(index)?;
            // macOS writes UTF-8 without setting the flag for it. Other names are in the zip
            // format's own code page.
            let raw = header.name_raw();
            let path = match header.name() {
                Ok(name) if str::from_utf8(raw).is_err() && !name.contains('\u{fffd}') => {
                    EntryPath::of(name.as_bytes())
                }
                _ => EntryPath::of(raw),
            };
            if path.is_ignored() {
                if !header.is_dir() {
                    self.add_ignored(&path, limits)?;
                }
                continue;
            }
            let entry = if header.is_symlink() {
                Member::Link
            } else if header.is_dir() {
                Member::Folder
            } else {
                Member::File(StoredFile::InZip(shared.clone(), index))
            };
            self.add(path, entry, limits)?;
        }
        Ok(())
    }

    fn add_tar(&mut self, source: impl Read, limits: Limits) -> io::Result<()> {
        let mut stream = source.take(TAR_STREAM_BYTES as u64);
        let listed = self.add_tar_entries(&mut stream, limits);
        // The gzip checksum is at the end of the stream, after the last entry.
        let checked = listed.and_then(|()| io::copy(&mut stream, &mut io::sink()));
        if stream.limit() == 0 {
            return Err(too_large(TAR_STREAM_BYTES));
        }
        checked.map(drop)
    }

    fn add_tar_entries(&mut self, stream: impl Read, limits: Limits) -> io::Result<()> {
        let mut archive = tar::Archive::new(stream);
        let mut is_empty = true;
        for member in archive.entries()? {
            let mut member = member?;
            is_empty = false;
            let path = EntryPath::of(&member.path_bytes());
            let kind = member.header().entry_type();
            if path.is_ignored() || kind.is_pax_global_extensions() {
                if kind.is_file() {
                    self.add_ignored(&path, limits)?;
                }
                continue;
            }
            let entry = if kind.is_dir() {
                Member::Folder
            } else if !kind.is_file() {
                Member::Link
            } else if member.size() > INNER_ARCHIVE_BYTES as u64 {
                Member::File(StoredFile::LargerThan(INNER_ARCHIVE_BYTES))
            } else {
                let mut bytes = vec![0; member.size() as usize];
                self.bytes += bytes.len();
                if self.bytes > limits.bytes {
                    return Err(too_large(limits.bytes));
                }
                member.read_exact(&mut bytes)?;
                Member::File(StoredFile::InMemory(bytes.into()))
            };
            self.add(path, entry, limits)?;
        }
        // A file that is empty or full of zeros, as a failed upload may be, reads as a tar archive
        // with no entries.
        if is_empty {
            Err(io::Error::other("it has no entries"))
        } else {
            Ok(())
        }
    }
}
