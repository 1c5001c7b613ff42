//! Reads the students out of an earlier report, so that `--one` never replaces the marks of a whole class.

use std::io;

use serde_json::Value;

use super::files::{Format, as_text};
use crate::files::if_present;
use crate::publish::OutputFile;
use crate::text::{decode, printable};

/// Returns a student in the existing report `file` who is not the student with this `name` and `id`.
pub fn other_student(format: Format, file: &OutputFile, name: &str, id: Option<&str>) -> io::Result<Option<String>> {
    if !file.path().is_file() || file.path().starts_with("/dev") {
        return Ok(None);
    }
    let bytes = if_present(fs_err::read(file.path()))?.unwrap_or_default();
    let text = decode(&bytes);
    let (students, name, id) = match format {
        Format::Csv => (in_csv(&text)?, as_text(name), id.map(as_text)),
        Format::Html => {
            (in_markup(&text, "<tr data-name=\""), printable(name).into(), id.map(|id| printable(id).into()))
        }
        Format::Junit => {
            let mut suites = in_markup(&text, "<testsuite name=\"");
            // A report of `hackbuild test` has one suite with this name, and no students.
            suites.retain(|(suite, _)| suite != "hackbuild");
            (suites, printable(name).into(), id.map(|id| printable(id).into()))
        }
        Format::Gradescope => (in_gradescope(&text), name.into(), id.map(str::to_owned)),
    };
    let is_other = |(other, other_id): &(String, Option<String>)| {
        *other != name || (id.is_some() && other_id.is_some() && *other_id != id)
    };
    Ok(students.into_iter().find(is_other).map(|(other, _)| other))
}

/// Each student's name and id.
type Students = Vec<(String, Option<String>)>;

fn in_csv(text: &str) -> io::Result<Students> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(text.as_bytes());
    let id_column = reader.headers()?.iter().position(|heading| heading == "id");
    let mut students = Vec::new();
    for record in reader.records() {
        let record = record?;
        let id = id_column.and_then(|column| record.get(column)).filter(|id| !id.is_empty());
        students.push((record[0].to_owned(), id.map(str::to_owned)));
    }
    Ok(students)
}

/// `opening` is the text before each student's name. hackbuild wrote the markup, so its layout and escapes are known.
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
        escapes.iter().fold(escaped, |value, (escape, character)| value.replace(escape, character))
    };
    let student = |rest: &str| {
        let id = rest.split_once(" data-id=\"").or(rest.split_once("<property name=\"id\" value=\""));
        (value(rest), id.map(|(_, rest)| value(rest)))
    };
    text.split(opening).skip(1).map(student).collect()
}

fn in_gradescope(text: &str) -> Students {
    let results: Value = serde_json::from_str(text).unwrap_or_default();
    let field = |name: &str| results["extra_data"][name].as_str().map(str::to_owned);
    field("student").map(|student| (student, field("id"))).into_iter().collect()
}
