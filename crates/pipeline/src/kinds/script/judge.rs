//! The verdict on a script's run, in words, from what its replay found.

use serde::{Deserialize, Serialize};

use crate::assemble::Assembled;
use crate::replay::{Question, WrongRow};
use crate::runner::judge::{self, END_LOOP};
use hackbuild_engine::graph::Fault;
use hackbuild_formats::diagnostic::{Fix, NOT_TEXT_HINT};
use hackbuild_formats::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_OUTPUT_VALUES};
use hackbuild_formats::profile::KEYBOARD;
use hackbuild_formats::record::{Record, Stop};
use hackbuild_formats::script::{
    Difference, Findings, Misfit, Place, Replay, ReplayError, WrongLine,
};
use hackbuild_formats::{foreign, lines};
use hackbuild_project::verdict::{Judgement, Problem, Verdict};
use hackbuild_project::{Runnable, Source};

pub(crate) struct Run<'a> {
    pub source: &'a Source,
    pub runnable: &'a Runnable,
    /// By the argument of `load`.
    pub program: &'a dyn Fn(Option<&str>) -> &'a Assembled,
    pub record: &'a Record,
    pub while_steps: u64,
    /// Fails once the user has cancelled the test, or its time is up.
    pub may_go_on: &'a dyn Fn() -> Result<(), Fault>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Judged {
    pub judgement: Judgement,
    /// At the first wrong row, or else at the end: the steps so far, and the argument of the last `load` if one had run.
    pub steps: u64,
    pub loaded: Option<Option<String>>,
    pub question: Option<Question>,
}

impl Run<'_> {
    /// The verdict, and the text that the script emitted.
    pub fn judge(&self, trace: &[i64]) -> Result<(Judged, String), Fault> {
        let unfit = || Fault::Crash("the runner's trace does not fit the script".into());
        let mut texts = Vec::new();
        for (name, file) in &self.runnable.comparisons {
            (self.may_go_on)()?;
            texts.push((name.as_str(), file.blob.text()));
        }
        let texts = texts
            .iter()
            .map(|(name, text)| (*name, text.as_ref()))
            .collect();
        let mut replay = Replay::new(&self.runnable.script, &texts, trace).map_err(|_| unfit())?;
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
            Some(ReplayError::ForeignTrace) => return Err(unfit()),
            Some(ReplayError::NoOutputList(place)) => {
                let problem =
                    self.problem(place, "`output` runs before any `output-list` has".into());
                Judgement::error(vec![
                    problem.hint("the list is in a loop that never ran; move it before the loop"),
                ])
            }
            Some(ReplayError::TooMuchOutput(place)) => {
                self.too_much(place, SCRIPT_OUTPUT_BYTES as u64 >> 20, "MiB")
            }
            None if stop == Stop::Flood => self.too_much(last, SCRIPT_OUTPUT_VALUES, "values"),
            None => self.verdict(&findings, last),
        };
        let mut judged = self.judged(judgement, &findings);
        judged.judgement.problems.extend(
            self.misfit(&findings)
                .into_iter()
                .chain(self.split_jump(&findings)),
        );
        Ok((judged, findings.output))
    }

    /// Adds what it takes to look into the run.
    fn judged(&self, judgement: Judgement, findings: &Findings) -> Judged {
        let owned = |loaded: Option<Option<&str>>| loaded.map(|name| name.map(str::to_owned));
        let is_failure = judgement.verdict == Verdict::Fail;
        let question = (is_failure && self.record.state.stop != Stop::Done).then(Question::default);
        let judgement = Judgement {
            steps: Some(findings.steps),
            right_rows: Some(findings.rows - findings.wrong_rows),
            ..judgement
        };
        let mut judged = Judged {
            judgement,
            steps: findings.steps,
            loaded: owned(findings.loaded),
            question,
        };
        if let Some(Difference::WrongLine(wrong)) =
            findings.first_difference.as_ref().filter(|_| is_failure)
            && let Some((moment, line)) = wrong.emitted.moment.zip(wrong.mismatch.line)
            && moment.steps > 0
            && !self
                .runnable
                .script
                .resets_before(wrong.emitted.numbers.0, true)
            && wrong.mismatch.expected.len() == wrong.mismatch.found.len()
        {
            let text = self.runnable.comparisons[wrong.file].blob.text();
            let expected = lines(&text)
                .nth(line as usize - 1)
                .unwrap_or_default()
                .into();
            let row = WrongRow {
                numbers: wrong.emitted.numbers,
                expected,
                ticks: moment.steps - moment.earlier_steps,
            };
            let cells = wrong
                .mismatch
                .differing
                .iter()
                .filter_map(|&column| wrong.wrong_cell(column))
                .collect();
            let is_first_about_a_cell = wrong
                .mismatch
                .differing
                .first()
                .is_some_and(|&first| wrong.wrong_cell(first).is_some());
            judged.question = Some(Question {
                cells,
                is_first_about_a_cell,
                has_wrong_ending: false,
                row: Some(row),
            });
            judged.steps = moment.steps;
            judged.loaded = owned(moment.loaded);
        }
        judged
    }

    fn verdict(&self, findings: &Findings, last: Place) -> Judgement {
        let (mut problems, mut notes, mut message) = (Vec::new(), Vec::new(), None);
        match &findings.first_difference {
            Some(Difference::WrongLine(wrong)) => {
                let file = &self.runnable.comparisons[wrong.file];
                if let Some(error) = foreign::error(&file.blob.text()) {
                    return Judgement::error(Problem::all_in(&file.path, vec![error]));
                }
                message = Some(wrong.message(&file.path, &|_| None));
                problems.push(self.wrong_line(wrong));
                let moment = wrong
                    .emitted
                    .moment
                    .filter(|_| self.record.state.stop != Stop::Outside);
                problems
                    .extend(moment.and_then(|at| {
                        self.exit((self.program)(at.loaded?), at.last_jump?, at.pc)
                    }));
                notes = wrong.table();
                if findings.wrong_rows > 1 {
                    notes.push(format!(
                        "{} of {} rows differ",
                        findings.wrong_rows, findings.rows
                    ));
                }
            }
            Some(Difference::NeverEmitted { file, line }) => {
                let file = &self.runnable.comparisons[*file];
                let problem = file.problem(
                    *line,
                    format!("the script never emits line {line} of {}", file.path),
                );
                problems.push(problem.hint(
                    "the course's desktop emulator would not notice; add the row to the script, or delete it here",
                ));
            }
            None => {}
        }
        if self.record.state.stop != Stop::Done {
            let program = findings.loaded.map(self.program);
            problems.push(self.run_fault(last, program));
            notes.extend(
                program
                    .into_iter()
                    .flat_map(|program| judge::registers(&self.record.state, program)),
            );
        }
        if !problems.is_empty() {
            let judgement = Judgement {
                notes,
                ..Judgement::failure(problems)
            };
            Judgement {
                message: message.unwrap_or(judgement.message),
                ..judgement
            }
        } else if findings.compared == 0 {
            Judgement::new(
                Verdict::Skip,
                "it compares nothing: no line follows `compare-to`",
            )
        } else {
            Judgement::new(Verdict::Pass, "")
        }
    }

    /// The last jump, if that took the program past its end, where it still is at `pc`. A label after the last
    /// instruction is a way to end, and so is a return address that the script has made up.
    fn exit(&self, program: &Assembled, (from, to): (u16, u16), pc: u16) -> Option<Problem> {
        let words = program.loaded.words.len();
        (usize::from(to) > words && pc >= to && !self.runnable.script.sets_a_cell_to(to)).then(
            || {
                let problem = program.problem_at(
                    Some(from),
                    format!("this jumps to {to}, and the program has only {words} words"),
                );
                let under = Some(program.site(from).comments()).filter(|text| !text.is_empty());
                let under = under
                    .map(|text| format!("under `{text}`: "))
                    .unwrap_or_default();
                problem.hint(format!(
                    "{under}a jump goes to the address in A; load a label just before it"
                ))
            },
        )
    }

    fn misfit(&self, findings: &Findings) -> Option<Problem> {
        let (file, misfit) = findings.first_misfit.as_ref()?;
        let (file, heading) = (
            &self.runnable.comparisons[*file],
            "the course's desktop emulator fails here",
        );
        let (Misfit::Padding(line, _) | Misfit::AfterBlank(line)) = *misfit;
        let length = lines(&file.blob.text())
            .nth(line as usize - 1)?
            .chars()
            .count() as u32;
        let (mut problem, fix) = match misfit {
            Misfit::Padding(_, row) => {
                let problem = file.problem(
                    line,
                    format!("{heading}: the spaces differ from the script's format"),
                );
                let fix = Fix {
                    line,
                    column: 1,
                    end_line: line,
                    end_column: length + 1,
                    text: row.clone(),
                };
                (problem.hint(format!("the row should be `{row}`")), fix)
            }
            Misfit::AfterBlank(_) => {
                let problem = file.problem(
                    line,
                    format!("{heading}: it takes the blank line above for a row"),
                );
                (
                    problem.hint("delete that line"),
                    Fix {
                        line: line - 1,
                        column: 1,
                        end_line: line,
                        end_column: 1,
                        text: String::new(),
                    },
                )
            }
        };
        problem.diagnostic.fix = Some(fix);
        Some(problem.warning())
    }

    fn split_jump(&self, findings: &Findings) -> Option<Problem> {
        let jump = findings.split_jump.as_ref()?;
        let (old, new) = (jump.old_a, jump.new_a);
        let message = format!(
            "this jumps to {old}, as the hardware does, but the course's desktop emulator jumps to {new}"
        );
        let problem = (self.program)(jump.loaded?).problem_at(Some(jump.pc), message);
        Some(
            problem
                .warning()
                .hint("set A first, and jump in the next instruction"),
        )
    }

    fn problem(&self, place: Place, message: String) -> Problem {
        let mut problem = self.source.problem(place.line, message);
        problem.diagnostic.column = place.column;
        problem.diagnostic.width = place.width;
        problem
    }

    fn too_much(&self, place: Place, limit: u64, unit: &str) -> Judgement {
        Judgement::error(vec![self.problem(
            place,
            format!("the script's output is over the limit of {limit} {unit}"),
        )])
    }

    fn wrong_line(&self, wrong: &WrongLine) -> Problem {
        let program = wrong
            .emitted
            .moment
            .and_then(|moment| moment.loaded)
            .map(self.program);
        let name_of = |address| {
            program
                .filter(|program| program.own_name(address).is_some())
                .map(|program| program.cell_name(address))
        };
        let message = wrong.message(&self.runnable.comparisons[wrong.file].path, &name_of);
        let problem = self.problem(wrong.emitted.statement.place, message);
        match wrong
            .mismatch
            .expected
            .iter()
            .any(|cell| cell.contains('\0'))
        {
            true => problem.hint(format!("that file holds a NUL byte: {NOT_TEXT_HINT}")),
            false => problem,
        }
    }

    fn run_fault(&self, place: Place, program: Option<&Assembled>) -> Problem {
        let state = &self.record.state;
        let during = format!("during line {} of {}", place.line, self.source.path);
        let comments = program
            .map(|program| program.site(state.pc).comments())
            .filter(|text| !text.is_empty());
        let under = comments
            .map(|text| format!("under `{text}`, "))
            .unwrap_or_default();
        match (state.stop, program) {
            (Stop::Address, Some(program)) => {
                let address = program.loaded.manifest.profile.signed(state.a);
                let message =
                    format!("M is used while A is {address}, an address outside 0..{KEYBOARD}");
                let problem = program.problem_at(Some(state.pc), message);
                problem.hint(format!(
                    "{under}{during}; memory ends at the keyboard, {KEYBOARD}"
                ))
            }
            (Stop::Jump, Some(program)) => {
                let address = program.loaded.manifest.profile.signed(state.a);
                let problem = program.problem_at(
                    Some(state.pc),
                    format!("this jumps while A is {address}, which is no address in ROM"),
                );
                problem.hint(format!("{under}{during}; a jump goes to the address in A"))
            }
            (Stop::Illegal, Some(program)) => judge::illegal(self.record, program).hint(during),
            (Stop::Limit, program) => {
                let message = format!(
                    "maximum step limit reached: `while` had not ended after {} steps",
                    self.while_steps
                );
                let hint = if program.is_some_and(|program| program.ignores_directives) {
                    "the limit is fixed when grading, so the program must meet the script's condition in fewer steps"
                } else {
                    "if it needs more, raise the limit with `--max-steps`"
                };
                self.problem(place, message).hint(hint)
            }
            (Stop::Outside, Some(program)) => {
                if let Some(exit) = self
                    .record
                    .last_jump()
                    .and_then(|jump| self.exit(program, jump, state.pc))
                {
                    return exit;
                }
                let last = (program.loaded.words.len() as u16).checked_sub(1);
                let message = "the program counter ran off the program's end and past 32767";
                let problem = program.problem_at(last, message.into());
                problem.hint(format!("{during}; end the program with {END_LOOP}"))
            }
            _ => self.problem(
                place,
                "the ticks fail, and no program has been loaded yet".into(),
            ),
        }
    }
}
