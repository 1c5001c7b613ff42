//! Finds and reads the files that a frontend is made of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use hackbuild_engine::digest::Blob;

use super::{Frontend, leads_out, left_out};
use crate::file_system::{Entry, is_absent};
use crate::lookup::{CACHE_TAG, EntryFilter};
use crate::reader::Reader;

pub const MOST_FILES: usize = 5_000;
pub const MOST_BYTES: usize = 64 << 20;
/// The most files and folders that are visited to match the patterns.
const MOST_ENTRIES: usize = 50_000;

/// A folder that holds one of these files is a cache or a virtual environment, which no wildcard
/// enters.
const MARKS: [&str; 2] = [CACHE_TAG, "pyvenv.cfg"];

pub struct Pattern {
    /// The components of the pattern before its first wildcard.
    start: String,
    /// The compiled pattern, or `None` if the pattern has no wildcard.
    matcher: Option<GlobMatcher>,
    /// The greatest depth below `start` at which a file can match.
    depth: usize,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let names: Vec<_> = text
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .collect();
        if text.starts_with('/') || text.contains(':') || names.contains(&"..") {
            return Err(format!(
                "`{text}` leads out of the project; patterns are paths from its root"
            ));
        }
        let literal = names
            .iter()
            .take_while(|name| !name.contains(['*', '?', '[', '{', '\\']))
            .count();
        let glob = GlobBuilder::new(&names.join("/"))
            .literal_separator(true)
            .backslash_escape(true)
            .build();
        let matcher = glob
            .map_err(|error| format!("`{text}` is not a pattern: {}", error.kind()))?
            .compile_matcher();
        let has_wildcard = literal < names.len();
        let depth = if has_wildcard && !text.contains("**") {
            names.len() - literal
        } else {
            usize::MAX
        };
        Ok(Self {
            start: names[..literal].join("/"),
            matcher: has_wildcard.then_some(matcher),
            depth,
        })
    }

    /// Returns whether `path` matches. A pattern without a wildcard matches that file, or
    /// everything in that folder.
    pub fn matches(&self, path: &str) -> bool {
        match &self.matcher {
            Some(matcher) => matcher.is_match(path),
            None => Path::new(path).starts_with(&self.start),
        }
    }
}

struct Search<'a> {
    reader: &'a Reader,
    root: &'a Path,
    files: BTreeMap<String, Blob>,
    bytes: usize,
    entries: usize,
}

pub fn read(
    reader: &Reader,
    root: &Path,
    patterns: &[String],
) -> Result<BTreeMap<String, Blob>, String> {
    let mut search = Search {
        reader,
        root,
        files: BTreeMap::new(),
        bytes: 0,
        entries: 0,
    };
    for text in patterns {
        let pattern = Pattern::new(text)?;
        let start = reader.locate(root, &pattern.start);
        start
            .check_inside(&[root])
            .map_err(|error| format!("cannot read {}: {error}", pattern.start))?;
        match (&start.entry, &pattern.matcher) {
            (Ok(Entry::Folder), _) => {
                search.folder(&pattern, &start.path, &pattern.start, pattern.depth)?
            }
            (_, None) => search.file(&start.path, pattern.start)?,
            _ => {}
        }
    }
    if search.files.is_empty() && !patterns.is_empty() {
        return Err(format!("no file matches {}", patterns.join(" or ")));
    }
    Ok(search.files)
}

/// Returns the files and folders beside the `inputs` that are worth a note to the user.
pub fn unlisted(reader: &Reader, root: &Path, inputs: &BTreeMap<String, Blob>) -> Vec<String> {
    let mut neighbours = BTreeSet::new();
    for folder in left_out::folders_of(inputs) {
        let real = reader.locate(root, folder).path;
        for (name, entry) in reader.list(&real, EntryFilter::All).unwrap_or_default() {
            let ending = if entry == Entry::Folder { "/" } else { "" };
            neighbours.insert(format!("{folder}{}{ending}", name.to_string_lossy()));
        }
    }
    // The content affects only the wording of a note, so a change to it should not start a round.
    let content = |path: &str| {
        reader
            .without_recording()
            .read(&root.join(path), Some(&[root]))
            .ok()
    };
    left_out::unlisted(inputs, neighbours, content)
}

/// Returns the words of the frontend's commands that name a file of the project, although the
/// frontend is not given that file.
pub fn named_but_unlisted(reader: &Reader, root: &Path, frontend: &Frontend) -> Vec<String> {
    let Ok(inputs) = &frontend.inputs else {
        return Vec::new();
    };
    let folder = frontend.config.working_folder();
    // The answer affects only the wording of a note, so a change to it should not start a round.
    let reader = reader.without_recording();
    let mut named = Vec::new();
    for word in frontend.config.build.iter().chain(&frontend.config.run) {
        let path = format!("{folder}{}", word.trim_start_matches("./"));
        if !leads_out(word)
            && !inputs.contains_key(&path)
            && !frontend.left_out.compiled.contains(&path)
            && reader.locate(root, &path).is(Entry::File)
        {
            named.push(word.clone());
        }
    }
    named
}

impl Search<'_> {
    fn folder(
        &mut self,
        pattern: &Pattern,
        real: &Path,
        shown: &str,
        depth: usize,
    ) -> Result<(), String> {
        let entries = match self.reader.list(real, EntryFilter::Visible) {
            Err(error) if is_absent(&error) => return Ok(()),
            entries => entries.map_err(|error| format!("cannot search {shown}/: {error}"))?,
        };
        if shown != pattern.start
            && entries
                .iter()
                .any(|(name, _)| MARKS.iter().any(|mark| name == mark))
        {
            return Ok(());
        }
        self.entries += entries.len();
        if self.entries > MOST_ENTRIES {
            return Err(format!(
                "they lead through more than the limit of {MOST_ENTRIES} files and folders"
            ));
        }
        for (name, entry) in entries {
            let real = real.join(&name);
            let name = name.to_string_lossy();
            let shown = if shown.is_empty() {
                name.to_string()
            } else {
                format!("{shown}/{name}")
            };
            let is_match = pattern
                .matcher
                .as_ref()
                .is_none_or(|matcher| matcher.is_match(&shown));
            match entry {
                Entry::Folder if depth > 1 && name != "__pycache__" => {
                    self.folder(pattern, &real, &shown, depth - 1)?
                }
                Entry::File if is_match => self.file(&real, shown)?,
                Entry::Link if is_match && !self.reader.follow(&real).is(Entry::Folder) => {
                    self.file(&real, shown)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn file(&mut self, real: &Path, shown: String) -> Result<(), String> {
        let blob = self
            .reader
            .read(real, Some(&[self.root]))
            .map_err(|error| format!("cannot read {shown}: {error}"))?;
        let size = blob.bytes().len();
        if self.files.insert(shown, blob).is_none() {
            self.bytes += size;
        }
        if self.files.len() > MOST_FILES || self.bytes > MOST_BYTES {
            return Err(format!(
                "they are more than the limit of {MOST_FILES} files or {} MiB",
                MOST_BYTES >> 20
            ));
        }
        Ok(())
    }
}
