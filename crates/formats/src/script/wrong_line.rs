//! Describes an emitted line that the comparison file does not accept, both as a sentence and as a
//! table.

use super::compare::RowMismatch;
use super::{Command, Format, Item, Statement, Variable};
use crate::state::Watchpoint;

/// The number of columns that the table can list. For a row with more columns, the table lists only
/// the columns that differ, up to this number.
const TABLE_ROWS: usize = 12;
const CELL_BYTES: usize = 40;

#[derive(Debug, PartialEq)]
pub struct WrongLine<'a> {
    /// The argument of the `compare-to` that named the comparison file.
    pub file: &'a str,
    pub emitted: Emitted<'a>,
    pub mismatch: RowMismatch,
}

/// Where a line of output came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Emitted<'a> {
    pub statement: &'a Statement,
    pub items: &'a [Item],
    /// The numbers of that statement and of its `output-list`, in the order of `Script::walk`.
    pub numbers: (usize, usize),
    /// The state of the run when the line was emitted, or `None` for a heading.
    pub moment: Option<Moment<'a>>,
}

/// The state of a run at the time when a row was emitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment<'a> {
    /// The argument of the last `load`, or `None` if no `load` had run.
    pub loaded: Option<Option<&'a str>>,
    /// The number of steps since the script began. `earlier_steps` is that number at the latest
    /// earlier row that had fewer steps.
    pub steps: u64,
    pub earlier_steps: u64,
    pub pc: u16,
    pub last_jump: Option<(u16, u16)>,
}

impl WrongLine<'_> {
    /// Describes the first difference in a sentence. `path` is the name to use for the comparison
    /// file, and `name_of` gives the program's own name for a cell.
    pub fn message(&self, path: &str, name_of: &dyn Fn(u16) -> Option<String>) -> String {
        let RowMismatch {
            line,
            expected,
            found,
            differing,
        } = &self.mismatch;
        let Some(line) = line else {
            return format!("the script emits more rows than {path} has");
        };
        if expected.len() != found.len() {
            return format!(
                "the row has {} columns, but line {line} of {path} has {}",
                found.len(),
                expected.len()
            );
        }
        let [name, expected, found] = self.column(differing.first().copied().unwrap_or_default());
        let own_name = self
            .wrong_cell(differing[0])
            .and_then(|cell| name_of(cell.address));
        match self.emitted.statement.command {
            Command::Output => format!(
                "{} is {found}, but line {line} of {path} expects {expected}",
                own_name.as_deref().unwrap_or(name)
            ),
            _ => {
                format!("the heading is `{found}`, but line {line} of {path} expects `{expected}`")
            }
        }
    }

    /// Returns a watchpoint for the cell of RAM that `column` shows, if the column shows one.
    pub fn wrong_cell(&self, column: usize) -> Option<Watchpoint> {
        let items = self.emitted.items;
        if self.emitted.moment.is_none() || self.mismatch.expected.len() != items.len() {
            return None;
        }
        let item = items.get(column)?;
        let Variable::Ram(address) = item.variable else {
            return None;
        };
        let radix = match item.format {
            Format::Decimal | Format::Text => 10,
            Format::Hex => 16,
            Format::Binary => 2,
        };
        let expected = i32::from_str_radix(&self.mismatch.expected[column], radix).ok();
        Some(Watchpoint {
            address,
            expected: expected.map(|value| i64::from(value as i16)),
        })
    }

    /// Returns the lines of a table that shows the expected and the found values side by side.
    pub fn table(&self) -> Vec<String> {
        let RowMismatch {
            expected,
            found,
            differing,
            ..
        } = &self.mismatch;
        let count = expected.len().max(found.len());
        let shown = (0..count).filter(|column| count <= TABLE_ROWS || differing.contains(column));
        let mut rows = vec![["column", "expected", "found", ""]];
        for column in shown.take(TABLE_ROWS) {
            let [name, expected, found] = self.column(column);
            rows.push([
                name,
                expected,
                found,
                if differing.contains(&column) {
                    "  <--"
                } else {
                    ""
                },
            ]);
        }
        let [a, b, c] = [0, 1, 2].map(|at| {
            rows.iter()
                .map(|row| row[at].chars().count())
                .max()
                .unwrap_or(0)
        });
        let line = |[name, expected, found, mark]: [&str; 4]| {
            format!("{name:a$}  {expected:>b$}  {found:>c$}{mark}")
        };
        rows.into_iter().map(line).collect()
    }

    /// Returns the name, the expected text and the found text of `column`. Each is truncated.
    fn column(&self, column: usize) -> [&str; 3] {
        let name = self.emitted.items.get(column).map(|item| &item.name);
        [
            name,
            self.mismatch.expected.get(column),
            self.mismatch.found.get(column),
        ]
        .map(|text| text.map_or("-", |text| &text[..text.floor_char_boundary(CELL_BYTES)]))
    }
}
