//! The course's test scripts for the CPU emulator, the VM emulator and the hardware simulator. This
//! module parses a `.tst` file, formats the script's output, and compares it with a `.cmp` file.

mod argument;
mod compare;
mod lexer;
mod output;
mod parser;
mod replay;
mod tool;
mod wrong_line;

pub use compare::{DesktopMismatch, accepts};
pub use output::{Format, Item, header, row};
pub(crate) use replay::SPLIT_MARK;
pub use replay::{Difference, Findings, Replay, ReplayError};
pub use tool::{Emulator, emulator_of, file_names, implied_chip, loads};
pub use wrong_line::WrongLine;

use super::diagnostic::{Diagnostic, check_length, check_size};
use super::lines::lines;
use super::manifest::Op;
use super::wrong_format;
pub use crate::state::Variable;

/// The position of a command, counted as in a [`Diagnostic`]. It covers the command's first line,
/// without the terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u32,
    pub column: u32,
    pub width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Variable(Variable),
    Value(i16),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Load(Option<String>),
    OutputFile(String),
    CompareTo(String),
    OutputList(Vec<Item>),
    Output,
    Set(Variable, i16),
    ResetRam,
    Tick,
    Repeat(u64, Vec<Statement>),
    While(Operand, Op, Operand, Vec<Statement>),
    Chip(ChipCommand),
}

/// A command that only the hardware simulator has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChipCommand {
    Eval,
    Tick,
    Tock,
    /// `ROM32K load FILE`.
    LoadRom(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub place: Place,
    pub command: Command,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub emulator: Emulator,
    pub statements: Vec<Statement>,
    /// The names that a chip's script uses. Only the chip can say what each of them means.
    pub names: Vec<String>,
    /// Warnings about what the course's desktop emulator would do differently.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parsed {
    Runnable(Script),
    /// hackbuild does not run this script, for the given reason.
    Skipped(String),
}

pub const COMPARES_NOTHING: &str = "it compares nothing: there is no `compare-to`";

pub fn parse(text: &str) -> Result<Parsed, Vec<Diagnostic>> {
    check_size(text)?;
    let emulator = emulator_of(text);
    lines(text)
        .try_for_each(check_length)
        .map_err(|problem| problem.into_errors(text))?;
    let (script, interactive) =
        parser::parse(text, emulator).map_err(|errors| wrong_format::explain(errors, text))?;
    Ok(if interactive {
        Parsed::Skipped("it is interactive: a `repeat` has no count".into())
    } else if emulator == Emulator::Chip {
        // In the web edition, a comparison file may be implied.
        Parsed::Runnable(script)
    } else if !script
        .walk()
        .any(|statement| matches!(statement.command, Command::CompareTo(_)))
    {
        Parsed::Skipped(COMPARES_NOTHING.into())
    } else {
        Parsed::Runnable(script)
    })
}

impl Command {
    /// Returns a command that runs this many steps.
    pub fn ticks(count: u64) -> Self {
        Self::Repeat(count, vec![Statement::unplaced(Self::Tick)])
    }
}

impl Statement {
    /// Returns a statement that is in no file.
    pub fn unplaced(command: Command) -> Self {
        let place = Place {
            line: 1,
            column: 1,
            width: 1,
        };
        Self { place, command }
    }
}

impl Script {
    /// Returns a script that loads a program, sets some variables, and then does `run`.
    pub fn of_run(emulator: Emulator, sets: &[(Variable, i16)], run: Command) -> Self {
        let sets = sets
            .iter()
            .map(|&(variable, value)| Command::Set(variable, value));
        let commands = [Command::Load(None)].into_iter().chain(sets).chain([run]);
        Self {
            emulator,
            statements: commands.map(Statement::unplaced).collect(),
            names: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Returns whether the script is of the course's desktop edition. A script of the web edition
    /// does not name its Hack program, and has no `output-file` for a VM program or a chip.
    pub fn is_for_desktop(&self) -> bool {
        self.walk().any(|statement| match self.emulator {
            Emulator::Cpu => matches!(statement.command, Command::Load(Some(_))),
            Emulator::Vm | Emulator::Chip => matches!(statement.command, Command::OutputFile(_)),
        })
    }

    /// In the web edition, an item without a format shows all the bits of its pin. `width_of` gives
    /// the width of a pin.
    pub fn widen_plain_items(&mut self, width_of: &dyn Fn(&str) -> Option<usize>) {
        if !self.is_for_desktop() {
            widen_plain_items(&mut self.statements, width_of);
        }
    }

    /// Returns whether the script stores `address` in RAM, as a script does to fake a return
    /// address.
    pub fn sets_a_cell_to(&self, address: u16) -> bool {
        self.walk().any(|statement| match statement.command {
            Command::Set(Variable::Ram(_), value) => value as u16 == address,
            _ => false,
        })
    }

    /// Returns the variable of each `set` command.
    pub fn set_variables(&self) -> impl Iterator<Item = Variable> {
        self.walk().filter_map(|statement| {
            if let Command::Set(variable, _) = statement.command {
                Some(variable)
            } else {
                None
            }
        })
    }

    /// Returns whether a `load` or a `resetRam` comes between some tick and the statement numbered
    /// `number`. If `is_last` is true, only the last tick before that statement counts.
    pub fn resets_before(&self, number: usize, is_last: bool) -> bool {
        let mut has_ticked = false;
        let mut has_reset = false;
        for statement in self.walk().take(number) {
            match statement.command {
                Command::Tick => {
                    has_ticked = true;
                    has_reset &= !is_last;
                }
                Command::Load(_) | Command::ResetRam => has_reset |= has_ticked,
                _ => {}
            }
        }
        has_reset
    }

    /// Returns the number of lines in a comparison file that are rows of values rather than
    /// headings.
    pub fn rows_in(&self, comparison: &str) -> usize {
        let heading = |statement: &Statement| match &statement.command {
            Command::OutputList(items) => Some(output::header(items)),
            _ => None,
        };
        let headings: Vec<_> = self.walk().filter_map(heading).collect();
        let is_heading = |line: &str| {
            line.contains(char::is_alphabetic) && headings.iter().any(|text| accepts(line, text))
        };
        lines(comparison)
            .filter(|line| !line.trim().is_empty() && !is_heading(line))
            .count()
    }

    /// Returns the `set` commands between the statement numbered `number` and the `output` before
    /// it. The first list holds the commands that are followed by a tick, and the second list holds
    /// the commands after the last tick.
    pub fn sets_before(&self, number: usize) -> [Vec<(Variable, i16)>; 2] {
        let mut inputs = Vec::new();
        let mut trailing = Vec::new();
        for statement in self.walk().take(number) {
            match statement.command {
                Command::Set(variable, value) => trailing.push((variable, value)),
                Command::Tick => inputs.append(&mut trailing),
                Command::Output => {
                    trailing.clear();
                    inputs.clear();
                }
                _ => {}
            }
        }
        [inputs, trailing]
    }

    /// Returns the statements at every depth of nesting, in source order.
    pub fn walk(&self) -> impl Iterator<Item = &Statement> {
        let mut open = vec![self.statements.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(statement) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                if let Command::Repeat(_, body) | Command::While(.., body) = &statement.command {
                    open.push(body.iter());
                }
                return Some(statement);
            }
        })
    }
}

fn widen_plain_items(statements: &mut [Statement], width_of: &dyn Fn(&str) -> Option<usize>) {
    for statement in statements {
        match &mut statement.command {
            Command::OutputList(items) => {
                for item in items.iter_mut().filter(|item| !item.has_format) {
                    item.width = width_of(&item.name).unwrap_or(item.width);
                }
            }
            Command::Repeat(_, body) | Command::While(.., body) => {
                widen_plain_items(body, width_of);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
