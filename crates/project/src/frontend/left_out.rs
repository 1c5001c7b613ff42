//! Finds the files that a tool would see if it ran in its own folder, but that hackbuild does not
//! give it.
//!
//! A tool that checks for an optional file silently behaves differently without that file, so the
//! user is told about these files.

use std::collections::{BTreeMap, BTreeSet};

use hackbuild_engine::digest::Blob;
use serde::Serialize;

use super::compiled::{extension, is_compiled};
use crate::CONFIG_FILE;

/// The course's own files, documents, reports, Python's bytecode, and the backups and project files
/// of editors.
const UNRELATED_EXTENSIONS: [&str; 26] = [
    "csproj", "filters", "iml", "sln", "user", "vcxproj", "bat", "asm", "bak", "cases", "cmp",
    "hack", "hdl", "html", "jack", "log", "md", "orig", "out", "pdf", "png", "pyc", "sail", "tst",
    "vm", "zip",
];
const UNRELATED_STEMS: [&str; 4] = ["copying", "lang", "license", "readme"];

#[derive(Default, Serialize)]
pub struct LeftOut {
    /// Files and folders beside the inputs that no pattern matches. The path of a folder ends in
    /// `/`.
    pub unlisted: Vec<String>,
    /// The words of the commands that name a file of the project which is not among the inputs.
    pub named: Vec<String>,
    /// Files that `inputs` matches, and that an earlier build left behind.
    pub compiled: Vec<String>,
}

/// Returns the folders that hold an input. Each path is empty or ends in `/`.
pub fn folders_of(inputs: &BTreeMap<String, Blob>) -> BTreeSet<&str> {
    inputs
        .keys()
        .map(|path| path.trim_end_matches(|c| c != '/'))
        .collect()
}

/// Chooses which of the `neighbours` of the `inputs` are worth a note. The path of a folder ends in
/// `/`.
///
/// An ordinary file always gets a note. A folder, a hidden file or a file of an unrelated kind gets
/// a note only if the tool's source has its name in quotes. `content` returns the bytes of a file
/// without an extension, which may be an executable.
pub fn unlisted(
    inputs: &BTreeMap<String, Blob>,
    neighbours: BTreeSet<String>,
    content: impl Fn(&str) -> Option<Blob>,
) -> Vec<String> {
    let texts: Vec<_> = inputs.values().map(Blob::text).collect();
    let mut quoted = BTreeSet::new();
    for text in &texts {
        for piece in text
            .split(['"', '\''])
            .filter(|piece| !piece.contains('\n'))
        {
            quoted.extend(piece.split('/'));
        }
    }
    let mut unlisted = Vec::new();
    for path in neighbours {
        let is_folder = path.ends_with('/');
        let first_below = inputs.range(path.clone()..).next();
        if inputs.contains_key(&path)
            || is_folder && first_below.is_some_and(|(input, _)| input.starts_with(&path))
        {
            continue;
        }
        let name = path
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let is_worth_a_note = if is_folder || is_unrelated(name) {
            quoted.contains(name)
        } else if name.contains('.') {
            !is_compiled(name, &[])
        } else {
            !content(&path).is_some_and(|blob| is_compiled(name, blob.bytes()))
        };
        if is_worth_a_note {
            unlisted.push(path);
        }
    }
    unlisted
}

fn is_unrelated(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    name == CONFIG_FILE
        || name.starts_with(['.', '#'])
        || name.ends_with('~')
        || UNRELATED_STEMS.contains(&&*stem)
        || UNRELATED_EXTENSIONS.contains(&&*extension(name))
}
