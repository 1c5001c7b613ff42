//! An emitted line that the comparison file does not accept, and where that line came from.

use super::compare::RowMismatch;
use super::{Format, Item, Statement, Variable};
use crate::state::Watchpoint;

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
}
