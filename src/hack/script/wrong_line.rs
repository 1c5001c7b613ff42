//! A line that its comparison file does not accept, told as a sentence and as a table.

use super::compare::Mismatch;
use super::{Command, Item, Statement};

/// A wider row shows only the columns that differ, and no more than this many of them.
const TABLE_ROWS: usize = 12;
const CELL_BYTES: usize = 40;

#[derive(Debug, PartialEq)]
pub struct WrongLine<'a> {
    /// The argument of `compare-to`.
    pub file: &'a str,
    pub emitted: Emitted<'a>,
    pub mismatch: Mismatch,
}

/// Where a line of output came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Emitted<'a> {
    pub statement: &'a Statement,
    pub items: &'a [Item],
    pub running: Option<Running<'a>>,
}

/// A program that had not come to rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Running<'a> {
    /// The argument of its `load`.
    pub program: Option<&'a str>,
    pub pc: u16,
}

impl WrongLine<'_> {
    /// `path` is what to call the comparison file.
    pub fn message(&self, path: &str) -> String {
        let Mismatch { line, expected, found, differing } = &self.mismatch;
        let Some(line) = line else { return format!("the script emits more rows than {path} has") };
        if expected.len() != found.len() {
            return format!("the row has {} columns, but line {line} of {path} has {}", found.len(), expected.len());
        }
        let [name, expected, found] = self.column(differing.first().copied().unwrap_or_default());
        match self.emitted.statement.command {
            Command::Output => format!("{name} is {found}, but line {line} of {path} expects {expected}"),
            _ => format!("the heading is `{found}`, but line {line} of {path} expects `{expected}`"),
        }
    }

    pub fn table(&self) -> Vec<String> {
        let Mismatch { expected, found, differing, .. } = &self.mismatch;
        let count = expected.len().max(found.len());
        let shown = (0..count).filter(|column| count <= TABLE_ROWS || differing.contains(column));
        let mut rows = vec![["column", "expected", "found", ""]];
        for column in shown.take(TABLE_ROWS) {
            let [name, expected, found] = self.column(column);
            rows.push([name, expected, found, if differing.contains(&column) { "  <--" } else { "" }]);
        }
        let [a, b, c] = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
        let line = |[name, expected, found, mark]: [&str; 4]| format!("{name:a$}  {expected:>b$}  {found:>c$}{mark}");
        rows.into_iter().map(line).collect()
    }

    /// Its name, what was expected and what was found, each cut short.
    fn column(&self, column: usize) -> [&str; 3] {
        let name = self.emitted.items.get(column).map(|item| &item.name);
        [name, self.mismatch.expected.get(column), self.mismatch.found.get(column)]
            .map(|text| text.map_or("-", |text| &text[..text.floor_char_boundary(CELL_BYTES)]))
    }
}
