//! `--feedback`: a page for each student, which says nothing about anyone else.
//!
//! The teacher's notes can name other students, as in "the unmatched hand-in X may be theirs". So
//! can the reason why a test needs review. A page therefore has neither. It has only the cause of
//! a failure of the student's own work.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use hackbuild_engine::files;
use hackbuild_engine::publish::{FileKind, OutputFile};
use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
use hackbuild_project::listed;
use hackbuild_project::verdict::Verdict;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::html_templates;
use crate::grade::class::Class;
use crate::grade::marks::{Cell, Column, Marks, Row, shown};
use crate::grade::refusal::Reason;
use crate::grade::student::Student;

/// How much of a student's name is used in the name of a file.
const NAME_BYTES: usize = 120;

const KIND: FileKind = FileKind {
    name: "a page of feedback",
    recognizes: is_page,
};

pub struct FeedbackFiles {
    folder: PathBuf,
    /// The file of each student, in the order of the class.
    files: Vec<OutputFile>,
}

impl FeedbackFiles {
    /// Checks that each student's page can be written into the absolute `folder`.
    pub fn new(class: &Class, folder: &Path) -> io::Result<Self> {
        let mut taken = HashSet::new();
        let mut files = Vec::new();
        for hand_in in &class.hand_ins {
            // Some file systems do not tell names apart by letter case.
            let name = (1..)
                .map(|place| file_name(&hand_in.student, place))
                .find(|name| taken.insert(name.to_lowercase()))
                .expect("the names never run out");
            files.push(OutputFile::new(&folder.join(name), KIND)?);
        }
        Ok(Self {
            folder: folder.into(),
            files,
        })
    }

    pub fn files(&self) -> &[OutputFile] {
        &self.files
    }

    /// Writes the pages. Returns a note if the folder has other pages, which are out of date or
    /// are about another class.
    pub(super) fn write(&self, marks: &Marks) -> io::Result<Option<String>> {
        let templates = html_templates();
        let template = templates
            .template_from_str(include_str!("feedback.html"))
            .map_err(io::Error::other)?;
        for (row, file) in marks.rows().zip(&self.files) {
            let page = template.render(minijinja::value::Serde(content(marks, &row)));
            file.write(page.map_err(io::Error::other)?.as_bytes())?;
        }

        let written: HashSet<_> = self
            .files
            .iter()
            .filter_map(|file| file.path().file_name())
            .collect();
        let mut others = Vec::new();
        for entry in files::entries(&self.folder)? {
            let name = entry.file_name();
            if name.as_encoded_bytes().ends_with(b".html") && !written.contains(&*name) {
                others.push(name.to_string_lossy().into_owned());
            }
        }
        if others.is_empty() {
            return Ok(None);
        }
        others.sort();
        Ok(Some(format!(
            "feedback: the folder also has pages that this run did not write: {}",
            listed(others)
        )))
    }
}

fn is_page(start: &[u8]) -> bool {
    decode(start).contains(r#"<meta name="generator" content="hackbuild feedback">"#)
}

/// Returns a name that every file system allows. `place` counts the students who would otherwise
/// get the same name, from 1.
fn file_name(student: &Student, place: usize) -> String {
    // Moodle takes whatever follows the first underscore as the participant's number.
    let keeps_underscores = student.moodle_participant.is_none();
    let is_allowed =
        |c: char| c.is_alphanumeric() || " ,'()-.".contains(c) || (c == '_' && keeps_underscores);
    let name: String = student
        .name
        .nfc()
        .map(|c| if is_allowed(c) { c } else { '-' })
        .collect();
    let mut name = name[..name.floor_char_boundary(NAME_BYTES)]
        .trim_matches([' ', '.', '-'])
        .to_owned();
    if name.is_empty() || is_windows_device(&name) {
        name.insert_str(0, "student-");
    }
    if place > 1 {
        name += &format!(" ({place})");
    }
    match &student.moodle_participant {
        Some(number) => format!("{name}_{number}_assignsubmission_file_feedback.html"),
        None => name + ".html",
    }
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    ["con", "prn", "aux", "nul", "com", "lpt"]
        .contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// Tells a student who was late what that cost.
pub(super) fn lateness_sentence(row: &Row) -> Option<String> {
    if row.is_late != Some(true) {
        return None;
    }
    if row.penalty_share == 0.0 {
        return Some("The hand-in was late.".into());
    }
    let percent = shown(row.penalty_share * 100.0);
    Some(match row.earned() {
        Some(earned) => format!(
            "The hand-in was late, so it loses {percent}% of the {} points that it earned.",
            shown(earned)
        ),
        None => {
            format!("The hand-in was late, so it loses {percent}% of the points that it earns.")
        }
    })
}

fn content(marks: &Marks, row: &Row) -> Value {
    let mut results: Vec<_> = marks.columns.iter().zip(row.cells).map(result).collect();
    // An excused student who handed in work still learns how that work did.
    if row.is_excused && row.student.parts.is_empty() {
        results.clear();
    }
    json!({
        "name": printable(row.name),
        "id": row.id.map(printable),
        "is_excused": row.is_excused,
        "points": row.total().map(shown),
        "out_of": shown(marks.out_of()),
        "lateness": lateness_sentence(row),
        "results": results,
    })
}

fn result((column, cell): (&Column, &Cell)) -> Value {
    let has_passed = cell.verdict == Verdict::Pass;
    let is_about_own_work = !cell.reason.is_some_and(Reason::needs_review);
    let mut remark = "";
    let mut cause = "";
    if cell.points.is_none() {
        remark = "This test could not be graded automatically. Your teacher will look at it.";
    } else if cell.is_given {
        remark = "Your teacher gave this mark.";
    } else if column.is_hidden {
        remark = "The details of this test are not shown.";
    } else if !has_passed && is_about_own_work {
        cause = &cell.cause;
    }
    let word = match cell.points {
        None => "review",
        Some(_) if cell.is_given => "marked",
        Some(_) if has_passed => "pass",
        Some(_) if cell.reason == Some(Reason::Missing) => "missing",
        Some(_) => "fail",
    };
    json!({
        "test": printable(&column.name),
        "word": word,
        "points": cell.points.map(shown),
        "out_of": shown(column.points),
        "remark": remark,
        "cause": cause,
    })
}
