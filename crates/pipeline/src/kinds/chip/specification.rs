//! The specification test of a chip. The `chips` crate proves or refutes the chip.

use std::sync::Arc;

use hackbuild_chips::Finding;
use hackbuild_engine::graph::Stage;
use hackbuild_project::ChipFiles;
use serde::Serialize;

use super::facts::{ChipError, ChipEvidence, ChipFailure};
use super::{AboutDesign, ChipRun, LinkChip, LinkedChip, Stimulus, answer};
use crate::assemble::Denied;
use crate::environment::{Context, Environment, Handle, Needs, StageInfo};
use crate::kinds::TestContext;
use crate::result::{Failure, SkipReason, Stopped, TestError, TestResult, Tested};

/// Plans the comparison of a chip with its specification.
pub fn plan(test: &TestContext, files: &ChipFiles) -> Handle<Tested> {
    let linked = Handle::new(&test.owner, LinkChip(files.clone()), ());
    Handle::new(&test.owner, ProveChip(test.options.denied()), linked)
}

#[derive(Serialize)]
struct ProveChip(Denied);

impl Stage<Environment> for ProveChip {
    type Inputs = Handle<LinkedChip>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("prove"),
            cost: 5,
            needs: Needs::NOTHING,
        }
    }

    fn run(&self, chip: Arc<LinkedChip>, context: &Context) -> Result<Tested, Stopped> {
        self.0.check(&chip.warnings)?;
        let arguments = AboutDesign {
            question: "specification",
            design: &chip.design,
        };
        let outcome = context.compute(&arguments, |about, progress| {
            answer(progress, |should_continue| {
                hackbuild_chips::check(about.design, should_continue)
            })
        })?;
        let passed = |evidence| {
            let mut result = TestResult::passed(Vec::new());
            result.facts_mut().chip_evidence = Some(evidence);
            Tested::from(result)
        };
        let heading = || chip.heading(&chip.design.top().name);
        let error = |error: ChipError| Tested::from(TestError::Chip(error.into()));
        let mut tested = match chip.read(&outcome, context)? {
            None => SkipReason::UnspecifiedChip.into(),
            Some(Finding::Proved) => passed(ChipEvidence::Proved),
            Some(Finding::Tested(cycles)) => passed(ChipEvidence::Tested(cycles)),
            Some(Finding::WrongPin(name, width)) => {
                error(ChipError::WrongPin(heading(), name, width))
            }
            Some(Finding::NoScreen) => error(ChipError::NoScreen(heading())),
            Some(Finding::Refuted(counterexample)) => {
                let run = ChipRun {
                    chip: chip.clone(),
                    stimulus: Stimulus::Counterexample(counterexample.clone().into()),
                };
                let failure = ChipFailure {
                    cause: chip.cause(counterexample.explanation.clone(), context)?,
                    counterexample,
                };
                Tested {
                    chip_run: Some(run.into()),
                    ..Failure::Chip(failure.into()).into()
                }
            }
        };
        tested.result.add_warnings(chip.warnings.clone());
        Ok(tested)
    }
}
