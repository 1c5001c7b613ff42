//! A line that its comparison file does not accept, told as a sentence and as a table.

use super::compare::Mismatch;
use super::{Command, Format, Item, Statement, Variable};
use crate::state::Watch;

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
    /// The numbers of that statement and of its list, in the order of `Script::walk`.
    pub numbers: (usize, usize),
    /// `None` for a heading.
    pub moment: Option<Moment<'a>>,
}

/// How things stood when a row was emitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment<'a> {
    /// The argument of the last `load`, if one had run.
    pub loaded: Option<Option<&'a str>>,
    /// Since the script began, and at the row before that had fewer.
    pub steps: u64,
    pub earlier_steps: u64,
    pub pc: u16,
    pub last_jump: Option<(u16, u16)>,
}

impl WrongLine<'_> {
    /// `path` is what to call the comparison file, and `name_of` gives the program's own name for a cell.
    pub fn message(&self, path: &str, name_of: &dyn Fn(u16) -> Option<String>) -> String {
        let Mismatch {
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

    /// The cell of RAM in a column that differs.
    pub fn wrong_cell(&self, column: usize) -> Option<Watch> {
        let item = self
            .emitted
            .items
            .get(column)
            .filter(|_| self.mismatch.expected.len() == self.emitted.items.len())?;
        let Variable::Ram(address) = item.variable else {
            return None;
        };
        let radix = match item.format {
            Format::Decimal | Format::Text => 10,
            Format::Hex => 16,
            Format::Binary => 2,
        };
        let expected = i32::from_str_radix(&self.mismatch.expected[column], radix).ok();
        self.emitted.moment.map(|_| Watch {
            address,
            expected: expected.map(|value| i64::from(value as i16)),
        })
    }

    pub fn table(&self) -> Vec<String> {
        let Mismatch {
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

    /// Its name, what was expected and what was found, each cut short.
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
