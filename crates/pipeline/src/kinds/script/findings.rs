//! Turns the findings of a replay into a result. This is the same for the scripts of the CPU, of
//! the VM and of a chip.

use hackbuild_formats::script::{Command, Difference, Findings, Place, WrongLine};
use hackbuild_formats::wrong_format;
use hackbuild_project::Problem;

use super::Script;
use super::failure::{Column, OutputDifference, ScriptFailure, ScriptFault, WrongOutputLine};
use crate::result::{Failure, Location, SkipReason, TestError, TestResult};

impl<L> Script<L> {
    /// Returns the result of a script that has been replayed without an error. `fault` says why the
    /// run stopped early, if it did. `describe` gives the details of the first wrong line.
    pub(crate) fn result(
        &self,
        findings: &Findings,
        fault: Option<ScriptFault>,
        describe: impl FnOnce(&WrongLine) -> WrongOutputLine,
    ) -> TestResult {
        let comparisons = &self.runnable.comparisons;
        let difference = match &findings.first_difference {
            Some(Difference::WrongLine(wrong)) => {
                // The program or chip is not to blame if the comparison file has the wrong format.
                let file = &comparisons[wrong.file];
                if let Some(error) = wrong_format::error(&file.blob.text()) {
                    return TestError::Source(Problem::all_in(&file.path, vec![error])).into();
                }
                Some(OutputDifference::WrongLine(Box::new(describe(wrong))))
            }
            Some(Difference::NeverEmitted { file, line }) => {
                let location = Location::of_line(&comparisons[*file], *line);
                Some(OutputDifference::NeverEmitted(location))
            }
            None => None,
        };
        if difference.is_some() || fault.is_some() {
            let failure = ScriptFailure {
                difference,
                fault,
                ..ScriptFailure::default()
            };
            Failure::Script(Box::new(failure)).into()
        } else if findings.compared == 0 {
            SkipReason::ComparesNothing.into()
        } else {
            TestResult::passed(Vec::new())
        }
    }

    /// Describes a wrong line, without anything that depends on the program.
    pub(crate) fn wrong_output_line(
        &self,
        wrong: &WrongLine,
        findings: &Findings,
    ) -> WrongOutputLine {
        let WrongLine {
            mismatch, emitted, ..
        } = wrong;
        let mut columns = Vec::new();
        for index in 0..mismatch.expected.len().max(mismatch.found.len()) {
            columns.push(Column {
                name: emitted.items.get(index).map(|item| cut_short(&item.name)),
                expected: mismatch.expected.get(index).map(|text| cut_short(text)),
                found: mismatch.found.get(index).map(|text| cut_short(text)),
                differs: mismatch.differing.contains(&index),
            });
        }

        WrongOutputLine {
            location: self.location(emitted.statement.place),
            is_heading: !matches!(emitted.statement.command, Command::Output),
            file: self.runnable.comparisons[wrong.file].path.clone(),
            line: mismatch.line,
            columns,
            named_cell: None,
            expects_nul: mismatch.expected.iter().any(|text| text.contains('\0')),
            escape: None,
            rows: findings.rows,
            wrong_rows: findings.wrong_rows,
        }
    }

    pub(crate) fn location(&self, place: Place) -> Location {
        Location {
            column: place.column,
            width: place.width,
            ..Location::of_line(&self.source, place.line)
        }
    }
}

/// A cell of a comparison file can be as long as the file, so a result keeps only its start.
fn cut_short(text: &str) -> String {
    const MAX_BYTES: usize = 40;
    text[..text.floor_char_boundary(MAX_BYTES)].to_owned()
}
