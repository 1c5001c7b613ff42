//! `--gradebook`: a copy of the roster with the marks in one column. Every other byte is the same
//! as in the roster, so the platform that exported the roster can import the copy.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{UTF_16BE, UTF_16LE};
use hackbuild_project::listed;

use super::records::CsvRecord;
use super::{Roster, Sheet, letters};

/// The column of a roster that gets the marks.
pub struct Gradebook {
    roster: Arc<Roster>,
    column: usize,
    /// The column's maximum for each record of the sheet, if the export states a maximum.
    maxima: Vec<Option<Maximum>>,
}

#[derive(Clone, Copy)]
struct Maximum {
    points: f64,
    has_decimal_comma: bool,
}

/// One student's mark.
#[derive(Clone, Copy)]
pub struct Mark {
    pub roster_row: usize,
    pub points: f64,
    pub out_of: f64,
    /// Whether the mark is the 0 for work that was not handed in.
    pub is_for_missing_work: bool,
}

pub struct Filled {
    pub bytes: Vec<u8>,
    /// The rows of the roster that got a mark.
    pub rows: Vec<usize>,
}

/// What precedes the maximum in the heading of a column in Blackboard's and Brightspace's exports.
const MAXIMUM_PREFIXES: [&str; 3] = ["[Total Pts: up to ", "[Total Pts: ", "MaxPoints:"];

impl Gradebook {
    /// Finds the column called `name`. The error says why the roster cannot take marks there.
    pub fn new(roster: &Arc<Roster>, name: &str) -> Result<Self, String> {
        let Some(sheet) = &roster.sheet else {
            return Err("the roster is a list of names; give --roster the gradebook that your platform exports".into());
        };
        let mut names_by_id = HashMap::new();
        for row in &roster.rows {
            if let Some(id) = &row.id
                && let Some(other) = names_by_id.insert(id, &row.name)
            {
                return Err(format!(
                    "line {} of the roster gives {} the id {id}, which {other} also has",
                    row.line, row.name
                ));
            }
        }
        let column = find_column(sheet, name)?;
        let maxima = sheet
            .records
            .iter()
            .map(|record| maximum(sheet, record, column));
        Ok(Self {
            roster: roster.clone(),
            column,
            maxima: maxima.collect::<Result<_, _>>()?,
        })
    }

    fn sheet(&self) -> &Sheet {
        self.roster.sheet.as_ref().expect("`new` has found a sheet")
    }

    pub fn heading(&self) -> &str {
        self.sheet().headings.cell(self.column)
    }

    /// Returns the column's maximum, if the export states a maximum.
    pub fn maximum(&self) -> Option<f64> {
        self.maxima
            .iter()
            .flatten()
            .next()
            .map(|maximum| maximum.points)
    }

    /// Returns whether the column excuses the student of this row. Canvas writes `EX` for that.
    pub fn excuses(&self, roster_row: usize) -> bool {
        let records = &self.sheet().records;
        let mut indexes = self.roster.rows[roster_row].records.iter();
        indexes.any(|&index| {
            let cell = records[index].cell(self.column);
            ["EX", "Exempt", "Excused"]
                .iter()
                .any(|word| cell.eq_ignore_ascii_case(word))
        })
    }

    /// Returns the roster with `marks` in the column. A mark for missing work fills only an empty
    /// cell, and an excused student gets no mark.
    pub fn fill(&self, marks: impl Iterator<Item = Mark>) -> Filled {
        let sheet = self.sheet();
        let mut edits = Vec::new();
        let mut rows = Vec::new();
        for mark in marks {
            let records = &self.roster.rows[mark.roster_row].records;
            let keeps_cell = |&index: &usize| {
                let cell = sheet.records[index].cell(self.column);
                // Moodle's gradebook shows a dash where there is no grade.
                let is_empty = cell.is_empty() || cell == "-";
                mark.is_for_missing_work && !is_empty
            };
            if self.excuses(mark.roster_row) || records.iter().any(keeps_cell) {
                continue;
            }
            rows.push(mark.roster_row);
            edits.extend(records.iter().map(|&index| self.edit(index, mark)));
        }
        edits.sort_by_key(|(span, _)| span.start);
        let mut text = String::new();
        let mut copied = 0;
        for (span, cell) in edits {
            text += &sheet.text[copied..span.start];
            text += &cell;
            copied = span.end;
        }
        text += &sheet.text[copied..];
        Filled {
            bytes: encode(sheet, &text),
            rows,
        }
    }

    /// Returns the part of the text to replace so that the record at `index` has `mark`, and the
    /// replacement.
    fn edit(&self, index: usize, mark: Mark) -> (Range<usize>, String) {
        let sheet = self.sheet();
        let maximum = self.maxima[index];
        let points = match maximum {
            Some(maximum) if mark.out_of > 0.0 => mark.points / mark.out_of * maximum.points,
            _ => mark.points,
        };
        // Gradebooks show two decimals, and Moodle ignores a grade that is above the maximum.
        let points = (points * 100.0).round() / 100.0;
        let mut cell = maximum
            .map_or(points, |maximum| points.min(maximum.points))
            .to_string();
        if maximum.is_some_and(|maximum| maximum.has_decimal_comma) {
            cell = cell.replace('.', ",");
        }
        if cell.as_bytes().contains(&sheet.delimiter) {
            cell = format!("\"{cell}\"");
        }
        let spans = &sheet.records[index].spans;
        match spans.get(self.column) {
            Some(span) => (span.clone(), cell),
            None => {
                let end = spans.last().map_or(0, |span| span.end);
                let padding = char::from(sheet.delimiter)
                    .to_string()
                    .repeat(self.column + 1 - spans.len());
                (end..end, padding + &cell)
            }
        }
    }

    /// Returns the rows whose cells in the file `existing` differ from the roster's, each with its
    /// cell. Returns `None` if that file differs from the roster in any other way.
    pub fn marks_in(&self, existing: &[u8]) -> Option<Vec<(usize, String)>> {
        let sheet = self.sheet();
        let other = super::read(existing).ok().and_then(|other| other.sheet);
        let is_copy = |other: &Sheet| {
            let is_same = |(own, other): (&CsvRecord, &CsvRecord)| {
                let columns = 0..own.cells.len().max(other.cells.len());
                columns
                    .filter(|&column| column != self.column)
                    .all(|column| own.cell(column) == other.cell(column))
            };
            other.headings.cells == sheet.headings.cells
                && other.records.len() == sheet.records.len()
                && sheet.records.iter().zip(&other.records).all(is_same)
        };
        let other = other.filter(is_copy)?;
        let mut marks = Vec::new();
        for (position, row) in self.roster.rows.iter().enumerate() {
            let cell = other.records[row.records[0]].cell(self.column);
            if cell != sheet.records[row.records[0]].cell(self.column) {
                marks.push((position, cell.to_owned()));
            }
        }
        Some(marks)
    }

    pub fn name_of(&self, row: usize) -> &str {
        &self.roster.rows[row].name
    }
}

/// Returns the column whose heading is `name`, or whose heading is `name` followed by what the
/// platform adds.
fn find_column(sheet: &Sheet, name: &str) -> Result<usize, String> {
    let headings = &sheet.headings.cells;
    let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..headings.len())
            .filter(|&column| is_match(&headings[column]))
            .collect()
    };
    let name = name.trim();
    let mut columns = matching(&|heading| heading == name);
    if columns.is_empty() {
        columns = matching(&|heading| title(heading).to_lowercase() == name.to_lowercase());
    }
    let quoted = |columns: &[usize]| {
        columns
            .iter()
            .map(|&column| format!("`{}`", headings[column]))
            .collect::<Vec<_>>()
    };
    let is_for_marks = |heading: &str| !heading.is_empty() && !describes_students(heading);
    match columns[..] {
        [column] if is_for_marks(&headings[column]) => Ok(column),
        [_] => Err(format!(
            "the column `{name}` of the roster is not for marks"
        )),
        [] => match matching(&is_for_marks) {
            others if others.is_empty() => Err(format!(
                "the roster has no column `{name}`, and no other column for marks"
            )),
            others => Err(format!(
                "the roster has no column `{name}`; it has {}",
                quoted(&others).join(", ")
            )),
        },
        _ => Err(format!(
            "several columns of the roster are called `{name}`: {}",
            listed(quoted(&columns))
        )),
    }
}

fn describes_students(heading: &str) -> bool {
    let heading = letters(heading);
    super::is_known_heading(&heading) || ["section", "status", "maximumgrade"].contains(&&*heading)
}

/// Returns the assignment's name in Canvas's `HW 4 (123)`, Blackboard's `HW 4 [Total Pts: 10] |123`
/// and Brightspace's `HW 4 Points Grade <Numeric MaxPoints:10>`.
pub(super) fn title(heading: &str) -> &str {
    if let Some((title, id)) = heading
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once(" ("))
        && id.bytes().all(|byte| byte.is_ascii_digit())
    {
        return title;
    }
    let parts = heading
        .split_once(" [Total Pts:")
        .or(heading.split_once(" Points Grade"));
    parts.map_or(heading, |(title, _)| title)
}

/// Returns the maximum that the export states for `column` in `record`.
fn maximum(sheet: &Sheet, record: &CsvRecord, column: usize) -> Result<Option<Maximum>, String> {
    let heading = sheet.headings.cell(column);
    let is_moodles_grade = letters(heading) == "grade";
    if is_moodles_grade && sheet.cell(record, "scale").is_some() {
        return Err("the assignment is graded with a scale, so Moodle takes no points".into());
    }
    let in_heading = MAXIMUM_PREFIXES.iter().find_map(|prefix| {
        let (_, rest) = heading.split_once(prefix)?;
        rest.split([' ', ']', '>']).next()
    });
    // Canvas has the maxima in a row of their own, among the first few.
    let mut first_records = sheet.records.iter().take(super::TITLE_ROWS);
    let in_row = first_records
        .find(|record| record.has_maxima())
        .map(|record| record.cell(column));
    let in_column = sheet
        .cell(record, "maximumgrade")
        .filter(|_| is_moodles_grade);
    let Some(text) = in_heading
        .or(in_row)
        .or(in_column)
        .filter(|text| !text.is_empty())
    else {
        return Ok(None);
    };
    // As in Canvas's importer, the last dot or comma is the decimal mark. Only Blackboard writes a
    // whole number with a separator of thousands, and it writes at most two decimals.
    let is_whole_number = |fraction: &str| fraction.len() == 3 && heading.contains("[Total Pts:");
    let parts = text
        .rsplit_once(['.', ','])
        .filter(|(_, fraction)| !is_whole_number(fraction));
    let (whole, fraction) = parts.unwrap_or((text, "0"));
    let whole = whole.replace(|c: char| c == '.' || c == ',' || c.is_whitespace(), "");
    match format!("{whole}.{fraction}").parse::<f64>() {
        Ok(points) if points > 0.0 && points.is_finite() => Ok(Some(Maximum {
            points,
            has_decimal_comma: text.ends_with(&format!(",{fraction}")),
        })),
        // An assignment for extra credit has the maximum 0, and takes any number of points.
        Ok(0.0) => Ok(None),
        _ => Err(format!(
            "the column `{heading}` takes no marks, since its maximum is `{text}`"
        )),
    }
}

/// Returns `text` in the roster's encoding, with the roster's byte order mark.
fn encode(sheet: &Sheet, text: &str) -> Vec<u8> {
    let Some(encoding) = sheet.marked_encoding else {
        return text.into();
    };
    let text = format!("\u{feff}{text}");
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}
