//! Combines the results of a case's parts into the result of the test.

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::cases::{Mismatch, Runs};
use hackbuild_formats::manifest::Op;
use hackbuild_formats::runner_input::{Ending, Watchpoint};
use serde::Serialize;

use super::failure::{CaseFailure, CaseFault, FailedCheck, InputSample, RunCounts};
use super::read::ResolvedCase;
use super::run::{CaseRun, PartResult};
use crate::environment::{Context, Environment, Handle, Resolved, StageInfo, UNCACHED_STAGE};
use crate::replay::{AnyRerun, CauseRequest, Rerun, RunKind};
use crate::result::{Facts, Failure, Location, Operand, Stopped, TestError, TestResult, Tested};

#[derive(Serialize)]
pub(super) struct JudgeCase;

dependencies! {
    pub struct JudgeCaseInputs in Environment {
        parts: Vec<Handle<PartResult>>,
        case: Handle<ResolvedCase>,
    }
}

impl Stage<Environment> for JudgeCase {
    type Inputs = JudgeCaseInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, inputs: Resolved<JudgeCaseInputs>, _: &Context) -> Result<Tested, Stopped> {
        let case = &inputs.case;
        let parts = &inputs.parts;
        let mut facts = Box::new(Facts {
            warnings: case.warnings.clone(),
            words: Some(case.program.loaded.words.len()),
            sample: input_sample(&case.runs),
            ..Facts::default()
        });
        let first_failure = parts
            .iter()
            .filter(|part| part.failed > 0)
            .filter_map(|part| part.example.as_ref())
            .min_by_key(|run| &run.inputs);

        let Some(run) = first_failure else {
            facts.steps = parts.iter().map(|part| part.most_steps).max();
            let last_run = parts.iter().rev().find_map(|part| part.example.as_ref());
            let last_run = last_run.expect("a case has at least one run");
            return Ok(Tested {
                rerun: Some(rerun(case, parts, last_run, None)),
                ..TestResult::Passed(facts).into()
            });
        };

        facts.steps = Some(run.steps);
        facts.provenance = case.program.provenance.clone();
        let failure = Box::new(failure(case, parts, run));
        // A check whose expected value cannot be computed is the fault of the case, and says
        // nothing about the program.
        let has_invalid_check = run.mismatches.iter().any(|check| check.expected.is_none());
        let (result, request) = if has_invalid_check {
            let error = TestError::Case(failure);
            (TestResult::Error(facts, Box::new(error)), None)
        } else {
            let failure = Failure::Case(failure);
            let request = cause_request(case, run);
            (TestResult::Failed(facts, Box::new(failure)), Some(request))
        };
        Ok(Tested {
            rerun: Some(rerun(case, parts, run, request)),
            ..result.into()
        })
    }
}

fn input_sample(runs: &Runs) -> Option<InputSample> {
    Some(InputSample {
        has_every_edge_combination: runs.sample_has_every_combination()?,
        size: runs.count,
        population: runs.combinations,
    })
}

fn failure(case: &ResolvedCase, parts: &[Arc<PartResult>], run: &CaseRun) -> CaseFailure {
    let fault = match run.bad_ending {
        None | Some(Ending::Halt) => {
            let checks = run.mismatches.iter().map(|wrong| failed_check(case, wrong));
            CaseFault::Checks(checks.collect())
        }
        Some(Ending::Limit) => CaseFault::StepLimit { steps: run.steps },
        Some(Ending::Outside) => CaseFault::LeftImage,
        Some(Ending::Illegal) => CaseFault::Illegal,
    };
    let mut inputs = Vec::new();
    for (cell, &value) in case.runs.cells.iter().zip(&run.inputs) {
        if !cell.is_filler {
            inputs.push((cell.name.clone(), value));
        }
    }
    CaseFailure {
        location: Location::of_line(&case.file, case.line),
        invocation: case.invocation.clone(),
        inputs,
        fault,
        counts: RunCounts {
            planned: case.runs.count,
            ran: parts.iter().map(|part| part.ran).sum(),
            failed: parts.iter().map(|part| part.failed).sum(),
        },
        cause: None,
    }
}

fn failed_check(case: &ResolvedCase, mismatch: &Mismatch) -> FailedCheck {
    let check = &case.runs.checks[mismatch.check];
    let operand = match mismatch.address {
        Some(address) if check.name.starts_with("RAM") => Operand::Cell(case.program.cell(address)),
        _ => Operand::Named(check.name.clone()),
    };
    FailedCheck {
        written: check.written.clone(),
        operand,
        op: check.op,
        found: mismatch.found,
        expected: mismatch.expected,
    }
}

fn cause_request(case: &ResolvedCase, run: &CaseRun) -> CauseRequest {
    let mut wrong_cells = Vec::new();
    for mismatch in &run.mismatches {
        let Some(address) = mismatch.address else {
            continue;
        };
        let expected = match case.runs.checks[mismatch.check].op {
            Op::Eq => mismatch.expected.map(|value| value as i64),
            _ => None,
        };
        wrong_cells.push(Watchpoint { address, expected });
    }
    let first_check = run.mismatches.first();
    let is_first_about_a_cell = first_check.is_some_and(|check| check.address.is_some());
    CauseRequest {
        wrong_cells,
        wants_culprit: is_first_about_a_cell && case.file.path != case.program.source.path,
        row: None,
    }
}

fn rerun(
    case: &Arc<ResolvedCase>,
    parts: &[Arc<PartResult>],
    run: &CaseRun,
    cause_request: Option<CauseRequest>,
) -> AnyRerun {
    let variables = case.runs.cells.iter().map(|cell| cell.variable);
    AnyRerun::from(Rerun {
        kind: RunKind::Case {
            inputs: variables.zip(run.inputs.iter().copied()).collect(),
            has_ended: run.bad_ending.is_none(),
            case: case.clone(),
            parts: parts.iter().map(|result| result.part).collect(),
        },
        steps: run.steps,
        program: case.program.clone(),
        cause_request,
    })
}
