//! The reports of the marks: the table on the terminal, and the files in each format.

mod existing;
mod feedback;
mod gradebook;
mod gradescope;
mod mistakes;
mod page;
mod table;

use std::io;

pub use existing::{entered_by_hand, other_student};
pub use feedback::FeedbackFiles;
pub use gradebook::GradebookFile;
use hackbuild_engine::publish::{FileKind, OutputFile};
use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
pub use table::Table;

use crate::grade::marks::Marks;
use crate::report::Junit;

/// Every file that a run of `grade` writes.
#[derive(Default)]
pub struct Reports {
    pub files: Vec<(Format, OutputFile)>,
    pub feedback: Option<FeedbackFiles>,
    pub gradebook: Option<GradebookFile>,
}

impl Reports {
    /// Writes the files, and returns what the teacher should know about them.
    pub(super) fn write(&self, marks: &Marks) -> io::Result<Vec<String>> {
        for (format, file) in &self.files {
            if let Some(content) = format.render(marks)? {
                file.write(&content)?;
            }
        }
        let mut notes = Vec::new();
        if let Some(feedback) = &self.feedback {
            notes.extend(feedback.write(marks)?);
        }
        if let Some(gradebook) = &self.gradebook {
            notes.push(gradebook.write(marks)?);
        }
        Ok(notes)
    }
}

/// Returns an environment in which every value of a template is escaped as HTML.
fn html_templates() -> minijinja::Environment<'static> {
    let mut templates = minijinja::Environment::new();
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    templates
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Html,
    /// This format holds only one student.
    Gradescope,
    Junit,
}

impl Format {
    pub fn kind(self) -> FileKind {
        match self {
            Self::Csv => FileKind {
                name: "a CSV file of marks",
                recognizes: is_csv,
            },
            Self::Html => FileKind {
                name: "a page of marks",
                recognizes: page::is_page,
            },
            Self::Gradescope => FileKind {
                name: "a Gradescope results file",
                recognizes: gradescope::is_results,
            },
            Self::Junit => Junit::FILE,
        }
    }

    /// Returns `None` for JUnit, which is written from the events as it is for every command.
    fn render(self, marks: &Marks) -> io::Result<Option<Vec<u8>>> {
        Ok(Some(match self {
            Self::Csv => csv(marks)?,
            Self::Html => page::html(marks).map_err(io::Error::other)?.into(),
            Self::Gradescope => serde_json::to_vec_pretty(&gradescope::results(marks))?,
            Self::Junit => return Ok(None),
        }))
    }
}

/// Recognises a CSV report. A spreadsheet may have saved the file again, with quotes or with
/// another delimiter.
fn is_csv(start: &[u8]) -> bool {
    let text = decode(start);
    let headings = text
        .split([',', ';', '\t'])
        .map(|heading| heading.trim_matches('"'));
    headings.take(3).eq(["student", "points", "out_of"])
}

/// Writes the CSV report. A test that needs review has an empty cell, and so has that student's
/// total.
fn csv(marks: &Marks) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut headings = ["student", "points", "out_of"].map(String::from).to_vec();
    headings.extend(marks.columns.iter().map(|column| as_text(&column.name)));
    headings.extend(["id", "late", "status"].map(String::from));
    let has_penalty = marks.late_penalty > 0.0;
    if has_penalty {
        headings.push("penalty".into());
    }
    writer.write_record(headings)?;
    let number = |points: Option<f64>| points.map(|points| points.to_string()).unwrap_or_default();
    for row in marks.rows() {
        let mut record = vec![
            as_text(row.name),
            number(row.total()),
            marks.out_of().to_string(),
        ];
        record.extend(row.cells.iter().map(|cell| number(cell.points)));
        record.extend([
            as_text(row.id.unwrap_or_default()),
            row.is_late
                .map(|is_late| is_late.to_string())
                .unwrap_or_default(),
            row.status().name().into(),
        ]);
        if has_penalty {
            record.push(number(row.penalty()));
        }
        writer.write_record(record)?;
    }
    let mut bytes = writer.into_inner().map_err(|error| error.into_error())?;
    // Without a byte order mark, Excel reads the file in the system's legacy encoding.
    if !bytes.is_ascii() {
        bytes.splice(0..0, "\u{feff}".bytes());
    }
    Ok(bytes)
}

/// Escapes `text` so that a spreadsheet does not run it as a formula. A formula starts with `=`,
/// `+`, `-` or `@`, and a spreadsheet may start a new cell after `;` or a tab.
pub(super) fn as_text(text: &str) -> String {
    let guarded = |piece: &str| {
        let is_formula = piece
            .trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@']);
        if is_formula {
            format!("'{piece}")
        } else {
            piece.into()
        }
    };
    printable(text)
        .split_inclusive([';', '\t'])
        .map(guarded)
        .collect()
}
