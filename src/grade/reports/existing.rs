//! Reads an earlier report, so that `--one` never replaces the marks of a whole class, and no run
//! replaces what a teacher entered by hand.

use std::io;

use hackbuild_engine::publish::OutputFile;
use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
use serde_json::Value;

use super::{Format, as_text};

/// Returns a student in the existing report `file` who is not the student with this `name` and
/// `id`.
pub fn other_student(
    format: Format,
    file: &OutputFile,
    name: &str,
    id: Option<&str>,
) -> io::Result<Option<String>> {
    let Some(bytes) = file.existing()? else {
        return Ok(None);
    };
    let text = decode(&bytes);
    let (students, name, id) = match format {
        Format::Csv => (in_csv(&text)?, as_text(name), id.map(as_text)),
        Format::Html => (
            in_markup(&text, "<tr data-name=\""),
            printable(name).into(),
            id.map(|id| printable(id).into()),
        ),
        Format::Junit => {
            let mut suites = in_markup(&text, "<testsuite name=\"");
            // A report of `hackbuild test` has one suite with this name, and no students.
            suites.retain(|(suite, _)| suite != "hackbuild");
            (
                suites,
                printable(name).into(),
                id.map(|id| printable(id).into()),
            )
        }
        Format::Gradescope => (in_gradescope(&text), name.into(), id.map(str::to_owned)),
    };
    let is_other = |(other, other_id): &(String, Option<String>)| {
        *other != name || (id.is_some() && other_id.is_some() && *other_id != id)
    };
    Ok(students.into_iter().find(is_other).map(|(other, _)| other))
}

/// Describes something in the existing CSV report `file` that hackbuild cannot have written.
pub fn entered_by_hand(file: &OutputFile) -> io::Result<Option<String>> {
    let Some(bytes) = file.existing()? else {
        return Ok(None);
    };
    let text = decode(&bytes);
    let mut reader = csv_reader(&text);
    let headings = reader.headers()?.clone();
    // The name of a test contains the name of its file, and therefore a dot. The exception is a
    // tool's specification test, such as `vm/spec/logic`.
    let is_test = |heading: &str| heading.contains('.') || heading.contains("/spec/");
    let own = [
        "", "student", "points", "out_of", "id", "late", "status", "penalty",
    ];
    if let Some(heading) = headings
        .iter()
        .find(|heading| !own.contains(heading) && !is_test(heading))
    {
        return Ok(Some(format!("the column `{}`", printable(heading))));
    }
    let Some(status_column) = headings.iter().position(|heading| heading == "status") else {
        return Ok(None);
    };
    let penalty_column = headings.iter().position(|heading| heading == "penalty");
    let number = |cell: &str| cell.replace(',', ".").parse::<f64>().ok();
    for record in reader.records() {
        let record = record?;
        let total = record.get(1).unwrap_or_default();
        let tests = headings
            .iter()
            .zip(&record)
            .filter(|(heading, _)| is_test(heading));
        let sum: Option<f64> = tests.map(|(_, cell)| number(cell)).sum();
        let penalty = penalty_column.and_then(|column| number(record.get(column)?));
        let is_as_written = match (number(total), sum) {
            _ if record.get(status_column) == Some("review") => total.is_empty() && sum.is_none(),
            (Some(total), Some(sum)) => (total + penalty.unwrap_or(0.0) - sum).abs() < 0.001,
            _ => total.is_empty(),
        };
        if !is_as_written {
            return Ok(Some(format!("a mark for {}", printable(&record[0]))));
        }
    }
    Ok(None)
}

/// A spreadsheet may have saved the file again with another delimiter.
fn csv_reader(text: &str) -> csv::Reader<&[u8]> {
    let delimiter = text
        .bytes()
        .find(|byte| b",;\t".contains(byte))
        .unwrap_or(b',');
    csv::ReaderBuilder::new()
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

/// Each student's name and id.
type Students = Vec<(String, Option<String>)>;

fn in_csv(text: &str) -> io::Result<Students> {
    let mut reader = csv_reader(text);
    let id_column = reader.headers()?.iter().position(|heading| heading == "id");
    let mut students = Vec::new();
    for record in reader.records() {
        let record = record?;
        let id = id_column
            .and_then(|column| record.get(column))
            .filter(|id| !id.is_empty());
        students.push((record[0].to_owned(), id.map(str::to_owned)));
    }
    Ok(students)
}

/// Finds the students in an HTML or XML report. `opening` is the text before each student's name.
/// hackbuild wrote the markup, so its layout and escapes are known.
fn in_markup(text: &str, opening: &str) -> Students {
    let value = |rest: &str| {
        let escapes = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&apos;", "'"),
            ("&#x27;", "'"),
            ("&#x2f;", "/"),
            ("&amp;", "&"),
        ];
        let escaped = rest.split('"').next().unwrap_or_default().to_owned();
        escapes.iter().fold(escaped, |value, (escape, character)| {
            value.replace(escape, character)
        })
    };
    let student = |rest: &str| {
        let id = rest
            .split_once(" data-id=\"")
            .or(rest.split_once("<property name=\"id\" value=\""));
        (value(rest), id.map(|(_, rest)| value(rest)))
    };
    text.split(opening).skip(1).map(student).collect()
}

fn in_gradescope(text: &str) -> Students {
    let results: Value = serde_json::from_str(text).unwrap_or_default();
    let field = |name: &str| results["extra_data"][name].as_str().map(str::to_owned);
    field("student")
        .map(|student| (student, field("id")))
        .into_iter()
        .collect()
}
