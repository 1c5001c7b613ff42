//! Replays the trace of a script's run. This formats each line that the script emitted, and
//! compares that line with the comparison file.

use std::collections::BTreeMap;

use super::compare::{Comparison, DesktopMismatch, RowMismatch};
use super::wrong_line::{Emitted, Moment, WrongLine};
use super::{Command, Item, Place, Script, Statement, Variable, output};
use crate::limits::SCRIPT_OUTPUT_BYTES;
use crate::record;

/// Marks a jump that also changed A. In a trace, this value is followed by the address of the jump,
/// the old value of A and the new value of A.
pub const SPLIT_MARK: i64 = -1;

/// A replay in progress. The caller advances the replay one step at a time, and so can cancel it
/// between any two steps. The total time is proportional to the sizes of the trace, the output and
/// the comparison files.
pub struct Replay<'a> {
    /// The statements in the order of [`Script::walk`], which is how the trace numbers them.
    statements: Vec<&'a Statement>,
    trace: &'a [i64],
    /// The position of the statement at which the run ended.
    last: Place,
    files: Vec<(&'a str, Comparison<'a>)>,
    /// For each statement that is a `compare-to`, the index of its file in `files`.
    file_of: Vec<Option<usize>>,
    cursor: Option<Cursor>,
    /// The statement number and the items of the current `output-list`.
    items: Option<(usize, &'a [Item])>,
    /// The step count at the latest row, and at the latest earlier row that had a smaller step
    /// count.
    row_steps: (u64, u64),
    is_for_desktop: bool,
    text_of: Option<TextOf<'a>>,
    findings: Findings<'a>,
}

/// Converts a variable's value to text, or returns `None` if the variable is shown as a number. The
/// first parameter is the argument of the last `load`.
type TextOf<'a> = &'a dyn Fn(Option<&str>, Variable, i64) -> Option<String>;

/// Identifies the row that the next emitted line is compared with.
#[derive(Clone, Copy)]
struct Cursor {
    file: usize,
    row: usize,
}

/// The result of a replay.
#[derive(Debug, Default, PartialEq)]
pub struct Findings<'a> {
    /// The text that the script emitted.
    pub output: String,
    /// The argument of the last `load` that ran, or `None` if no `load` ran.
    pub loaded: Option<Option<&'a str>>,
    /// The number of lines that were compared, including headings.
    pub compared: usize,
    /// The number of rows of values that were compared. `wrong_rows` is the number of those that
    /// differed.
    pub rows: usize,
    pub wrong_rows: usize,
    pub first_difference: Option<Difference<'a>>,
    /// The first row that the desktop emulator would refuse, with the argument of the `compare-to`
    /// that named its file.
    pub first_desktop_mismatch: Option<(&'a str, DesktopMismatch)>,
    pub split_jump: Option<SplitJump<'a>>,
    pub steps: u64,
}

/// A jump whose instruction also set A to a different address.
#[derive(Debug, PartialEq)]
pub struct SplitJump<'a> {
    /// The argument of the last `load` before the jump, or `None` if no `load` had run.
    pub loaded: Option<Option<&'a str>>,
    pub pc: u16,
    pub old_a: i64,
    pub new_a: i64,
}

#[derive(Debug, PartialEq)]
pub enum Difference<'a> {
    WrongLine(WrongLine<'a>),
    /// A row of the comparison file that no emitted line was compared with. `file` is the argument
    /// of `compare-to`.
    NeverEmitted {
        file: &'a str,
        line: u32,
    },
}

/// The reason why a replay cannot continue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplayError {
    /// The trace does not belong to this script.
    InvalidTrace,
    /// An `output` ran before any `output-list` had run.
    NoOutputList(Place),
    /// The output grew past `SCRIPT_OUTPUT_BYTES`.
    TooMuchOutput(Place),
}

impl<'a> Replay<'a> {
    /// Starts a replay. `texts` maps each argument of `compare-to` to the text of that comparison
    /// file. [`crate::runner_input::script()`] documents the format of the trace.
    pub fn new(
        script: &'a Script,
        texts: &BTreeMap<&'a str, &'a str>,
        trace: &'a [i64],
    ) -> Result<Self, ReplayError> {
        let statements: Vec<_> = script.walk().collect();
        let (trace, &[steps, last]) = trace.split_last_chunk().ok_or(ReplayError::InvalidTrace)?;
        let last = statements[index(last, &statements)?].place;
        let files: Vec<_> = texts
            .iter()
            .map(|(&name, text)| (name, Comparison::new(text)))
            .collect();
        let file_of = statements.iter().map(|statement| match &statement.command {
            Command::CompareTo(name) => files
                .binary_search_by_key(&name.as_str(), |file| file.0)
                .ok(),
            _ => None,
        });
        let file_of = file_of.collect();
        Ok(Self {
            statements,
            trace,
            last,
            files,
            file_of,
            cursor: None,
            items: None,
            row_steps: (0, 0),
            is_for_desktop: script.is_for_desktop(),
            text_of: None,
            findings: Findings {
                steps: steps as u64,
                ..Findings::default()
            },
        })
    }

    /// Makes the replay show some variables as text, such as the VM's `currentFunction`.
    pub fn with_texts(self, text_of: TextOf<'a>) -> Self {
        Self {
            text_of: Some(text_of),
            ..self
        }
    }

    /// Replays one entry of the trace. Returns false if there was no entry left.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        let Some(&number) = self.trace.split_off_first() else {
            return Ok(false);
        };
        if number == SPLIT_MARK {
            let Some(&[pc, old_a, new_a]) = self.trace.split_off(..3) else {
                return Err(ReplayError::InvalidTrace);
            };
            self.findings.split_jump = Some(SplitJump {
                loaded: self.findings.loaded,
                pc: pc as u16,
                old_a,
                new_a,
            });
            return Ok(true);
        }
        let number = index(number, &self.statements)?;
        let statement = self.statements[number];
        match &statement.command {
            Command::Load(name) => self.findings.loaded = Some(name.as_deref()),
            Command::CompareTo(_) => {
                self.close_comparison();
                self.cursor = Some(Cursor {
                    file: self.file_of[number].ok_or(ReplayError::InvalidTrace)?,
                    row: 0,
                });
            }
            Command::OutputList(items) => {
                self.items = Some((number, items));
                self.emit(
                    &output::header(items),
                    Emitted {
                        statement,
                        items,
                        numbers: (number, number),
                        moment: None,
                    },
                )?;
            }
            Command::Output => {
                let (list, items) = self
                    .items
                    .ok_or(ReplayError::NoOutputList(statement.place))?;
                let Some([values @ .., steps, place]) = self.trace.split_off(..items.len() + 2)
                else {
                    return Err(ReplayError::InvalidTrace);
                };
                if *steps as u64 != self.row_steps.0 {
                    self.row_steps = (*steps as u64, self.row_steps.0);
                }
                let moment = Moment {
                    loaded: self.findings.loaded,
                    steps: self.row_steps.0,
                    earlier_steps: self.row_steps.1,
                    pc: *place as u16,
                    last_jump: record::jump((place >> 32) as u32),
                };
                let emitted = Emitted {
                    statement,
                    items,
                    numbers: (number, list),
                    moment: Some(moment),
                };
                let text_of = |variable, value| self.text_of?(moment.loaded?, variable, value);
                self.emit(&output::row_with_texts(items, values, &text_of), emitted)?;
            }
            Command::OutputFile(_) => {}
            _ => return Err(ReplayError::InvalidTrace),
        }
        Ok(true)
    }

    /// Reports the first row of the current comparison file that no line was compared with. Call
    /// this only for a script that reached its end. If a script was cut short, the leftover rows
    /// say nothing about its output.
    pub fn close_comparison(&mut self) {
        let Some(cursor) = self.cursor.take() else {
            return;
        };
        let (file, comparison) = &mut self.files[cursor.file];
        if let Some(row) = comparison.row(cursor.row) {
            self.findings
                .first_difference
                .get_or_insert(Difference::NeverEmitted {
                    file,
                    line: row.line,
                });
        }
    }

    /// Returns the position of the statement at which the run ended.
    pub fn last_place(&self) -> Place {
        self.last
    }

    pub fn into_findings(self) -> Findings<'a> {
        self.findings
    }

    fn emit(&mut self, line: &str, emitted: Emitted<'a>) -> Result<(), ReplayError> {
        let findings = &mut self.findings;
        findings.output.extend([line, "\n"]);
        if findings.output.len() > SCRIPT_OUTPUT_BYTES {
            return Err(ReplayError::TooMuchOutput(emitted.statement.place));
        }
        let Some(cursor) = &mut self.cursor else {
            return Ok(());
        };
        let (file, comparison) = &mut self.files[cursor.file];
        let row = comparison.row(cursor.row);
        let is_row = usize::from(emitted.moment.is_some());
        findings.compared += 1;
        findings.rows += is_row;
        match row.filter(|row| row.accepts(line)) {
            // This check stops after the first difference. A row that differs is not checked, and
            // it may be the row that follows a blank line.
            Some(row)
                if findings.first_desktop_mismatch.is_none()
                    && findings.first_difference.is_none() =>
            {
                findings.first_desktop_mismatch = row
                    .desktop_mismatch(cursor.row, line, self.is_for_desktop)
                    .map(|desktop_mismatch| (*file, desktop_mismatch));
            }
            Some(_) => {}
            None => {
                findings.wrong_rows += is_row;
                let wrong = || WrongLine {
                    file,
                    emitted,
                    mismatch: RowMismatch::between(row, line),
                };
                findings
                    .first_difference
                    .get_or_insert_with(|| Difference::WrongLine(wrong()));
            }
        }
        cursor.row += 1;
        Ok(())
    }
}

fn index(number: i64, statements: &[&Statement]) -> Result<usize, ReplayError> {
    match usize::try_from(number) {
        Ok(index) if index < statements.len() => Ok(index),
        _ => Err(ReplayError::InvalidTrace),
    }
}
