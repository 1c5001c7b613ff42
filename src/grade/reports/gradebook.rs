//! `--gradebook`: writes the marks into a copy of the teacher's export.

use std::io;

use hackbuild_engine::publish::{FileKind, OutputFile};

use crate::grade::class::Class;
use crate::grade::marks::{Marks, Status, shown};
use crate::grade::roster::gradebook::{Gradebook, Mark};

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
        output
            .check_replaceable(None)
            .map_err(|error| error.to_string())?;
        Ok(output)
    }

    fn check_replaceable(&self, filled_rows: Option<&[usize]>) -> io::Result<()> {
        let Some(existing) = self.file.existing()?.filter(|bytes| !bytes.is_empty()) else {
            return Ok(());
        };
        self.gradebook
            .check_replaceable(&existing, filled_rows)
            .map_err(|why| {
                let path = self.file.path().display();
                io::Error::other(format!(
                    "`{path}` {why}, and its content would be lost; name another file, or delete it"
                ))
            })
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
        self.check_replaceable(Some(&filled.rows))?;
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
        Ok(sentence)
    }
}
