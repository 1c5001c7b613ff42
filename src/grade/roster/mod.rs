//! Reads the roster, which is either a list of names or a CSV file with headings.

pub mod assignment;
mod blackboard;
pub mod gradebook;
pub mod matching;
mod moodle;
mod records;

use std::collections::HashMap;

use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;

use self::records::{CsvRecord, records};
use super::download::label::ANONYMOUS_PREFIX;

/// Headings, as [`letters`] gives them. In each list, an earlier heading is preferred to a later
/// one.
const NAME_HEADINGS: [&str; 5] = ["student", "name", "fullname", "studentname", "students"];
const FIRST_NAME_HEADINGS: [&str; 3] = ["firstname", "givenname", "vorname"];
const LAST_NAME_HEADINGS: [&str; 4] = ["lastname", "surname", "familyname", "nachname"];
const ID_HEADINGS: [&str; 14] = [
    "id",
    "studentid",
    "orgdefinedid",
    "idnumber",
    "sid",
    "identifier",
    "sisuserid",
    "username",
    "login",
    "sisloginid",
    "githubusername",
    "email",
    "emailaddress",
    ANONYMOUS_ID_HEADING,
];
const ANONYMOUS_ID_HEADING: &str = "anonymousid";

/// The headings are looked for in this many rows, since titles may come first.
const TITLE_ROWS: usize = 10;

const NAME_BYTES: usize = 255;

const HEADINGS_ADVICE: &str =
    "add a first row that calls one column `student`, or two `first name` and `last name`";

#[derive(Debug)]
pub struct Roster {
    pub rows: Vec<Row>,
    /// Whether the roster is an export from Canvas or Moodle, whose ids are the numbers in the
    /// names of hand-ins.
    pub has_platform_ids: bool,
    /// The file as a table, or `None` if the file is a list of names.
    sheet: Option<Sheet>,
}

#[derive(Debug)]
struct Sheet {
    text: String,
    /// The encoding that the file's byte order mark names, if the file has such a mark.
    marked_encoding: Option<&'static Encoding>,
    delimiter: u8,
    headings: CsvRecord,
    /// The records under the headings.
    records: Vec<CsvRecord>,
}

impl Sheet {
    /// Returns the cell of `record` under `heading`, which is written as [`letters`] gives it.
    fn cell<'a>(&self, record: &'a CsvRecord, heading: &str) -> Option<&'a str> {
        let column = self
            .headings
            .cells
            .iter()
            .position(|cell| letters(cell) == heading)?;
        Some(record.cell(column))
    }
}

#[derive(Debug, Default)]
pub struct Row {
    pub line: u64,
    pub name: String,
    pub id: Option<String>,
    /// The ids, logins and e-mail addresses, with and without their domain.
    pub identifiers: Vec<String>,
    /// The number in Moodle's `Participant 123`.
    pub moodle_participant: Option<String>,
    /// Whether the row has only one cell although the table has more columns, as a footer or a
    /// subtitle does.
    pub is_partial: bool,
    /// The indexes of the student's records in the sheet. A student may be listed once for each
    /// section.
    records: Vec<usize>,
}

/// Why a roster cannot be read.
#[derive(Debug, PartialEq)]
pub struct Error {
    pub line: u64,
    pub message: String,
}

impl CsvRecord {
    fn known_headings(&self) -> usize {
        // A line with only `Sid` is a student's name, and not the heading for student ids.
        if self.filled().map(|cell| letters(cell)).eq(["sid"]) {
            return 0;
        }
        self.filled()
            .map(|cell| letters(cell))
            .filter(|word| is_known_heading(word))
            .count()
    }

    /// Whether this is the row in which Canvas states the maximum of each assignment.
    fn has_maxima(&self) -> bool {
        self.filled().any(|cell| letters(cell) == "pointspossible")
    }

    fn error(&self, message: String) -> Error {
        Error {
            line: self.line,
            message,
        }
    }
}

/// Whether `word`, as [`letters`] gives it, is the heading of a name or an id.
fn is_known_heading(word: &str) -> bool {
    let lists = [
        &NAME_HEADINGS[..],
        &FIRST_NAME_HEADINGS,
        &LAST_NAME_HEADINGS,
        &ID_HEADINGS,
    ];
    lists.iter().any(|list| list.contains(&word))
}

/// The letters and digits of `text`, in lower case and without accents.
pub fn letters(text: &str) -> String {
    text.nfd()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub fn read(bytes: &[u8]) -> Result<Roster, Error> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(|c| c == '\0' || (has_errors && c == char::REPLACEMENT_CHARACTER)) {
        let line = hackbuild_formats::lines(&format!("{}.", &text[..at])).count() as u64;
        return Err(Error {
            line,
            message: "this is not UTF-8 text; save the roster as \"CSV UTF-8\"".into(),
        });
    }
    // The delimiter is the one under which a row has the most known headings, and then the most
    // cells.
    let sheets = [b'\t', b';', b','].into_iter().filter_map(|delimiter| {
        let mut records = records(&text, delimiter);
        let index = heading_row(&records)?;
        Some(Sheet {
            records: records.split_off(index + 1),
            headings: records.swap_remove(index),
            text: text.to_string(),
            marked_encoding: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
            delimiter,
        })
    });
    let best = sheets.max_by_key(|sheet| {
        (
            sheet.headings.known_headings(),
            sheet.headings.filled().count(),
        )
    });
    let roster = match best {
        Some(sheet) => table(sheet)?,
        None => {
            let rows = records(&text, b',')
                .iter()
                .map(listed_name)
                .collect::<Result<_, _>>()?;
            Roster {
                rows,
                has_platform_ids: false,
                sheet: None,
            }
        }
    };
    if roster.rows.is_empty() {
        return Err(Error {
            line: 1,
            message: "the roster names no student".into(),
        });
    }
    Ok(roster)
}

/// The index of the first row with a known heading. A title such as `Students` above the headings
/// is passed over.
fn heading_row(records: &[CsvRecord]) -> Option<usize> {
    let mut candidates = records
        .iter()
        .enumerate()
        .take(TITLE_ROWS)
        .filter(|(_, record)| record.known_headings() > 0);
    let (mut index, mut record) = candidates.next()?;
    for (next_index, next) in candidates {
        let is_title =
            record.filled().count() == 1 && (next_index == index + 1 || next.filled().count() > 1);
        if is_title || next.known_headings() > record.known_headings() {
            (index, record) = (next_index, next);
        }
    }
    Some(index)
}

/// A line of a roster that has no headings. It must hold a name and nothing else.
fn listed_name(record: &CsvRecord) -> Result<Row, Error> {
    let name = one_name(record).ok_or_else(|| {
        record.error(format!(
            "this line has more than one column, and the roster has no known heading; {HEADINGS_ADVICE}"
        ))
    })?;
    check_name(record, &name)?;
    let identifiers = name
        .split_once('@')
        .map(|(login, _)| login.to_owned())
        .into_iter()
        .collect();
    Ok(Row {
        line: record.line,
        name,
        identifiers,
        ..Row::default()
    })
}

/// The name in a row of a one-column roster, where the comma of `King, Ada` needs no quotes.
fn one_name(record: &CsvRecord) -> Option<String> {
    let cells: Vec<_> = record
        .filled()
        .map(|cell| cell.trim_matches([';', '\t']))
        .collect();
    let is_word = |cell: &str| !cell.contains(|c: char| c == '@' || c.is_ascii_digit());
    let name = match cells[..] {
        [name] => name.to_owned(),
        [last, first] if is_word(last) && is_word(first) => format!("{last}, {first}"),
        _ => return None,
    };
    (!name.contains([';', '\t'])).then_some(name)
}

fn check_name(record: &CsvRecord, name: &str) -> Result<(), Error> {
    if name.contains('\n') {
        return Err(record
            .error("the name here runs over several lines; is a closing quote missing?".into()));
    }
    if name.len() > NAME_BYTES {
        return Err(record.error(format!(
            "the name here is longer than the limit of {NAME_BYTES} bytes"
        )));
    }
    if NAME_HEADINGS.contains(&&*letters(name)) {
        return Err(record.error(format!(
            "`{name}` is a heading, and not a student's name; {HEADINGS_ADVICE}"
        )));
    }
    Ok(())
}

fn table(sheet: Sheet) -> Result<Roster, Error> {
    let heading_row = &sheet.headings;
    let mut all_records = std::iter::once(heading_row).chain(&sheet.records);
    if let Some(record) = all_records.find(|record| record.has_open_quote) {
        return Err(record.error("a cell here has no closing quote".into()));
    }
    let headings: Vec<_> = heading_row.cells.iter().map(|cell| letters(cell)).collect();
    let is_one_column = heading_row.filled().count() == 1;
    let is_from_canvas = (headings.starts_with(&["student".into(), "id".into()])
        || headings.starts_with(&["lastname".into(), "firstname".into(), "id".into()]))
        && headings
            .iter()
            .any(|heading| heading == "section" || heading.starts_with("sis"));
    let mut roster = Roster {
        rows: Vec::new(),
        has_platform_ids: is_from_canvas,
        sheet: None,
    };
    let mut seen = HashMap::new();
    for (index, record) in sheet.records.iter().enumerate() {
        if record.cells == heading_row.cells {
            continue;
        }
        // Canvas puts rows about the assignments under its headings.
        let is_about_posting = record
            .filled()
            .next()
            .is_some_and(|cell| cell.starts_with("Manual Posting"));
        if is_about_posting || record.has_maxima() {
            continue;
        }
        let cells_under = |wanted: &[&str]| -> Vec<&str> {
            let columns = wanted
                .iter()
                .filter_map(|wanted| headings.iter().position(|heading| heading == wanted));
            columns
                .filter_map(|column| record.cells.get(column))
                .map(String::as_str)
                .filter(|cell| !cell.is_empty())
                .collect()
        };
        // Brightspace puts `#` before each id.
        let ids = cells_under(&ID_HEADINGS)
            .into_iter()
            .map(|id| id.trim_start_matches('#'));
        let ids: Vec<_> = ids.filter(|id| !id.is_empty()).collect();
        let name = if is_one_column {
            one_name(record)
        } else if record
            .cells
            .iter()
            .skip(headings.len())
            .all(String::is_empty)
        {
            let [whole, first, last] = [
                &NAME_HEADINGS[..],
                &FIRST_NAME_HEADINGS,
                &LAST_NAME_HEADINGS,
            ]
            .map(|list| cells_under(list).first().copied());
            Some(
                full_name(whole, first, last)
                    .or(ids.first().map(|id| id.to_string()))
                    .unwrap_or_default(),
            )
        } else {
            None
        };
        let name = name.ok_or_else(|| {
            let line = heading_row.line;
            record.error(format!("this row has more cells than there are headings on line {line}; is there a stray comma, semicolon or tab?"))
        })?;
        if name.is_empty() {
            continue;
        }
        check_name(record, &name)?;
        if record.cells.iter().any(|cell| cell.contains('\n'))
            && record.cells.len() < headings.len()
        {
            return Err(record
                .error("a cell here runs over several lines; is a closing quote missing?".into()));
        }
        let mut identifiers = Vec::new();
        let mut moodle_participant = None;
        for id in cells_under(&[ANONYMOUS_ID_HEADING]) {
            identifiers.push(format!("{ANONYMOUS_PREFIX}{id}"));
        }
        for id in &ids {
            let participant = id.strip_prefix("Participant ");
            moodle_participant = moodle_participant.or(participant.map(str::to_owned));
            roster.has_platform_ids |= participant.is_some();
            identifiers.push(id.to_string());
            identifiers.extend(
                participant
                    .or(id.split_once('@').map(|(login, _)| login))
                    .map(str::to_owned),
            );
        }
        let id = ids.first().map(|id| id.to_string());
        let is_partial = !is_one_column && record.filled().count() == 1;
        // The same name with the same id is one student, who may be listed once for each section.
        let next = roster.rows.len();
        let position = match &id {
            Some(id) => *seen.entry((id.clone(), name.clone())).or_insert(next),
            None => next,
        };
        if position == next {
            roster.rows.push(Row {
                line: record.line,
                name,
                id,
                identifiers,
                moodle_participant,
                is_partial,
                records: Vec::new(),
            });
        }
        roster.rows[position].records.push(index);
    }
    // If most rows have only one cell, the other columns are for marks that have yet to be given.
    if roster.rows.iter().filter(|row| row.is_partial).count() * 2 > roster.rows.len() {
        roster
            .rows
            .iter_mut()
            .for_each(|row| row.is_partial = false);
    }
    roster.sheet = Some(sheet);
    Ok(roster)
}

/// Beside a column for only the first or only the last name, a column called `Name` holds the other
/// part.
fn full_name(whole: Option<&str>, first: Option<&str>, last: Option<&str>) -> Option<String> {
    let has_part = |whole: &str, part: &str| {
        whole != part && format!(" {} ", whole.replace(',', " ")).contains(&format!(" {part} "))
    };
    match (whole, first, last) {
        (_, Some(first), Some(last)) => Some(format!("{first} {last}")),
        (Some(whole), None, Some(last)) if !has_part(whole, last) => {
            Some(format!("{whole} {last}"))
        }
        (Some(whole), Some(first), None) if !has_part(whole, first) => {
            Some(format!("{first} {whole}"))
        }
        _ => whole.or(first).or(last).map(str::to_owned),
    }
}
