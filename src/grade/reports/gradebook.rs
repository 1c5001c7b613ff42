//! `--gradebook`: writes the marks into a copy of the teacher's export.

use std::io;

use hackbuild_engine::publish::{FileKind, OutputFile};

use crate::grade::class::Class;
use crate::grade::marks::{Marks, Status, shown};
use crate::grade::roster::gradebook::{Gradebook, Mark};
use crate::grade::student::Student;

pub struct GradebookFile {
    gradebook: Gradebook,
    file: OutputFile,
}

impl GradebookFile {
    /// Whether a file may be replaced depends on the roster, so [`Self::new`] decides that.
    pub const KIND: FileKind = FileKind {
        name: "a gradebook",
        recognizes: |_| true,
    };

    /// The error says why the marks cannot be written to `file`, or to `column`.
    pub fn new(class: &Class, column: &str, file: OutputFile) -> Result<Self, String> {
        let roster = class
            .roster
            .as_ref()
            .expect("--gradebook requires --roster");
        let gradebook = Gradebook::new(roster, column)?;
        let output = Self { gradebook, file };
        output.earlier_marks().map_err(|error| error.to_string())?;
        Ok(output)
    }

    /// Returns whether the roster excuses `student` from the assignment.
    pub(in crate::grade) fn excuses(&self, student: &Student) -> bool {
        student
            .roster_row
            .is_some_and(|row| self.gradebook.excuses(row))
    }

    /// Returns the marks in the file that is about to be replaced, by their rows in the roster.
    fn earlier_marks(&self) -> io::Result<Vec<(usize, String)>> {
        let Some(existing) = self.file.existing()?.filter(|bytes| !bytes.is_empty()) else {
            return Ok(Vec::new());
        };
        self.gradebook.marks_in(&existing).ok_or_else(|| {
            let heading = self.gradebook.heading();
            self.refusal(&format!(
                "is not a copy of the roster that differs only in `{heading}`"
            ))
        })
    }

    fn refusal(&self, why: &str) -> io::Error {
        let path = self.file.path().display();
        io::Error::other(format!(
            "`{path}` {why}, and its content would be lost; name another file, or delete it"
        ))
    }

    /// Writes the file, and returns a sentence that says what it holds.
    pub(super) fn write(&self, marks: &Marks) -> io::Result<String> {
        let out_of = marks.out_of();
        let filled = self.gradebook.fill(marks.rows().filter_map(|row| {
            Some(Mark {
                roster_row: row.student.roster_row?,
                points: row.total()?,
                out_of,
                is_for_missing_work: row.status() == Status::Missing,
            })
        }));
        // An earlier mark may be the teacher's own correction, so none disappears without a word.
        let new_marks = self.gradebook.marks_in(&filled.bytes).unwrap_or_default();
        let mut replaced = Vec::new();
        for mark in self.earlier_marks()? {
            let name = self.gradebook.name_of(mark.0);
            if !filled.rows.contains(&mark.0) {
                return Err(self.refusal(&format!(
                    "has a mark for {name}, who gets none from this run"
                )));
            } else if !new_marks.contains(&mark) {
                replaced.push(format!("{name} had {}", mark.1));
            }
        }
        self.file.write(&filled.bytes)?;

        let scale = match self.gradebook.maximum() {
            Some(maximum) => format!("scaled to {}", shown(maximum)),
            None => format!(
                "out of {}, since the roster states no maximum",
                shown(out_of)
            ),
        };
        let mut sentence = format!(
            "gradebook: `{}` has new marks for {} of the students, {scale}",
            self.gradebook.heading(),
            filled.rows.len()
        );
        let strangers = marks
            .rows()
            .filter(|row| row.student.roster_row.is_none())
            .count();
        let unchanged = marks.rows().len() - strangers - filled.rows.len();
        if unchanged > 0 {
            sentence += &format!("; cells left as they were: {unchanged}");
        }
        if strangers > 0 {
            sentence += &format!("; hand-ins that match no row: {strangers}");
        }
        if !replaced.is_empty() {
            sentence += &format!("; in the file that was replaced, {}", replaced.join("; "));
        }
        Ok(sentence)
    }
}
