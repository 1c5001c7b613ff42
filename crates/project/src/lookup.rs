//! What was asked of the files, and what they answered. While every answer holds, a snapshot is up to date.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::file_system::{Entries, Entry};
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::asm;
use hackbuild_toolchain::includes::{SailFiles, outline};

/// The file that marks a folder as a cache.
pub(super) const CACHE_TAG: &str = "CACHEDIR.TAG";

pub struct Lookup {
    /// It has no link above its last name.
    pub path: PathBuf,
    pub answer: Answer,
}

/// A variant for each question. A failure is an answer like any other.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Entry(Result<Entry, ErrorKind>),
    Link(Result<PathBuf, ErrorKind>),
    Content(Result<Digest, ErrorKind>),
    /// The rest of the file's content made no difference.
    Traits(Result<Traits, ErrorKind>),
    /// The folder's wanted entries, sorted.
    Listing(Wanted, Result<Entries, ErrorKind>),
    /// The names in the folder that are the last name of the path, which is [`folded`], in some letter case.
    Spellings(Result<Vec<OsString>, ErrorKind>),
}

/// What of a source decides which tests it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Traits {
    pub has_assertions: bool,
    pub is_standard: bool,
    /// The name of each.
    pub cases: Vec<String>,
    pub profiles: Option<asm::ProfileLine>,
}

impl Traits {
    pub(super) fn of(source: &str) -> Self {
        let asm::Outline {
            has_assertions,
            is_standard,
            cases,
            ..
        } = asm::outline(source);
        Self {
            has_assertions,
            is_standard,
            cases,
            profiles: asm::profile_line(source),
        }
    }

    /// A conformance test's `main` stands for its assertions, and its properties for its cases.
    pub(super) fn of_sail(files: &SailFiles) -> Self {
        let texts: Vec<_> = files.sources.values().map(Blob::text).collect();
        let properties = texts.iter().flat_map(|text| outline::properties(text));
        let mut cases = Vec::new();
        for name in properties {
            if !cases.iter().any(|known| known == name) {
                cases.push(name.to_owned());
            }
        }
        let has_assertions = texts
            .iter()
            .any(|text| outline::function(text, "main").is_some());
        Self {
            has_assertions,
            is_standard: false,
            cases,
            profiles: None,
        }
    }

    /// Whether it is standard assembly with no checks of its own, as the course's programs are.
    pub(super) fn is_plain(&self) -> bool {
        self.is_standard && !self.has_assertions && self.cases.is_empty()
    }
}

/// Which entries of a folder make a difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    /// Those that could be a test, lead to one or hide one.
    Tests,
    /// Those whose names do not start with a dot.
    Visible,
    All,
}

impl Wanted {
    pub fn admits(self, name: &OsStr, entry: Entry) -> bool {
        let is_test = |extension| has_extension(Path::new(name), extension);
        match (self, entry) {
            (Self::All, _) => true,
            // These are `.build`, `.git` and editors' lock files.
            _ if name.as_encoded_bytes().starts_with(b".") => false,
            (Self::Visible, _) => true,
            (Self::Tests, Entry::Folder | Entry::Link) => true,
            (Self::Tests, _) => {
                ["asm", "cases", "tst", "sail", "sail_project", "vm"]
                    .into_iter()
                    .any(is_test)
                    || name == CACHE_TAG
            }
        }
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// `path` with its last name in lower case.
pub fn folded(path: &Path) -> PathBuf {
    path.with_file_name(
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase(),
    )
}
