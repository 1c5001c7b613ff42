//! Divides the runs of a case into parts, and runs each part in one process of the runner.

use std::ops::Range;

use hackbuild_engine::dependencies;
use hackbuild_engine::exec::TRACE;
use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::cases::{Mismatch, Values};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::runner_input::{self, Ending, Instrumentation, ManyRuns};
use serde::Serialize;

use super::read::{ReadCase, ResolvedCase};
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, Resolved, StageInfo};
use crate::purity;
use crate::result::Stopped;
use crate::runner::{self, RunnerInputs, model_failure};

/// Fewer runs than this are not worth a process of their own.
const MIN_RUNS_PER_PART: u64 = 2048;

/// More parts than this do not make a case faster. A case may still get more, to save memory.
const MAX_PARTS_FOR_SPEED: u64 = 64;

/// A part sets and reads at most about this many values. Its input and its trace are held in
/// memory, at 8 bytes for each value.
const MAX_VALUES_PER_PART: u64 = 1_000_000;

/// A part gives up after this many runs have met the step limit, because those are the slowest.
const MAX_RUNS_AT_LIMIT: u64 = 20;

/// One of `of` equal shares of a case's runs.
#[derive(Clone, Copy, Serialize)]
pub struct Part {
    index: u64,
    of: u64,
}

/// Divides a case into parts before its program has been assembled. Any number of parts gives the
/// same verdict, so an estimate from the text of the case is good enough.
pub(super) fn divide(case: &ReadCase, profile: Profile) -> Vec<Part> {
    let of = match asm::estimate_case(&case.file.blob.text(), case.index, &case.sets, profile) {
        Some(runs) => {
            let for_speed = (runs.count / MIN_RUNS_PER_PART).clamp(1, MAX_PARTS_FOR_SPEED);
            let for_memory = runs.values().div_ceil(MAX_VALUES_PER_PART).min(runs.count);
            for_speed.max(for_memory)
        }
        None => 1,
    };
    (0..of).map(|index| Part { index, of }).collect()
}

/// A summary of the runs of one part.
pub struct PartResult {
    pub(super) part: Part,
    pub(super) ran: u64,
    pub(super) failed: u64,
    pub(super) most_steps: u64,
    /// The failed run with the smallest inputs. If no run failed, this is the part's last run.
    pub(super) example: Option<CaseRun>,
}

/// One run of a case.
pub(super) struct CaseRun {
    /// The value of each cell in `Runs::cells`.
    pub inputs: Vec<i64>,
    pub steps: u64,
    /// How the run ended, if it did not reach a proper end of the program.
    pub bad_ending: Option<Ending>,
    pub mismatches: Vec<Mismatch>,
}

#[derive(Serialize)]
pub(super) struct RunPart(pub Part);

dependencies! {
    pub struct RunPartInputs in Environment {
        case: Handle<ResolvedCase>,
        runner: RunnerInputs,
    }
}

impl Stage<Environment> for RunPart {
    type Inputs = RunPartInputs;
    type Output = PartResult;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(
        &self,
        inputs: Resolved<RunPartInputs>,
        context: &Context,
    ) -> Result<PartResult, Stopped> {
        let case = &inputs.case;
        let part = self.0;
        let input = case.runner_input(part, None);
        let outcome = runner::run(&inputs.runner.executable, input, context)?;
        let model = inputs.runner.model.as_deref();
        model_failure::check(&outcome, Some(&case.program), model)?;
        // The trace counts only if the runner also wrote a complete record.
        purity::record(&outcome)?;
        let trace = runner_input::cells(outcome.output(TRACE)?.bytes());
        Ok(case.check_trace(part, &trace, context)?)
    }
}

impl ResolvedCase {
    /// Returns the numbers of the runs that belong to `part`.
    fn run_numbers(&self, part: Part) -> Range<u64> {
        let count = self.runs.count;
        count * part.index / part.of..count * (part.index + 1) / part.of
    }

    /// Returns the input that makes the runner execute the runs of `part`.
    pub(crate) fn runner_input(
        &self,
        part: Part,
        instrumentation: Option<&Instrumentation>,
    ) -> Vec<u8> {
        let runs = &self.runs;
        let numbers = self.run_numbers(part);
        let variables: Vec<_> = runs.cells.iter().map(|cell| cell.variable).collect();
        let values: Vec<_> = numbers.clone().flat_map(|run| runs.inputs(run)).collect();
        // A bounded snapshot is meant to run up to its step limit.
        let patience = if self.program.loaded.manifest.is_bounded() {
            u64::MAX
        } else {
            MAX_RUNS_AT_LIMIT
        };
        let many = ManyRuns {
            image: &self.program.loaded,
            inputs: &variables,
            runs: numbers.end - numbers.start,
            values: &values,
            before: &runs.before,
            after: &runs.after,
            patience,
        };
        many.input(instrumentation)
    }

    /// Checks each run in the runner's trace. The trace has one row for each run: the values that
    /// were read before it, how it ended, its step count, and the values that were read after it.
    fn check_trace(
        &self,
        part: Part,
        trace: &[i64],
        context: &Context,
    ) -> Result<PartResult, Fault> {
        let foreign_trace = || Fault::Crash("the runner's trace does not fit the case".into());
        let runs = &self.runs;
        let numbers = self.run_numbers(part);
        let rows = trace.chunks_exact(runs.before.len() + 2 + runs.after.len());
        let has_whole_rows = rows.remainder().is_empty();
        let row_count = rows.len() as u64;
        let is_bounded = self.program.loaded.manifest.is_bounded();

        let mut result = PartResult {
            part,
            ran: 0,
            failed: 0,
            most_steps: 0,
            example: None,
        };
        let mut runs_at_limit = 0;
        for (number, row) in numbers.clone().zip(rows) {
            if number % 64 == 0 {
                context.check_progress()?;
            }
            let (before, [ending, steps, after @ ..]) = row.split_at(runs.before.len()) else {
                return Err(foreign_trace());
            };
            let steps = *steps as u64;
            let bad_ending = match Ending::of(*ending).ok_or_else(foreign_trace)? {
                Ending::Halt => None,
                Ending::Limit if is_bounded => None,
                other => Some(other),
            };
            let mismatches = match bad_ending {
                Some(_) => Vec::new(),
                None => runs.mismatches(&Values {
                    before,
                    steps,
                    after,
                }),
            };

            let has_failed = bad_ending.is_some() || !mismatches.is_empty();
            let is_last_of_all_passing = result.failed == 0 && number + 1 == numbers.end;
            if has_failed || is_last_of_all_passing {
                let inputs = runs.inputs(number);
                let example = result.example.as_ref();
                if example.is_none_or(|example| inputs < example.inputs) {
                    result.example = Some(CaseRun {
                        inputs,
                        steps,
                        bad_ending,
                        mismatches,
                    });
                }
            }
            runs_at_limit += u64::from(bad_ending == Some(Ending::Limit));
            result.ran += 1;
            result.failed += u64::from(has_failed);
            result.most_steps = result.most_steps.max(steps);
        }

        let has_every_run = row_count == numbers.end - numbers.start;
        let has_given_up = runs_at_limit == MAX_RUNS_AT_LIMIT;
        if has_whole_rows && (has_every_run || has_given_up) && row_count == result.ran {
            Ok(result)
        } else {
            Err(foreign_trace())
        }
    }
}
