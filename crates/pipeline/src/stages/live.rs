//! What it takes to start a test's run again as a live one.

use std::sync::Arc;

use super::assemble::Assembled;
use super::program::executable_among;
use super::rerun::{FollowUp, Rerun, Subject};
use super::{Product, Products, Stopped, Tested};
use hackbuild_engine::digest::Blob;
use hackbuild_formats::runner_input::Look;
use hackbuild_project::verdict::{Judgement, Verdict};

#[derive(Clone)]
pub struct Launch {
    pub runner: Blob,
    pub input: Blob,
    pub program: Arc<Assembled>,
    /// Whether other programs run before that one.
    pub is_last_of_several: bool,
    /// Where the test got its verdict.
    pub steps: u64,
}

pub(super) fn launch(result: &FollowUp, inputs: &Products) -> Result<Product, Stopped> {
    let rerun = result.rerun();
    Ok(Product::Launch(Launch {
        runner: executable_among(inputs)?.clone(),
        input: Blob::new(rerun.input(None, &Look { last_step: rerun.last_step(), is_live: true, ..Look::default() })),
        program: rerun.program.clone(),
        is_last_of_several: rerun.programs().len() > 1,
        steps: rerun.steps,
    }))
}

/// For `play`: a program passes by having been assembled.
pub(super) fn unjudged(program: &Arc<Assembled>) -> Product {
    let rerun = Rerun { subject: Subject::Program(Vec::new()), steps: 0, program: program.clone(), question: None };
    let judgement = Judgement { problems: program.warnings.clone(), ..Judgement::new(Verdict::Pass, "") };
    Product::Tested(Tested { rerun: Some(rerun.into()), ..judgement.into() })
}
