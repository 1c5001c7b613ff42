//! One row of the class: who the student is, and which parts of the download are theirs.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::grade::decision::Decision;
use crate::grade::download::archive::Member;
use crate::grade::download::stored::StoredFile;
use crate::grade::download::{Part, Place};
use crate::grade::lateness::Arrival;

#[derive(Clone)]
pub struct Student {
    /// The name in reports. It is unique in the class once [`name_apart`] has run.
    pub name: String,
    /// The roster's id. Without a roster, it is the platform's number.
    pub id: Option<String>,
    /// The course platform's number for the student.
    pub number: Option<String>,
    /// The address and the school's id that the platform states for the student.
    pub known_as: Vec<String>,
    /// The number by which Moodle assigns a feedback file to this student.
    pub moodle_participant: Option<String>,
    /// The index of the student's row in the roster. If it is set before the hand-ins are matched,
    /// then the teacher has assigned this hand-in, or the roster's groups have.
    pub roster_row: Option<usize>,
    pub standing: Standing,
    pub arrival: Arrival,
    /// `None` if it is not known whether the hand-in was late.
    pub is_late: Option<bool>,
    pub parts: Vec<Part>,
    /// What the teacher should know about this row.
    pub notes: Vec<String>,
    /// Reasons to think that some of the student's work is elsewhere. A test that does not pass
    /// then needs review.
    pub doubts: Vec<String>,
    pub decision: Decision,
    /// The teacher's own mark for each test of the suite. The list is empty if there are none.
    pub given_points: Vec<Option<f64>>,
}

/// How a row relates to the roster.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// The hand-in is this student's. If it has no parts, the student handed in nothing.
    Known,
    /// The hand-in matches no single row of the roster.
    NotOnRoster,
    /// This row of the roster has no hand-in, but the student may have handed something in. The
    /// text says why.
    Unmatched(String),
}

impl Student {
    pub fn new(name: &str, number: Option<&str>) -> Self {
        Self {
            name: name.into(),
            id: number.map(str::to_owned),
            number: number.map(str::to_owned),
            known_as: Vec::new(),
            moodle_participant: None,
            roster_row: None,
            standing: Standing::Known,
            arrival: Arrival::Unknown,
            is_late: None,
            parts: Vec::new(),
            notes: Vec::new(),
            doubts: Vec::new(),
            decision: Decision::default(),
            given_points: Vec::new(),
        }
    }

    /// Whether the existing file at the real `path` was handed in by this student. If the current
    /// folder, `here`, is inside the hand-in, then the user works there, and the folder's files may
    /// as well be the user's own.
    pub fn has_file(&self, path: &Path, here: &Path) -> bool {
        let holds_file = |part: &Part| match &part.place {
            Place::Folder(folder) => path.starts_with(folder) && !here.starts_with(folder),
            Place::Listed(Member::File(StoredFile::Plain(_, file))) => path == file,
            Place::Listed(_) => false,
        };
        self.parts.iter().any(holds_file) && path.exists()
    }
}

/// Gives students who share a name different names, by adding their ids, and sorts the class by
/// name.
pub fn name_apart(students: &mut [Student]) {
    // An unmatched hand-in is renamed first, so that a student on the roster with the same name
    // keeps that name.
    let is_stranger = |student: &Student| student.standing == Standing::NotOnRoster;
    let known: HashSet<_> = students
        .iter()
        .filter(|each| !is_stranger(each))
        .map(|each| each.name.clone())
        .collect();
    let mut counts = HashMap::<_, usize>::new();
    for student in students.iter_mut() {
        if is_stranger(student) && known.contains(&student.name) {
            student.name += " (unmatched)";
        }
        *counts.entry(student.name.clone()).or_default() += 1;
    }
    let mut taken = HashSet::new();
    for student in students.iter_mut() {
        let name = match student.id.as_ref().or(student.number.as_ref()) {
            Some(id) if counts[&student.name] > 1 => format!("{} ({id})", student.name),
            _ => student.name.clone(),
        };
        let mut names = [name.clone()]
            .into_iter()
            .chain((2..).map(|place| format!("{name} ({place})")));
        student.name = names
            .find(|name| taken.insert(name.clone()))
            .expect("the names never run out");
    }
    students.sort_by_cached_key(|student| {
        let letters = student.name.nfd().filter(|&c| !is_combining_mark(c));
        (
            String::from_iter(letters).to_lowercase(),
            student.name.clone(),
        )
    });
}
