//! A source file in memory. The same bytes are hashed and built, so the two cannot disagree.

use std::path::Path;

use hackbuild_engine::digest::Blob;
use hackbuild_toolchain::model_inputs::SailFiles;
use serde::Serialize;

use super::file_system::Entry;
use super::lookup::has_extension;
use super::reader::Reader;
use crate::problem::Problem;

/// Where a source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The file is on the disk, and its path is from the project root.
    Project,
    /// The file was supplied from outside the project. Its path is only a name for reports.
    Supplied,
    /// A frontend or hackbuild itself made the file.
    Generated,
    /// The file is built into hackbuild.
    BuiltIn,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Source {
    /// The origin has no effect on what is built, so it is left out of cache keys.
    #[serde(skip)]
    pub origin: Origin,
    /// The path that reports show. For a file of the project, it is relative to the project root.
    pub path: String,
    pub blob: Blob,
}

impl Source {
    pub fn new(origin: Origin, path: impl Into<String>, blob: Blob) -> Self {
        Self {
            origin,
            path: path.into(),
            blob,
        }
    }

    /// Reads the file at the real `path`. If the path is a link and `allowed` is given, the link
    /// must lead into one of those folders.
    pub(super) fn read(
        reader: &Reader,
        path: &Path,
        shown: String,
        allowed: Option<&[&Path]>,
    ) -> Result<Self, String> {
        match reader.read(path, allowed) {
            Ok(blob) => Ok(Self::new(Origin::Project, shown, blob)),
            Err(error) => Err(format!("cannot read {shown}: {error}")),
        }
    }

    /// Reads a file from the disk. Returns `None` if the file is unreadable, or too large for a
    /// source.
    pub fn on_disk(path: &Path) -> Option<Self> {
        Self::read(
            &Reader::of_disk(),
            path,
            path.to_string_lossy().into(),
            None,
        )
        .ok()
    }

    /// Returns the file's name without its extension.
    pub fn stem(&self) -> &str {
        Path::new(&self.path)
            .file_stem()
            .and_then(|stem| stem.to_str())
            .unwrap_or_default()
    }

    pub fn is_image(&self) -> bool {
        has_extension(Path::new(&self.path), "hack")
    }

    /// Returns a warning if the file starts with a byte order mark, which the course's desktop
    /// tools take for text.
    pub fn encoding_warning(&self) -> Option<Problem> {
        let (encoding, _) = encoding_rs::Encoding::for_bom(self.blob.bytes())?;
        let message = format!(
            "the course's desktop tools refuse this file, because it is saved as {} with a byte order mark",
            encoding.name()
        );
        Some(
            self.problem(1, message)
                .warning()
                .hint("save it as UTF-8 with no byte order mark"),
        )
    }

    /// Returns an error about a line of this file.
    pub fn problem(&self, line: u32, message: String) -> Problem {
        let text = self.blob.text();
        let source_line = hackbuild_formats::lines(&text)
            .nth(line.saturating_sub(1) as usize)
            .unwrap_or_default();
        Problem::on_line(&self.path, line, source_line, message)
    }
}

/// Reads the Sail file `first` and every file that it includes. All of them must be under `root`.
pub(super) fn read_sail(reader: &Reader, root: &Path, first: &str) -> Result<SailFiles, String> {
    SailFiles::reached_from(first, &|name| {
        let file = reader.locate(root, name);
        if file.is_absent() || file.is(Entry::Folder) {
            return Ok(None);
        }
        file.check_inside(&[root])
            .map_err(|_| format!("{name} leads out of {}", root.display()))?;
        let blob = file.entry.and_then(|_| reader.read(&file.path, None));
        // Sail reads neither a byte order mark nor UTF-16.
        blob.map(|blob| Some(Blob::new(&*blob.text())))
            .map_err(|error| format!("cannot read {name}: {error}"))
    })
}
