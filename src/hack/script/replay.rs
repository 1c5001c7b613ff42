//! Follows the trace of a script's run: formats each line that the script emitted, and compares it.

use std::collections::BTreeMap;

use super::compare::{Comparison, Mismatch};
use super::wrong_line::{Emitted, Running, WrongLine};
use super::{Command, Item, Place, Script, Statement, output};
use crate::hack::limits::SCRIPT_OUTPUT_BYTES;

/// A replay in progress. Its owner takes it one step at a time, and so can give up between any two. All steps together
/// take time in proportion to the trace, the output and the comparison files.
pub struct Replay<'a> {
    /// In the order of [`Script::walk`], by which the trace numbers them.
    statements: Vec<&'a Statement>,
    trace: &'a [i64],
    /// The statement at which the run ended.
    last: Place,
    files: Vec<(&'a str, Comparison<'a>)>,
    /// For each statement that is a `compare-to`, the index of its file.
    file_of: Vec<Option<usize>>,
    cursor: Option<Cursor>,
    items: Option<&'a [Item]>,
    findings: Findings<'a>,
}

/// The row that the next line is compared with.
#[derive(Clone, Copy)]
struct Cursor {
    file: usize,
    row: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings<'a> {
    /// The text that the script emitted.
    pub output: String,
    /// The argument of the last `load` that ran, if one did.
    pub loaded: Option<Option<&'a str>>,
    /// How many lines were compared, and how many of those differed.
    pub compared: usize,
    pub differing: usize,
    pub first_difference: Option<Difference<'a>>,
}

#[derive(Debug, PartialEq)]
pub enum Difference<'a> {
    WrongLine(WrongLine<'a>),
    /// A row that no line was compared with. `file` is the argument of `compare-to`.
    NeverEmitted {
        file: &'a str,
        line: u32,
    },
}

/// Why a replay cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplayError {
    /// This is no trace of this script.
    ForeignTrace,
    /// An `output` ran, and no `output-list` had.
    NoOutputList(Place),
    /// The output grew past `SCRIPT_OUTPUT_BYTES`.
    TooMuchOutput(Place),
}

impl<'a> Replay<'a> {
    /// `texts` has the text of each comparison file, by the argument of `compare-to`. `runner_input::script` says what
    /// a trace holds.
    pub fn new(script: &'a Script, texts: &BTreeMap<&'a str, &'a str>, trace: &'a [i64]) -> Result<Self, ReplayError> {
        let statements: Vec<_> = script.walk().collect();
        let (&last, trace) = trace.split_last().ok_or(ReplayError::ForeignTrace)?;
        let last = statements[index(last, &statements)?].place;
        let files: Vec<_> = texts.iter().map(|(&name, text)| (name, Comparison::new(text))).collect();
        let file_of = statements.iter().map(|statement| match &statement.command {
            Command::CompareTo(name) => files.binary_search_by_key(&name.as_str(), |file| file.0).ok(),
            _ => None,
        });
        let file_of = file_of.collect();
        Ok(Self { statements, trace, last, files, file_of, cursor: None, items: None, findings: Findings::default() })
    }

    /// Replays one statement. False once there is none left.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        let Some(&number) = self.trace.split_off_first() else { return Ok(false) };
        let number = index(number, &self.statements)?;
        let statement = self.statements[number];
        match &statement.command {
            Command::Load(name) => self.findings.loaded = Some(name.as_deref()),
            Command::CompareTo(_) => {
                self.close_comparison();
                self.cursor = Some(Cursor { file: self.file_of[number].ok_or(ReplayError::ForeignTrace)?, row: 0 });
            }
            Command::OutputList(items) => {
                self.items = Some(items);
                self.emit(&output::header(items), Emitted { statement, items, running: None })?;
            }
            Command::Output => {
                let items = self.items.ok_or(ReplayError::NoOutputList(statement.place))?;
                let Some([values @ .., at_rest, pc]) = self.trace.split_off(..items.len() + 2) else {
                    return Err(ReplayError::ForeignTrace);
                };
                let running = match self.findings.loaded {
                    Some(program) if *at_rest == 0 => Some(Running { program, pc: *pc as u16 }),
                    _ => None,
                };
                self.emit(&output::row(items, values), Emitted { statement, items, running })?;
            }
            Command::OutputFile(_) => {}
            _ => return Err(ReplayError::ForeignTrace),
        }
        Ok(true)
    }

    /// Notes the first row of the current file that no line was compared with. It is for a script that reached its
    /// end: one that was cut short has rows left through no fault of its output.
    pub fn close_comparison(&mut self) {
        let Some(cursor) = self.cursor.take() else { return };
        let (file, comparison) = &mut self.files[cursor.file];
        if let Some(row) = comparison.row(cursor.row) {
            self.findings.first_difference.get_or_insert(Difference::NeverEmitted { file, line: row.line });
        }
    }

    /// Where the run ended.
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
        let Some(cursor) = &mut self.cursor else { return Ok(()) };
        let (file, comparison) = &mut self.files[cursor.file];
        let row = comparison.row(cursor.row);
        cursor.row += 1;
        findings.compared += 1;
        if !row.is_some_and(|row| row.accepts(line)) {
            findings.differing += 1;
            let wrong = || Difference::WrongLine(WrongLine { file, emitted, mismatch: Mismatch::between(row, line) });
            findings.first_difference.get_or_insert_with(wrong);
        }
        Ok(())
    }
}

fn index(number: i64, statements: &[&Statement]) -> Result<usize, ReplayError> {
    usize::try_from(number).ok().filter(|&index| index < statements.len()).ok_or(ReplayError::ForeignTrace)
}
