//! A user's file, read once. Those bytes are hashed, and those bytes are built.

use std::io::{self, Read};
use std::path::Path;

use crate::digest::Blob;
use crate::hack::limits::SOURCE_BYTES;
use crate::verdict::Problem;

#[derive(Clone, PartialEq)]
pub struct Source {
    /// Relative to the project root.
    pub path: String,
    pub blob: Blob,
}

impl Source {
    /// If `path` is a symbolic link, it must lead into one of the `allowed` folders, where those are given.
    pub(super) fn read(path: &Path, shown: String, allowed: Option<&[&Path]>) -> Result<Self, String> {
        match read(path, allowed) {
            Ok(bytes) => Ok(Self { path: shown, blob: Blob::new(bytes) }),
            Err(error) => Err(format!("cannot read {shown}: {error}")),
        }
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> &str {
        Path::new(&self.path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    pub fn is_image(&self) -> bool {
        has_extension(Path::new(&self.path), "hack")
    }

    /// An error about a line of this file.
    pub fn problem(&self, line: u32, message: String) -> Problem {
        let text = self.blob.text();
        let source_line = crate::hack::lines(&text).nth(line.saturating_sub(1) as usize).unwrap_or_default();
        Problem::on_line(&self.path, line, source_line, message)
    }
}

impl super::SailFiles {
    /// Everything that `first` reaches under the folder `root`.
    pub(super) fn on_disk(root: &Path, first: &str) -> Result<Self, String> {
        Self::reached_from(first, &|name| {
            let path = root.join(name);
            if !path.is_file() {
                return Ok(None);
            }
            check_inside(&path, &[root]).map_err(|_| format!("{name} leads out of {}", root.display()))?;
            Ok(Some(Source::read(&path, name.into(), None)?.blob))
        })
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub(super) fn check_inside(path: &Path, allowed: &[&Path]) -> io::Result<()> {
    let real = path.canonicalize()?;
    if allowed.iter().any(|folder| real.starts_with(folder)) {
        Ok(())
    } else {
        Err(io::Error::other("it is outside the project"))
    }
}

fn read(path: &Path, allowed: Option<&[&Path]>) -> io::Result<Vec<u8>> {
    let mut metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        allowed.map_or(Ok(()), |allowed| check_inside(path, allowed))?;
        metadata = path.metadata()?;
    }
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", SOURCE_BYTES >> 20));
    let size = usize::try_from(metadata.len()).ok().filter(|&size| size <= SOURCE_BYTES).ok_or_else(too_large)?;
    let mut bytes = Vec::with_capacity(size + 1);
    std::fs::File::open(path)?.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > SOURCE_BYTES { Err(too_large()) } else { Ok(bytes) }
}
