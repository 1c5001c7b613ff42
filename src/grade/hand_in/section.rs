//! Recognises a hand-in that really holds several students' work, such as the folder of a section.
//!
//! Such a hand-in gets no mark, because the mark would be that of whichever member's file was
//! chosen.

use std::collections::{BTreeSet, HashSet};

use super::choice::is_course_folder;
use super::files::File;
use crate::grade::download::archive;
use crate::grade::download::label::{Label, Platform};
use crate::grade::roster::letters;
use crate::grade::student::{Standing, Student};

/// Words that name a part of a class. A number or a letter may follow.
const SECTION_WORDS: [&str; 5] = ["sec", "section", "period", "submissions", "tutorial"];

/// Returns the names of the members, if there is evidence that `files` belong to several students.
/// `roster_names` has each name and id on the roster, as [`letters`] gives it.
pub fn members(
    student: &Student,
    files: &[File],
    roster_names: &HashSet<String>,
) -> Option<Vec<String>> {
    let mut folders = BTreeSet::new();
    let mut platform_students = BTreeSet::new();
    let wrapper = common_folder(files);
    for file in files {
        let path = &file.path[wrapper.len()..];
        let (name, is_folder) = match path.split_once('/') {
            Some((name, _)) => (name, true),
            None => (path, false),
        };
        if let Some(label) = Label::of(name, is_folder)
            && label.platform != Platform::None
        {
            platform_students.insert(label.student);
        }
        if is_folder && !is_course_folder(name) {
            folders.insert(archive::split_name(name).map_or(name, |(stem, _)| stem));
        }
    }
    if platform_students.len() > 1 {
        return Some(platform_students.into_iter().map(str::to_owned).collect());
    }
    let holds_a_classmate = student.standing == Standing::NotOnRoster
        && folders
            .iter()
            .any(|name| roster_names.contains(&letters(name)));
    if folders.len() > 1 && (holds_a_classmate || is_section_name(&student.name)) {
        return Some(folders.into_iter().map(str::to_owned).collect());
    }
    None
}

/// Returns the deepest folder that holds all of `files`. The result is empty or ends in `/`.
fn common_folder(files: &[File]) -> &str {
    let mut folder = files.first().map_or("", File::folder);
    while !files.iter().all(|file| file.path.starts_with(folder)) {
        folder = folder[..folder.len() - 1].trim_end_matches(|c| c != '/');
    }
    folder
}

fn is_section_name(name: &str) -> bool {
    let name = letters(name);
    SECTION_WORDS
        .iter()
        .any(|word| match name.strip_prefix(word) {
            Some(rest) => rest.trim_matches(|c: char| c.is_ascii_digit()).len() <= 1,
            None => false,
        })
}
