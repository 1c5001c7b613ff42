//! Compares emitted lines with a `.cmp` file, cell by cell.

use std::iter::Zip;
use std::ops::RangeFrom;

use crate::limits::OUTPUT_ITEMS;
use crate::lines::{Lines, lines};

/// The rows of a `.cmp` file. Blank lines are no rows.
///
/// A script may go back to the first row any number of times, so the text is read only once, and only as far as it is
/// needed. After that, comparing a line takes time in proportion to that line alone.
pub struct Comparison<'a> {
    rows: Vec<Row<'a>>,
    unread: Zip<RangeFrom<u32>, Lines<'a>>,
}

pub struct Row<'a> {
    /// In the `.cmp` file.
    pub line: u32,
    /// As written, and trimmed.
    written: &'a str,
    text: &'a str,
    columns: usize,
    /// Kept if they take less room than the text, which is when cutting it again would be slow.
    cells: Option<Box<[Cell<'a>]>>,
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    padded: &'a str,
    /// Without its padding. `None` for a cell of stars.
    pattern: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// In the `.cmp` file. `None` when that has no row left.
    pub line: Option<u32>,
    /// Trimmed, and otherwise as the file has them, control characters included.
    pub expected: Vec<String>,
    pub found: Vec<String>,
    /// The columns that differ, from 0. One that only one side has is among them.
    pub differing: Vec<usize>,
}

impl<'a> Comparison<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rows: Vec::new(),
            unread: (1..).zip(lines(text)),
        }
    }

    /// `index` counts from 0.
    pub fn row(&mut self, index: usize) -> Option<&Row<'a>> {
        while self.rows.len() <= index {
            let (line, text) = self.unread.find(|(_, text)| !text.trim().is_empty())?;
            self.rows.push(Row::new(line, text));
        }
        self.rows.get(index)
    }
}

impl<'a> Row<'a> {
    fn new(line: u32, written: &'a str) -> Self {
        let text = written.trim();
        let columns = split(text).count();
        let is_long = text.len() > columns * size_of::<Cell>();
        Self {
            line,
            written,
            text,
            columns,
            cells: is_long.then(|| split(text).map(Cell::new).collect()),
        }
    }

    pub fn accepts(&self, emitted: &str) -> bool {
        if self.columns != split(emitted).count() {
            return false;
        }
        match &self.cells {
            Some(cells) => cells
                .iter()
                .zip(split(emitted))
                .all(|(cell, found)| cell.accepts(found)),
            None => split(self.text)
                .map(Cell::new)
                .zip(split(emitted))
                .all(|(cell, found)| cell.accepts(found)),
        }
    }
}

/// A row that is accepted here, and not by the course's desktop emulator, which compares character by character.
#[derive(Debug, PartialEq)]
pub enum Misfit {
    /// The line of the row, and the row as it should be.
    Padding(u32, String),
    /// The line of a row that a blank line precedes.
    AfterBlank(u32),
}

impl Row<'_> {
    /// It accepts `emitted`, and is row number `index` from 0. Spaces around it count only if `is_strict`.
    pub fn misfit(&self, index: usize, emitted: &str, is_strict: bool) -> Option<Misfit> {
        if is_strict && self.line as usize != index + 1 {
            return Some(Misfit::AfterBlank(self.line));
        } else if fits(if is_strict { self.written } else { self.text }, emitted) {
            return None;
        }
        let mended = |(cell, found): (Cell, &str)| match cell.pattern {
            _ if fits(cell.padded, found) => cell.padded.to_owned(),
            Some(pattern) => found.replacen(found.trim(), pattern, 1),
            None => "*".repeat(found.len()),
        };
        let cells: Vec<_> = split(self.text)
            .map(Cell::new)
            .zip(split(emitted))
            .map(mended)
            .collect();
        Some(Misfit::Padding(self.line, format!("|{}|", cells.join("|"))))
    }
}

/// Whether a line of a `.cmp` file accepts an emitted one.
pub fn accepts(row: &str, emitted: &str) -> bool {
    Row::new(0, row).accepts(emitted)
}

impl<'a> Cell<'a> {
    fn new(padded: &'a str) -> Self {
        let trimmed = padded.trim();
        let all_stars = !trimmed.is_empty() && trimmed.bytes().all(|byte| byte == b'*');
        Self {
            padded,
            pattern: (!all_stars).then_some(trimmed),
        }
    }

    /// The padded cells are tried too, since a star may stand where the value has padding.
    fn accepts(self, found: &str) -> bool {
        self.pattern
            .is_none_or(|pattern| fits(pattern, found.trim()) || fits(self.padded, found))
    }
}

impl Mismatch {
    /// How `emitted` differs from `row`, or from the end of the file.
    pub fn between(row: Option<&Row>, emitted: &str) -> Self {
        let expected: Vec<_> = row.iter().flat_map(|row| split(row.text)).collect();
        let found: Vec<_> = split(emitted).collect();
        let differs = |&column: &usize| match (expected.get(column), found.get(column)) {
            (Some(expected), Some(found)) => !Cell::new(expected).accepts(found),
            _ => true,
        };
        let trimmed = |cells: &[&str]| cells.iter().map(|cell| cell.trim().to_owned()).collect();
        Self {
            line: row.map(|row| row.line),
            differing: (0..expected.len().max(found.len()))
                .filter(differs)
                .collect(),
            expected: trimmed(&expected),
            found: trimmed(&found),
        }
    }
}

/// One cell more than any list has is enough to tell that a row differs.
fn split(row: &str) -> impl Iterator<Item = &str> {
    let row = row.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    row.strip_suffix('|')
        .unwrap_or(row)
        .split('|')
        .take(OUTPUT_ITEMS + 1)
}

/// Reads no further into `pattern` than `text` is long.
fn fits(pattern: &str, text: &str) -> bool {
    let mut pattern = pattern.chars();
    text.chars().all(|c| {
        pattern
            .next()
            .is_some_and(|wanted| wanted == '*' || wanted == c)
    }) && pattern.next().is_none()
}
