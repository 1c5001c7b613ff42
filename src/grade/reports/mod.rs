//! The reports of the marks: the table on the terminal, and the files in each format.

mod existing;
mod page;
mod table;

use std::io;

pub use existing::{entered_by_hand, other_student};
use hackbuild_engine::publish::FileKind;
use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;
use serde_json::{Value, json};
pub use table::Table;

use crate::grade::marks::{Cell, Column, Marks};
use crate::report::Junit;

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
                recognizes: is_gradescope,
            },
            Self::Junit => Junit::FILE,
        }
    }

    /// Returns `None` for JUnit, which is written from the events as it is for every command.
    pub fn render(self, marks: &Marks) -> io::Result<Option<Vec<u8>>> {
        Ok(Some(match self {
            Self::Csv => csv(marks)?,
            Self::Html => page::html(marks).map_err(io::Error::other)?.into(),
            Self::Gradescope => serde_json::to_vec_pretty(&gradescope(marks))?,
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

/// Recognises a Gradescope report. Only the start of a large file is given, so the file cannot be
/// parsed.
fn is_gradescope(start: &[u8]) -> bool {
    let text = decode(start);
    text.starts_with('{') && text.contains("\"tests\": [") && text.contains("\"max_score\": ")
}

/// Writes the CSV report. A test that needs review has an empty cell, and so has that student's
/// total.
fn csv(marks: &Marks) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut headings = ["student", "points", "out_of"].map(String::from).to_vec();
    headings.extend(marks.columns.iter().map(|column| as_text(&column.name)));
    headings.extend(["id", "late", "status"].map(String::from));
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
            row.is_late.to_string(),
            row.status().name().into(),
        ]);
        writer.write_record(record)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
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

/// If a test needs review, neither that test nor the whole hand-in has a `score`.
fn gradescope(marks: &Marks) -> Value {
    let row = marks.rows().next().expect("a class has a student");
    let tests: Vec<_> = marks
        .columns
        .iter()
        .zip(row.cells)
        .map(|(column, cell)| gradescope_test(column, cell))
        .collect();
    let student = json!({"student": row.name, "id": row.id, "late": row.is_late, "status": row.status().name()});
    let mut results = json!({"tests": tests, "extra_data": student});
    match row.total() {
        Some(total) => results["score"] = total.into(),
        None => {
            let reasons = row.notes().join("\n");
            results["output"] =
                format!("The score is incomplete, and needs the teacher's review:\n{reasons}")
                    .into();
            results["output_format"] = "text".into();
        }
    }
    results
}

fn gradescope_test(column: &Column, cell: &Cell) -> Value {
    let has_message = cell.report.contains(": error: ");
    let output = if has_message {
        cell.report.clone()
    } else {
        format!("{}\n{}", cell.message, cell.report).trim().into()
    };
    let mut test = json!({
        "name": column.name,
        "max_score": column.points,
        "output": output,
        "output_format": "text",
        "visibility": "visible",
    });
    match cell.points {
        Some(points) => {
            test["score"] = points.into();
            test["status"] = if cell.verdict == Verdict::Pass {
                "passed"
            } else {
                "failed"
            }
            .into();
        }
        None => {
            test["output"] =
                format!("This test has no score yet, and needs the teacher's review.\n{output}")
                    .into()
        }
    }
    test
}
