//! Compares the lines that a script emits with a `.cmp` file, cell by cell.

use std::iter::Zip;
use std::ops::RangeFrom;

use crate::limits::OUTPUT_ITEMS;
use crate::lines::{Lines, lines};

/// The rows of a `.cmp` file. Blank lines do not count as rows.
///
/// A script may go back to the first row any number of times, so the text is read only once, and
/// only as far as it is needed. After that, comparing an emitted line takes time in proportion to
/// the length of that line alone.
pub struct Comparison<'a> {
    rows: Vec<Row<'a>>,
    unread: Zip<RangeFrom<u32>, Lines<'a>>,
}

pub struct Row<'a> {
    /// The row's line number in the `.cmp` file.
    pub line: u32,
    /// The row exactly as written. `text` is the same row, trimmed.
    written: &'a str,
    text: &'a str,
    columns: usize,
    /// The cells are cached only if they take less memory than the text. That is the case in which
    /// splitting the text again would be slow.
    cells: Option<Box<[Cell<'a>]>>,
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    padded: &'a str,
    /// The cell without its padding, or `None` for a cell of stars, which accepts anything.
    pattern: Option<&'a str>,
}

/// How an emitted line differs from the row that it was compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowMismatch {
    /// The row's line number in the `.cmp` file, or `None` if the file has no more rows.
    pub line: Option<u32>,
    /// The expected cells. They are trimmed but otherwise unchanged, so they may contain control
    /// characters.
    pub expected: Vec<String>,
    pub found: Vec<String>,
    /// The zero-based indices of the columns that differ, including any column that only one side
    /// has.
    pub differing: Vec<usize>,
}

impl<'a> Comparison<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rows: Vec::new(),
            unread: (1..).zip(lines(text)),
        }
    }

    /// Returns the row at the zero-based `index`, reading more of the text if necessary.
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
            cells: if is_long {
                Some(split(text).map(Cell::new).collect())
            } else {
                None
            },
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

/// A row that hackbuild accepts but the course's desktop emulator does not, because the emulator
/// compares character by character.
#[derive(Debug, PartialEq)]
pub enum DesktopMismatch {
    /// The row's padding differs. The fields are the row's line number and the corrected row.
    Padding(u32, String),
    /// A blank line precedes the row. The field is the row's line number.
    AfterBlank(u32),
}

impl Row<'_> {
    /// Returns the reason why the desktop emulator would refuse this row, if it would. The row must
    /// accept `emitted`, and `index` is the row's zero-based position. Blank lines and spaces
    /// around the row matter only if `is_strict` is true.
    pub fn desktop_mismatch(
        &self,
        index: usize,
        emitted: &str,
        is_strict: bool,
    ) -> Option<DesktopMismatch> {
        if is_strict && self.line as usize != index + 1 {
            return Some(DesktopMismatch::AfterBlank(self.line));
        } else if fits(if is_strict { self.written } else { self.text }, emitted) {
            return None;
        }
        let corrected = |(cell, found): (Cell, &str)| match cell.pattern {
            _ if fits(cell.padded, found) => cell.padded.to_owned(),
            Some(pattern) => found.replacen(found.trim(), pattern, 1),
            None => "*".repeat(found.len()),
        };
        let cells: Vec<_> = split(self.text)
            .map(Cell::new)
            .zip(split(emitted))
            .map(corrected)
            .collect();
        Some(DesktopMismatch::Padding(
            self.line,
            format!("|{}|", cells.join("|")),
        ))
    }
}

/// Returns whether `row`, a line of a `.cmp` file, accepts the `emitted` line.
pub fn accepts(row: &str, emitted: &str) -> bool {
    Row::new(0, row).accepts(emitted)
}

impl<'a> Cell<'a> {
    fn new(padded: &'a str) -> Self {
        let trimmed = padded.trim();
        let all_stars = !trimmed.is_empty() && trimmed.bytes().all(|byte| byte == b'*');
        Self {
            padded,
            pattern: if all_stars { None } else { Some(trimmed) },
        }
    }

    /// Returns whether this cell accepts `found`. The cells are also compared with their padding,
    /// because a star may stand where the value has padding.
    fn accepts(self, found: &str) -> bool {
        self.pattern
            .is_none_or(|pattern| fits(pattern, found.trim()) || fits(self.padded, found))
    }
}

impl RowMismatch {
    /// Describes how `emitted` differs from `row`. A `row` of `None` means the end of the file.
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

/// Splits `row` into cells. This stops at one more cell than an output list can have, which is
/// enough to tell that the row differs.
fn split(row: &str) -> impl Iterator<Item = &str> {
    let row = row.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    row.strip_suffix('|')
        .unwrap_or(row)
        .split('|')
        .take(OUTPUT_ITEMS + 1)
}

/// Returns whether `text` matches `pattern`, in which `*` matches any one character. The cost
/// depends only on the length of `text`.
fn fits(pattern: &str, text: &str) -> bool {
    let mut pattern = pattern.chars();
    text.chars().all(|c| {
        pattern
            .next()
            .is_some_and(|wanted| wanted == '*' || wanted == c)
    }) && pattern.next().is_none()
}
