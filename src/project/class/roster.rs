//! A CSV file that names who is expected: a plain list, or a course platform's export.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::hand_in::HandIn;
use crate::project::passed_over::listed;
use crate::project::{Source, Usage};

/// Headings, as [`letters`] gives them. The first of these that is there names the student.
const NAME_HEADINGS: [&str; 5] = ["student", "name", "fullname", "studentname", "students"];
const FIRST_NAME_HEADINGS: [&str; 2] = ["firstname", "givenname"];
const LAST_NAME_HEADINGS: [&str; 3] = ["lastname", "surname", "familyname"];
const OTHER_HEADINGS: [&str; 11] = [
    "username",
    "githubusername",
    "login",
    "sisloginid",
    "identifier",
    "id",
    "studentid",
    "sid",
    "idnumber",
    "email",
    "emailaddress",
];

/// Titles may stand on so many rows above the headings.
const TITLE_ROWS: usize = 10;

#[derive(Debug, PartialEq)]
pub(super) struct Expected {
    pub name: String,
    /// What a hand-in of theirs might be called, as [`letters`] gives it.
    keys: BTreeSet<String>,
}

/// The letters and digits alone, in lower case.
fn letters(text: &str) -> String {
    text.nfc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Gives each hand-in the roster's name for its student, and adds an empty one for everyone else on the roster.
pub(super) fn apply(file: &Source, hand_ins: &mut Vec<HandIn>, notes: &mut Vec<String>) -> Result<(), Usage> {
    let roster = read(&file.blob.text()).map_err(|why| Usage(format!("{}: {why}", file.path)))?;
    let mut rows_by_key = HashMap::<_, Vec<_>>::new();
    for (row, expected) in roster.iter().enumerate() {
        expected.keys.iter().for_each(|key| rows_by_key.entry(key).or_default().push(row));
    }
    let (mut is_present, mut strangers) = (vec![false; roster.len()], Vec::new());
    let mut inferred = Vec::new();
    // Whole names go first, so that no guess takes their rows.
    hand_ins.sort_by_cached_key(|hand_in| !rows_by_key.contains_key(&letters(&hand_in.student)));
    for hand_in in hand_ins.iter_mut() {
        let rows_of = |key: &str| rows_by_key.get(&letters(key)).map(Vec::as_slice);
        // GitHub Classroom puts the assignment's name and a dash before the student's.
        let mut endings = hand_in.student.match_indices('-').map(|(at, _)| &hand_in.student[at..]);
        let by_name = rows_of(&hand_in.student).or_else(|| endings.find_map(rows_of)).unwrap_or_default();
        let by_number = hand_in.number.as_deref().and_then(rows_of).unwrap_or_default();
        // A platform's number may be some other number of someone else's, so a name counts first.
        let rows = if by_name.is_empty() { by_number } else { by_name };
        let narrowed = |is_it: &dyn Fn(usize) -> bool| rows.iter().find(|&&row| !is_present[row] && is_it(row));
        let row = narrowed(&|row| by_number.contains(&row))
            .or_else(|| narrowed(&|row| rows.len() == 1 || roster[row].name == hand_in.student));
        match row {
            Some(&row) => {
                is_present[row] = true;
                if rows_of(&hand_in.student).is_none() {
                    inferred.push(format!("{} for {}", hand_in.student, roster[row].name));
                }
                hand_in.student = roster[row].name.clone();
            }
            None => strangers.push(hand_in.student.clone()),
        }
    }
    if !inferred.is_empty() {
        notes.push(format!("by a number or a part of its name, the roster takes {}", listed(inferred)));
    }
    if !strangers.is_empty() {
        notes.push(format!(
            "these hand-ins match no one student on the roster, and are graded too: {}",
            listed(strangers)
        ));
    }
    let absent = roster.into_iter().zip(is_present).filter(|(_, is_present)| !is_present);
    hand_ins.extend(absent.map(|(expected, _)| HandIn::new(expected.name, None, Vec::new(), Path::new(""))));
    Ok(())
}

pub(super) fn read(text: &str) -> Result<Vec<Expected>, String> {
    if text.contains('\0') {
        return Err("it is not a CSV file; save it as one".into());
    }
    let text = text.strip_prefix("sep=").and_then(|rest| Some(rest.split_once('\n')?.1)).unwrap_or(text);
    // With semicolons or tabs between cells, commas are left free for names.
    let is_on_most_lines = |sign: &u8| {
        text.lines().filter(|line| line.contains(char::from(*sign))).count() * 2
            > text.lines().filter(|line| !line.trim().is_empty()).count()
    };
    let delimiter = [b'\t', b';'].into_iter().find(is_on_most_lines).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = reader.from_reader(text.as_bytes()).into_records().collect::<Result<Vec<_>, _>>();
    let mut rows = rows.map_err(|error| error.to_string())?;
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));

    let all_headings = [&NAME_HEADINGS[..], &FIRST_NAME_HEADINGS, &LAST_NAME_HEADINGS, &OTHER_HEADINGS].concat();
    let heading_row = heading_row(&rows, &all_headings);
    let headings: Vec<_> = heading_row.iter().flat_map(|&row| &rows[row]).map(letters).collect();
    let expected = |row: &csv::StringRecord| {
        let cell = |names: &[&str]| {
            let column = |name: &&str| headings.iter().position(|heading| heading == name);
            names.iter().filter_map(column).filter_map(|column| row.get(column)).find(|cell| !cell.is_empty())
        };
        let whole =
            cell(&FIRST_NAME_HEADINGS).zip(cell(&LAST_NAME_HEADINGS)).map(|(first, last)| format!("{first} {last}"));
        // Without headings, `King, Ada` is one name, and `ada, ada@example.org` is not.
        let is_word = |cell: &&str| !cell.is_empty() && !cell.contains(|c: char| c == '@' || c.is_ascii_digit());
        let words = Some(row.iter().filter(is_word).collect::<Vec<_>>().join(", ")).filter(|words| !words.is_empty());
        let first = || row.iter().find(|cell| !cell.is_empty()).unwrap_or_default().to_owned();
        let any = || cell(&OTHER_HEADINGS).map(str::to_owned).or(words).unwrap_or_else(first);
        let identifies = |(column, _): &(usize, &str)| {
            headings.get(*column).map_or(headings.is_empty(), |heading| all_headings.contains(&&**heading))
        };
        let cells = row.iter().enumerate().filter(identifies).map(|(_, cell)| cell);
        let name = whole.or(cell(&NAME_HEADINGS).map(str::to_owned)).unwrap_or_else(any);
        Expected { keys: keys(&name, cells), name }
    };
    let students = rows[heading_row.map_or(0, |row| row + 1)..].iter().map(expected);
    // Canvas has these rows under its headings.
    let is_canvas_row = |name: &str| name == "Points Possible" || name.starts_with("Manual Posting");
    let students: Vec<_> = students.filter(|student| !is_canvas_row(&student.name)).collect();
    if students.is_empty() { Err("it names no student".into()) } else { Ok(students) }
}

/// The first with a heading in it. A title may be a heading's word by itself, as `Students` is, and Sid may be a student.
fn heading_row(rows: &[csv::StringRecord], headings: &[&str]) -> Option<usize> {
    let words = |row: usize| -> Vec<String> {
        rows.get(row).into_iter().flatten().filter(|cell| !cell.is_empty()).map(letters).collect()
    };
    let has_heading = |row| {
        let words = words(row);
        words != ["sid"] && words.iter().any(|word| headings.contains(&word.as_str()))
    };
    let is_title = |row| words(row).len() == 1 && has_heading(row + 1);
    (0..TITLE_ROWS).find(|&row| has_heading(row) && !is_title(row))
}

fn keys<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let words: Vec<_> = name.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    // `First Last` for `Last, First`, and the other way round.
    let turned = (0..words.len()).map(|at| [&words[at..], &words[..at]].concat().concat());
    let cells = cells.flat_map(|cell| {
        [cell, cell.split('@').next().unwrap_or_default(), cell.strip_prefix("Participant ").unwrap_or_default()]
    });
    turned.chain(cells.map(str::to_owned)).map(|key| letters(&key)).filter(|key| !key.is_empty()).collect()
}
