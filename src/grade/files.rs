//! The reports that go to files.

use std::io::{self, Write};
use std::path::Path;

use serde_json::json;

use super::marks::{Cell, Column, Marks, total};
use super::page;
use crate::text::printable;
use crate::verdict::Verdict;

#[derive(Clone, Copy)]
pub enum Format {
    Csv,
    Html,
    /// For a class of one.
    Gradescope,
}

impl Format {
    pub(super) fn render(self, marks: &Marks) -> io::Result<Vec<u8>> {
        match self {
            Self::Csv => csv(marks),
            Self::Html => page::html(marks).map(Into::into).map_err(io::Error::other),
            Self::Gradescope => Ok(serde_json::to_vec_pretty(&gradescope(marks))?),
        }
    }
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    crate::files::in_folder(path, || fs_err::File::create(path))?.write_all(bytes)
}

/// A test with no verdict has an empty cell, and so has its student's sum.
fn csv(marks: &Marks) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let headings = marks.columns.iter().map(|column| as_text(&column.name));
    writer.write_record(["student", "points", "out_of"].map(String::from).into_iter().chain(headings))?;
    for (student, cells) in marks.rows() {
        let shown = |points: f64, is_unmarked| if is_unmarked { String::new() } else { points.to_string() };
        let start =
            [as_text(student), shown(total(cells), cells.iter().any(Cell::is_unmarked)), marks.out_of().to_string()];
        writer
            .write_record(start.into_iter().chain(cells.iter().map(|cell| shown(cell.points, cell.is_unmarked()))))?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// A spreadsheet takes a cell that starts with one of these signs for a formula, and may start one after `;` or a tab.
fn as_text(text: &str) -> String {
    let guarded = |piece: &str| {
        let is_formula = piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{piece}") } else { piece.into() }
    };
    printable(text).split_inclusive([';', '\t']).map(guarded).collect()
}

fn gradescope(marks: &Marks) -> serde_json::Value {
    let (_, cells) = marks.rows().next().expect("a class has a student");
    let test = |(column, cell): (&Column, &Cell)| {
        let is_told = cell.report.contains(": error: ");
        json!({
            "name": column.name,
            "score": cell.points,
            "max_score": column.points,
            "status": if cell.verdict == Verdict::Pass { "passed" } else { "failed" },
            "output": if is_told { cell.report.clone() } else { format!("{}\n{}", cell.message, cell.report).trim().into() },
            "output_format": "text",
            "visibility": "visible",
        })
    };
    let tests: Vec<_> = marks.columns.iter().zip(cells).map(test).collect();
    let mut results = json!({"score": total(cells), "tests": tests});
    if cells.iter().any(Cell::is_unmarked) {
        results["output"] = "This score is incomplete: a test got no verdict, through no fault of the hand-in.".into();
    }
    results
}
