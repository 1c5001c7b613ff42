//! The memo: the file in which Sail remembers z3's answers. It only saves time, so it is in no key.

use std::collections::BTreeMap;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::Action;
use hackbuild_engine::graph::{Fault, Outcome, Stage};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::{asm, driver, image};
use hackbuild_project::Model;
use serde::Serialize;

use crate::environment::{
    Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo, file_output,
};
use crate::result::Stopped;
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;
use crate::{purity, sail};

const MEMO: &str = "sail_smt_cache";

/// A program that uses every feature of a driver, so that compiling it answers most of the
/// questions that z3 will be asked.
const TYPICAL: &str = "HALT\nHALT\n.assert A == 1\n.assert PC != 1\n.assert unsigned(PC) < 1\n.assert signed(R1) >= -1\n";

file_output! {
    /// z3's answers, with what Sail printed while it asked the questions.
    Memo
}

/// Collects z3's answers about Sail's own library, so that a new or edited model asks only its own
/// questions.
#[derive(Serialize)]
pub struct BaseMemo;

impl Stage<Environment> for BaseMemo {
    type Inputs = ();
    type Output = Memo;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("base-memo"),
            cost: 600,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, _: (), context: &Context) -> Result<Memo, Stopped> {
        let sail = context.environment().sail;
        let model = Model::bundled(sail);
        let model = SailUnit::model(
            &model,
            model
                .files(Profile::COURSE)
                .expect("the bundled model is whole"),
        );
        let hints = [(MEMO.into(), Blob::new(sail.known_z3_answers()))].into();
        let outcome = compile_typical(&model, Profile::COURSE, hints, context)?;
        if outcome.status != 0 {
            let stderr = last_lines(&purity::stderr(&outcome));
            return Err(
                Fault::Broken(format!("Sail cannot compile the built-in model{stderr}")).into(),
            );
        }
        Ok(Memo(outcome))
    }
}

/// Collects z3's answers about a model, by compiling a typical driver.
#[derive(Serialize)]
pub struct ModelMemo {
    pub profile: Profile,
}

dependencies! {
    pub struct ModelMemoInputs in Environment {
        model: Handle<SailUnit>,
        base: Handle<Memo>,
    }
}

impl Stage<Environment> for ModelMemo {
    type Inputs = ModelMemoInputs;
    type Output = Memo;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("memo"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<ModelMemoInputs>, context: &Context) -> Result<Memo, Stopped> {
        let hints = inputs.base.sure_hints(context);
        let outcome = compile_typical(&inputs.model, self.profile, hints.clone(), context)?;
        if outcome.status == 0 {
            return Ok(Memo(outcome));
        }
        // An error in the model is reported here once, so that each test does not have to find it
        // again.
        if sail_messages::blames_model(&outcome) {
            sail_messages::check(&outcome, &[&inputs.model])?;
        }
        Ok(Memo(Outcome {
            status: 0,
            outputs: hints,
        }))
    }
}

fn compile_typical(
    model: &SailUnit,
    profile: Profile,
    hints: BTreeMap<String, Blob>,
    context: &Context,
) -> Result<Outcome, Fault> {
    let bundled = context.environment().sail;
    let options = asm::Options::plain(profile);
    let typical = asm::assemble(TYPICAL, &options).and_then(|typical| image::load(&typical.image));
    let driver = driver::generate(&typical.expect("a fixed program"), Comments::None, bundled);
    let action = sail::to_c(
        &[
            model,
            &SailUnit::driver(profile, Blob::new(driver), bundled),
        ],
        context,
    )?;
    match context.perform(Action {
        outputs: vec![MEMO, sail::SOURCE_NAME],
        hints,
        ..action
    }) {
        // The memo is in no key, so a dry run can compute the keys of later nodes without it.
        Err(Fault::Unbuilt) => Ok(Outcome::default()),
        result => result,
    }
}

impl Memo {
    /// Returns the memo as a hint for Sail's compilation of `main`.
    ///
    /// If z3 gave up on a question, it may only have been short of time, and Sail reports a type
    /// error if that answer matters. The answer did not matter to the typical driver, so other
    /// drivers get the whole memo. Any other source must ask those questions again.
    pub fn hints_for(&self, main: &SailUnit, context: &Context) -> BTreeMap<String, Blob> {
        match self.0.outputs.get(MEMO) {
            Some(memo) if main.is_driver() => [(MEMO.into(), memo.clone())].into(),
            _ => self.sure_hints(context),
        }
    }

    /// Returns the memo as a hint for Sail, without the answers in which z3 gave up.
    pub fn sure_hints(&self, context: &Context) -> BTreeMap<String, Blob> {
        match self.0.outputs.get(MEMO) {
            Some(memo) => [(
                MEMO.into(),
                without_doubts(memo.bytes(), context.environment().sail),
            )]
            .into(),
            None => BTreeMap::new(),
        }
    }
}

/// Removes the answers `unknown` and "no unique value" from a memo, except for the questions that
/// z3 is known to be unable to answer.
pub(crate) fn without_doubts(memo: &[u8], sail: BundledSail) -> Blob {
    let is_sure = |answer: &&[u8]| {
        !matches!(answer[16], 0 | 3)
            || answers(sail.known_z3_answers()).any(|known| known == *answer)
    };
    Blob::new(answers(memo).filter(is_sure).collect::<Vec<_>>().concat())
}

/// Splits a memo into its answers. Each answer is a 16-byte hash and a tag. Tag 4 is followed by a
/// 4-byte value.
fn answers(mut memo: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || memo.split_off(..if *memo.get(16)? == 4 { 21 } else { 17 }))
}
