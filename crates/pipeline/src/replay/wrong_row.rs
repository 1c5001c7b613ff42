//! What a script's text says about its first wrong row: its columns, and the inputs that led to it.

use hackbuild_formats::profile::KEYBOARD;
use hackbuild_formats::runner_input::Observations;
use hackbuild_formats::script::{self, Command, Item, Script, Variable};

use super::WrongRow;
use super::cause::MAX_VARIABLES;
use crate::assemble::Assembled;
use crate::result::Operand;

/// To tell a slow program from a wrong one, the program gets ten times the row's ticks again,
/// within these bounds.
const MIN_EXTRA_TICKS: u64 = 50_000;
const MAX_EXTRA_TICKS: u64 = 5_000_000;

pub(super) struct RowContext<'a> {
    wrong: &'a WrongRow,
    items: &'a [Item],
    /// What the script set before the row's last tick.
    set_before_ticks: Vec<(Variable, i16)>,
    /// What the script set between the row's last tick and its `output`.
    set_after_ticks: Vec<(Variable, i16)>,
    /// Whether a `load` or a `resetRam` has discarded what an earlier part of the run did.
    pub follows_reset: bool,
}

impl<'a> RowContext<'a> {
    pub fn new(script: &'a Script, wrong: &'a WrongRow) -> Self {
        let list = script.walk().nth(wrong.list_statement);
        let Some(Command::OutputList(items)) = list.map(|statement| &statement.command) else {
            unreachable!("the replay of this script found an `output-list` at this position")
        };
        let [set_before_ticks, set_after_ticks] = script.sets_before(wrong.output_statement);
        Self {
            wrong,
            items,
            set_before_ticks,
            set_after_ticks,
            follows_reset: script.resets_before(wrong.output_statement, false),
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = Variable> {
        self.items.iter().map(|item| item.variable)
    }

    /// Returns the value that the script gave to `variable` after the row's last tick, if any.
    pub fn set_after_ticks(&self, variable: Variable) -> Option<i64> {
        let mut sets = self.set_after_ticks.iter();
        let &(_, value) = sets.rfind(|(set, _)| *set == variable)?;
        Some(value.into())
    }

    pub fn sets_keyboard(&self) -> bool {
        let mut sets = self.set_before_ticks.iter();
        sets.any(|&(variable, _)| variable == Variable::Ram(KEYBOARD))
    }

    /// Returns the first few cells and data registers that the script set for this row.
    pub fn inputs(&self, program: &Assembled) -> Vec<(Operand, i16)> {
        let mut inputs = Vec::new();
        for &(variable, value) in &self.set_before_ticks {
            let operand = match variable {
                Variable::Ram(address) => Operand::Cell(program.cell(address)),
                Variable::A => Operand::Named("A".into()),
                Variable::D => Operand::Named("D".into()),
                _ => continue,
            };
            inputs.push((operand, value));
            if inputs.len() == MAX_VARIABLES {
                break;
            }
        }
        inputs
    }

    /// Returns for how many ticks the repeated run goes on after the row.
    pub fn extra_ticks(&self) -> u64 {
        let ticks = self.wrong.ticks.saturating_mul(10);
        ticks.clamp(MIN_EXTRA_TICKS, MAX_EXTRA_TICKS)
    }

    /// Returns after how many extra ticks the row becomes right and stays right.
    ///
    /// A program whose row is right only in passing is wrong, so the row must be right for at least
    /// the second half of the extra ticks.
    pub fn missing_ticks(&self, observations: &Observations) -> Option<u64> {
        let (all_ticks, _) = observations.later_rows().next_back()?;
        let rows = observations.later_rows().rev();
        let (needed, _) = rows.take_while(|(_, row)| self.is_right(row)).last()?;
        if needed <= all_ticks / 2 {
            Some(needed)
        } else {
            None
        }
    }

    /// Returns whether the comparison file would accept the row if its columns had these values.
    fn is_right(&self, values: &[i64]) -> bool {
        let mut row = Vec::new();
        for (variable, &value) in self.columns().zip(values) {
            row.push(self.set_after_ticks(variable).unwrap_or(value));
        }
        script::accepts(&self.wrong.expected, &script::row(self.items, &row))
    }
}
