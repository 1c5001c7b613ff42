//! Loads a test of project 10: an expected XML file, and the run of the user's analyzer on the Jack
//! class beside that file.

use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use hackbuild_engine::files::relative;

use crate::file_system::Entry;
use crate::frontend::{Folder, Frontend, Translation, served_twice, serving};
use crate::source::Source;

#[derive(Clone)]
pub struct ParseTreeFiles {
    pub expected: Source,
    /// The analyzer is given the class alone, and so never sees an expected file.
    pub translation: Translation,
}

impl ParseTreeFiles {
    pub(crate) fn read(expected: Source, beside: Folder) -> Result<Self, String> {
        let (path, analyzers) = class_and_analyzers(beside, expected.stem()).ok_or_else(|| {
            format!(
                "{} has no Jack class that an analyzer serves",
                expected.path
            )
        })?;
        let shown = relative(beside.root, &path);
        if let [one, other, ..] = analyzers[..]
            && !beside.programs_are_supplied
        {
            return Err(served_twice(one, other, &shown));
        }
        let class = Source::read(beside.reader, &path, shown, Some(beside.allowed))?;
        Ok(Self {
            expected,
            translation: Translation::of_file(analyzers[0], &class),
        })
    }
}

/// Returns the class that the file `STEM.xml` describes, with the analyzers that should write such
/// a file. Returns `None` if there is no such analyzer, in which case the file is not a test.
pub(crate) fn class_and_analyzers<'a>(
    beside: Folder<'a>,
    stem: &str,
) -> Option<(PathBuf, Vec<&'a Arc<Frontend>>)> {
    if !beside.frontends.iter().any(|each| each.is_analyzer()) {
        return None;
    }
    let class = |stem: &str| {
        let name = format!("{stem}.jack");
        let exists = beside
            .reader
            .locate(beside.folder, Path::new(&name))
            .is(Entry::File);
        exists.then(|| beside.folder.join(name))
    };
    let (path, is_of_tokens) = match class(stem) {
        Some(path) => (path, false),
        None => (class(stem.strip_suffix('T')?)?, true),
    };
    let shown = relative(beside.root, &path);
    let mut analyzers = serving(beside.frontends, ["jack", "xml"], slice::from_ref(&shown));
    analyzers.retain(|analyzer| !is_of_tokens || analyzer.config.tokens);
    (!analyzers.is_empty()).then_some((path, analyzers))
}
