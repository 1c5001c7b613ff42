//! Compares emitted lines with a `.cmp` file, cell by cell.

use std::iter::Zip;
use std::ops::RangeFrom;

use crate::hack::limits::OUTPUT_ITEMS;
use crate::hack::lines::{Lines, lines};

/// A cursor over the rows of a `.cmp` file. Blank lines are no rows.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    rest: Zip<RangeFrom<u32>, Lines<'a>>,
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
        Self { rest: (1..).zip(lines(text)) }
    }

    /// Compares `emitted` with the next row, and moves past that row.
    pub fn check(&mut self, emitted: &str) -> Result<(), Mismatch> {
        let row = self.next_row();
        let (expected, found) = (row.map(|(_, row)| cells(row)).unwrap_or_default(), cells(emitted));
        let agrees = |column: usize| expected.get(column).zip(found.get(column)).is_some_and(|(e, f)| matches(e, f));
        let differing: Vec<_> = (0..expected.len().max(found.len())).filter(|&column| !agrees(column)).collect();
        if differing.is_empty() {
            return Ok(());
        }
        let trimmed = |cells: &[&str]| cells.iter().map(|cell| cell.trim().to_owned()).collect();
        Err(Mismatch {
            line: row.map(|(line, _)| line),
            expected: trimmed(&expected),
            found: trimmed(&found),
            differing,
        })
    }

    /// The line of the first row that nothing was compared with.
    pub fn left_over(&mut self) -> Option<u32> {
        self.clone().next_row().map(|(line, _)| line)
    }

    fn next_row(&mut self) -> Option<(u32, &'a str)> {
        self.rest.find(|(_, line)| !line.trim().is_empty())
    }
}

/// One cell more than any list has is enough to tell that a row differs.
fn cells(row: &str) -> Vec<&str> {
    let row = row.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    row.strip_suffix('|').unwrap_or(row).split('|').take(OUTPUT_ITEMS + 1).collect()
}

/// The padded cells are tried too, since a star may stand where the value has padding.
fn matches(expected: &str, found: &str) -> bool {
    let fits = |pattern: &str, text: &str| {
        pattern.chars().count() == text.chars().count()
            && pattern.chars().zip(text.chars()).all(|(p, c)| p == '*' || p == c)
    };
    let pattern = expected.trim();
    let all_stars = !pattern.is_empty() && pattern.bytes().all(|byte| byte == b'*');
    all_stars || fits(pattern, found.trim()) || fits(expected, found)
}
