//! The verdict on a script's run, in words, from what its replay found.

use super::assemble::Assembled;
use super::judge;
use crate::graph::Fault;
use crate::hack::diagnostic::NOT_TEXT_HINT;
use crate::hack::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_OUTPUT_VALUES};
use crate::hack::profile::KEYBOARD;
use crate::hack::record::{Record, Stop};
use crate::hack::script::{Difference, Findings, Place, Replay, ReplayError, WrongLine};
use crate::project::{Runnable, Source};
use crate::verdict::{Judgement, Problem, Verdict};

pub(super) struct Run<'a> {
    pub source: &'a Source,
    pub runnable: &'a Runnable,
    /// By the argument of `load`.
    pub program: &'a dyn Fn(Option<&str>) -> &'a Assembled,
    pub record: &'a Record,
    pub while_steps: u64,
    /// Fails once the user has cancelled the test, or its time is up.
    pub may_go_on: &'a dyn Fn() -> Result<(), Fault>,
}

impl Run<'_> {
    /// The verdict, and the text that the script emitted.
    pub fn judge(&self, trace: &[i64]) -> Result<(Judgement, String), Fault> {
        let foreign = || Fault::Crash("the runner's trace does not fit the script".into());
        let mut texts = Vec::new();
        for (name, file) in &self.runnable.comparisons {
            (self.may_go_on)()?;
            texts.push((name.as_str(), file.blob.text()));
        }
        let texts = texts.iter().map(|(name, text)| (*name, text.as_ref())).collect();
        let mut replay = Replay::new(&self.runnable.script, &texts, trace).map_err(|_| foreign())?;
        let refusal = loop {
            (self.may_go_on)()?;
            match replay.step() {
                Ok(true) => {}
                Ok(false) => break None,
                Err(error) => break Some(error),
            }
        };

        let (stop, last) = (self.record.state.stop, replay.last_place());
        if stop == Stop::Done {
            replay.close_comparison();
        }
        let findings = replay.into_findings();
        let judgement = match refusal {
            Some(ReplayError::ForeignTrace) => return Err(foreign()),
            Some(ReplayError::NoOutputList(place)) => {
                let problem = self.problem(place, "`output` runs before any `output-list` has".into());
                Judgement::error(vec![problem.hint("the list is in a loop that never ran; move it before the loop")])
            }
            Some(ReplayError::TooMuchOutput(place)) => self.too_much(place, SCRIPT_OUTPUT_BYTES as u64 >> 20, "MiB"),
            None if stop == Stop::Flood => self.too_much(last, SCRIPT_OUTPUT_VALUES, "values"),
            None => self.verdict(&findings, last),
        };
        Ok((judgement, findings.output))
    }

    fn verdict(&self, findings: &Findings, last: Place) -> Judgement {
        let (mut problems, mut notes) = (Vec::new(), Vec::new());
        match &findings.first_difference {
            Some(Difference::WrongLine(wrong)) => {
                problems.push(self.wrong_line(wrong));
                notes = wrong.table();
                if findings.differing > 1 {
                    notes.push(format!(
                        "{} of {} rows differ; this is the first",
                        findings.differing, findings.compared
                    ));
                }
            }
            Some(Difference::NeverEmitted { file, line }) => {
                let file = &self.runnable.comparisons[*file];
                problems.push(file.problem(*line, format!("the script never emits line {line} of {}", file.path)));
            }
            None => {}
        }
        if self.record.state.stop != Stop::Done {
            let program = findings.loaded.map(self.program);
            problems.push(self.run_fault(last, program));
            notes.extend(program.into_iter().flat_map(|program| judge::registers(&self.record.state, program)));
        }
        if !problems.is_empty() {
            Judgement { notes, ..Judgement::failure(problems) }
        } else if findings.compared == 0 {
            Judgement::new(Verdict::Skip, "it compares nothing: no line follows `compare-to`")
        } else {
            Judgement::new(Verdict::Pass, "")
        }
    }

    fn problem(&self, place: Place, message: String) -> Problem {
        let mut problem = self.source.problem(place.line, message);
        problem.diagnostic.column = place.column;
        problem.diagnostic.width = place.width;
        problem
    }

    fn too_much(&self, place: Place, limit: u64, unit: &str) -> Judgement {
        Judgement::error(vec![self.problem(place, format!("the script's output is over the limit of {limit} {unit}"))])
    }

    fn wrong_line(&self, wrong: &WrongLine) -> Problem {
        let message = wrong.message(&self.runnable.comparisons[wrong.file].path);
        let problem = self.problem(wrong.emitted.statement.place, message);
        if wrong.mismatch.expected.iter().any(|cell| cell.contains('\0')) {
            return problem.hint(format!("that file holds a NUL byte: {NOT_TEXT_HINT}"));
        }
        let Some(running) = wrong.emitted.running.filter(|_| wrong.mismatch.line.is_some()) else { return problem };
        let program = (self.program)(running.program);
        let at = match program.map.line_of(running.pc) {
            Some(line) => format!("line {line} of {}", program.source.path),
            None => format!("ROM address {}", running.pc),
        };
        problem.hint(format!(
            "the program had not come to rest: it was at {at}. A correct but slow program runs out of ticks"
        ))
    }

    fn run_fault(&self, place: Place, program: Option<&Assembled>) -> Problem {
        let state = &self.record.state;
        let during = format!("during line {} of {}", place.line, self.source.path);
        match (state.stop, program) {
            (Stop::Address, Some(program)) => {
                let address = program.loaded.manifest.profile.signed(state.a);
                let message = format!("M is used while A is {address}, an address outside 0..{KEYBOARD}");
                let problem = program.problem_at(Some(state.pc), message);
                problem.hint(format!("{during}; memory ends at the keyboard, {KEYBOARD}"))
            }
            (Stop::Illegal, Some(program)) => judge::illegal(self.record, program).hint(during),
            (Stop::Limit, _) => {
                let message =
                    format!("maximum step limit reached: `while` had not ended after {} steps", self.while_steps);
                self.problem(place, message).hint("if it needs more, raise the limit with `--max-steps`")
            }
            (Stop::Outside, Some(program)) => {
                let last = (program.loaded.words.len() as u16).checked_sub(1);
                let message = "the program counter ran off the program's end and past 32767";
                let problem = program.problem_at(last, message.into());
                problem.hint(format!("{during}; end the program with a loop such as `(END)`, `@END`, `0;JMP`"))
            }
            _ => self.problem(place, "the ticks fail, and no program has been loaded yet".into()),
        }
    }
}
