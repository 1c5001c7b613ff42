//! The record of each query to the file system and its answer. A snapshot is up to date for as long
//! as every query still gets the same answer.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::asm;
use hackbuild_toolchain::model_inputs::{SailFiles, outline};

use super::file_system::{Entries, Entry};

/// The file that marks a folder as a cache.
pub(super) const CACHE_TAG: &str = "CACHEDIR.TAG";

pub struct Lookup {
    /// The path that was queried. It has no link above its last component.
    pub path: PathBuf,
    pub answer: Answer,
}

/// The answer to a query, with one variant for each kind of query. An error is recorded like any
/// other answer.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Entry(Result<Entry, ErrorKind>),
    Link(Result<PathBuf, ErrorKind>),
    Content(Result<Digest, ErrorKind>),
    /// Only the file's summary was used, so a change to the rest of its content does not matter.
    Summary(Result<SourceSummary, ErrorKind>),
    /// The entries of the folder that pass the filter, sorted by name.
    Listing(EntryFilter, Result<Entries, ErrorKind>),
    /// The names in the parent folder that equal the last component of the path if letter case is
    /// ignored. The path itself is [`folded`].
    Spellings(Result<Vec<OsString>, ErrorKind>),
}

/// The facts about a source that decide which tests it has.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceSummary {
    pub has_assertions: bool,
    pub is_standard: bool,
    /// The names of the source's cases.
    pub cases: Vec<String>,
    pub profiles: Option<asm::ProfileLine>,
}

impl SourceSummary {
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

    /// Summarises a conformance test. Its `main` counts as an assertion, and each of its properties
    /// counts as a case.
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

    /// Returns whether the source is standard assembly with no checks of its own, as the course's
    /// programs are.
    pub(super) fn is_plain(&self) -> bool {
        self.is_standard && !self.has_assertions && self.cases.is_empty()
    }
}

/// Selects the entries of a folder that a query depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryFilter {
    /// The entries that could be a test, lead to a test or hide a test.
    Tests,
    /// The entries whose names do not start with a dot.
    Visible,
    All,
}

impl EntryFilter {
    pub fn admits(self, name: &OsStr, entry: Entry) -> bool {
        let is_test = |extension| has_extension(Path::new(name), extension);
        match (self, entry) {
            (Self::All, _) => true,
            // Hidden entries include `.build`, `.git` and the lock files of editors.
            _ if name.as_encoded_bytes().starts_with(b".") => false,
            (Self::Visible, _) => true,
            (Self::Tests, Entry::Folder | Entry::Link) => true,
            (Self::Tests, _) => {
                [
                    "asm",
                    "cases",
                    "hdl",
                    "jack",
                    "tst",
                    "sail",
                    "sail_project",
                    "vm",
                    "xml",
                ]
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

/// Returns `path` with its last component in lower case.
pub fn folded(path: &Path) -> PathBuf {
    path.with_file_name(
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase(),
    )
}
