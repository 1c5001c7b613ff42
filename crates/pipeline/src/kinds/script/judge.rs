//! Decides a script's result by replaying the runner's trace against the comparison files.

use std::sync::Arc;

use hackbuild_engine::graph::{CheckProgress, Fault};
use hackbuild_formats::lines;
use hackbuild_formats::record::{Record, Stop};
use hackbuild_formats::script::{Difference, Findings, Place, Replay, ReplayError, WrongLine};
use serde::{Deserialize, Serialize};

use super::failure::{FaultReason, ScriptError, ScriptFault, WrongOutputLine};
use super::machine::ScriptProgram;
use super::{Script, warnings};
use crate::replay::{CauseRequest, WrongRow};
use crate::result::{Facts, TestError, TestResult};

pub(super) struct ScriptJudge<'a, L, P> {
    pub script: &'a Script<L>,
    /// The programs that the script loads, in the order of `Runnable::programs`.
    pub programs: &'a [Arc<P>],
    pub record: &'a Record,
    pub check_progress: CheckProgress<'a>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct JudgedScript {
    pub result: TestResult,
    pub point: PointOfInterest,
}

/// The point up to which a script's run is repeated. It is the first wrong row if its cause can be
/// looked for, and otherwise the end of the run.
#[derive(Serialize, Deserialize)]
pub(super) struct PointOfInterest {
    /// The number of steps up to the point of interest.
    pub steps: u64,
    /// The index of the program that was loaded at that point, if any was.
    pub program: Option<usize>,
    pub cause_request: Option<CauseRequest>,
}

impl<L, P: ScriptProgram> ScriptJudge<'_, L, P> {
    /// Returns the result, and the text that the script emitted.
    pub fn judge(&self, trace: &[i64]) -> Result<(JudgedScript, String), Fault> {
        let foreign_trace = || Fault::Crash("the runner's trace does not fit the script".into());
        let runnable = &self.script.runnable;
        let mut texts = Vec::new();
        for (name, file) in &runnable.comparisons {
            (self.check_progress)()?;
            texts.push((name.as_str(), file.blob.text()));
        }
        let texts = texts
            .iter()
            .map(|(name, text)| (*name, text.as_ref()))
            .collect();

        let text_of = |loaded: Option<&str>, variable, value| {
            self.program(Some(loaded))?.text(variable, value)
        };
        let mut replay = Replay::new(&runnable.script, &texts, trace)
            .map_err(|_| foreign_trace())?
            .with_texts(&text_of);
        let replay_error = loop {
            (self.check_progress)()?;
            match replay.step() {
                Ok(true) => {}
                Ok(false) => break None,
                Err(error) => break Some(error),
            }
        };
        let stop = self.record.state.stop;
        let last_command = replay.last_place();
        if stop == Stop::Done {
            replay.close_comparison();
        }
        let findings = replay.into_findings();

        let script_error = match replay_error {
            Some(ReplayError::InvalidTrace) => return Err(foreign_trace()),
            Some(ReplayError::NoOutputList(place)) => {
                Some(ScriptError::NoOutputList(self.script.location(place)))
            }
            Some(ReplayError::TooMuchOutput(place)) => {
                Some(ScriptError::TooManyBytes(self.script.location(place)))
            }
            None if stop == Stop::Flood => Some(ScriptError::TooManyValues(
                self.script.location(last_command),
            )),
            None => None,
        };
        let mut result = match script_error {
            Some(error) => TestError::Script(error).into(),
            None => self.result(&findings, last_command)?,
        };
        *result.facts_mut() = Facts {
            warnings: warnings::about_run(self.script, self.programs, &findings),
            steps: Some(findings.steps),
            right_rows: Some(findings.rows - findings.wrong_rows),
            ..Facts::default()
        };
        Ok((
            self.with_point_of_interest(result, &findings),
            findings.output,
        ))
    }

    fn result(&self, findings: &Findings, last_command: Place) -> Result<TestResult, Fault> {
        let fault = match self.record.state.stop {
            Stop::Done => None,
            _ => Some(self.fault(last_command, self.program(findings.loaded))?),
        };
        let describe = |wrong: &WrongLine| self.wrong_output_line(wrong, findings);
        Ok(self.script.result(findings, fault, describe))
    }

    fn wrong_output_line(&self, wrong: &WrongLine, findings: &Findings) -> WrongOutputLine {
        let mismatch = &wrong.mismatch;
        let emitted = &wrong.emitted;
        let mut named_cell = None;
        let mut escape = None;
        if let Some(moment) = emitted.moment
            && let Some(program) = self.program(moment.loaded)
        {
            if let Some(&first) = mismatch.differing.first()
                && let Some(watch) = wrong.wrong_cell(first)
            {
                named_cell =
                    Some(program.cell_at(watch.address)).filter(|cell| cell.name.is_some());
            }
            // If the run ended outside the program, its fault reports the jump instead.
            if self.record.state.stop != Stop::Outside {
                escape = program.jump_past_end(
                    &self.script.runnable.script,
                    moment.last_jump,
                    moment.pc,
                );
            }
        }
        WrongOutputLine {
            named_cell,
            escape,
            ..self.script.wrong_output_line(wrong, findings)
        }
    }

    fn fault(&self, command: Place, program: Option<&P>) -> Result<ScriptFault, Fault> {
        let reason = match (self.record.state.stop, program) {
            (Stop::Limit, _) => FaultReason::StepLimit {
                steps: self.script.while_steps,
                is_fixed: program.is_some_and(P::has_fixed_limit),
            },
            (_, Some(program)) => {
                program.fault_reason(&self.script.runnable.script, self.record)?
            }
            (_, None) => FaultReason::NoProgram,
        };
        Ok(ScriptFault {
            command: self.script.location(command),
            reason,
            registers: program.and_then(|program| program.registers(self.record)),
        })
    }

    fn with_point_of_interest(&self, result: TestResult, findings: &Findings) -> JudgedScript {
        let position = |loaded: Option<Option<&str>>| Some(self.script.position(loaded?));
        let has_failed = matches!(result, TestResult::Failed(..));
        let mut point = PointOfInterest {
            steps: findings.steps,
            program: position(findings.loaded),
            cause_request: None,
        };
        if has_failed
            && let Some(Difference::WrongLine(wrong)) = &findings.first_difference
            && let Some(moment) = wrong.emitted.moment
            && let Some(request) = self.request_for_row(wrong)
        {
            point.steps = moment.steps;
            point.program = position(moment.loaded);
            point.cause_request = Some(request);
        } else if has_failed && self.record.state.stop != Stop::Done {
            point.cause_request = Some(CauseRequest::default());
        }
        JudgedScript { result, point }
    }

    /// Asks for the cause of a wrong row. Returns `None` if the program cannot have caused the
    /// difference: the row has the wrong shape, or nothing has run since the machine was reset.
    fn request_for_row(&self, wrong: &WrongLine) -> Option<CauseRequest> {
        let runnable = &self.script.runnable;
        let mismatch = &wrong.mismatch;
        let moment = wrong.emitted.moment?;
        let line = mismatch.line?;
        let (output_statement, list_statement) = wrong.emitted.numbers;
        if moment.steps == 0
            || runnable.script.resets_before(output_statement, true)
            || mismatch.expected.len() != mismatch.found.len()
        {
            return None;
        }

        let text = runnable.comparisons[wrong.file].blob.text();
        let expected = lines(&text).nth(line as usize - 1).unwrap_or_default();
        let cells: Vec<_> = mismatch
            .differing
            .iter()
            .map(|&column| wrong.wrong_cell(column))
            .collect();
        Some(CauseRequest {
            wants_culprit: matches!(cells.first(), Some(Some(_))),
            wrong_cells: cells.into_iter().flatten().collect(),
            row: Some(WrongRow {
                output_statement,
                list_statement,
                expected: expected.into(),
                ticks: moment.steps - moment.earlier_steps,
            }),
        })
    }

    /// `loaded` is the argument of the last `load`, if one had run.
    fn program(&self, loaded: Option<Option<&str>>) -> Option<&P> {
        Some(&self.programs[self.script.position(loaded?)])
    }
}
