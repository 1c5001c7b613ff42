//! The memo: the file in which Sail remembers z3's answers. It only saves time, so it is in no key.

use std::collections::BTreeMap;

use super::{Context, Product, Products, SailUnit, Stopped, purity, sail, sail_messages};
use crate::exec::Action;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::{asm, driver, image};
use hackbuild_project::Model;

const MEMO: &str = "sail_smt_cache";

/// The memo that Sail 0.20.3 leaves after compiling the bundled hack16 with a driver. Each answer is filed under a hash
/// of its question, so a Sail that asks other questions just asks z3. Without it, a first build waits two seconds on
/// one core.
pub(super) const KNOWN_ANSWERS: &[u8] = include_bytes!("../../../../sail/harness/z3-answers");

/// Has one of everything that a driver can contain, so that compiling it answers most of what z3 will be asked.
const TYPICAL: &str =
    "HALT\nHALT\n.assert A == 1\n.assert PC != 1\n.assert unsigned(PC) < 1\n.assert signed(R1) >= -1\n";

pub(super) fn base(context: &dyn Context) -> Result<Product, Stopped> {
    let model = Model::bundled();
    let model = SailUnit::model(&model, model.files(Profile::COURSE).expect("the bundled model is whole"));
    let hints = [(MEMO.into(), Blob::new(KNOWN_ANSWERS))].into();
    let outcome = compile_typical(&model, Profile::COURSE, hints, context)?;
    if outcome.status != 0 {
        let said = last_lines(&purity::said(&outcome));
        return Err(Fault::Broken(format!("Sail cannot compile the built-in model{said}")).into());
    }
    Ok(Product::Files(outcome))
}

pub(super) fn of_model(profile: Profile, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let units = inputs.units();
    let outcome = compile_typical(units[0], profile, hints(inputs), context)?;
    if outcome.status == 0 {
        return Ok(Product::Files(outcome));
    }
    // An error in the model is the same for every test, and need not be found again for each.
    if sail_messages::blames_model(&outcome) {
        sail_messages::check(&outcome, &units)?;
    }
    Ok(Product::Files(Outcome { status: 0, outputs: hints(inputs) }))
}

fn compile_typical(
    model: &SailUnit,
    profile: Profile,
    hints: BTreeMap<String, Blob>,
    context: &dyn Context,
) -> Result<Outcome, Fault> {
    let options = asm::Options::plain(profile);
    let typical = asm::assemble(TYPICAL, &options).and_then(|typical| image::load(&typical.image));
    let driver = driver::generate(&typical.expect("a fixed program"), Comments::None);
    let action = sail::to_c(&[model, &SailUnit::driver(profile, Blob::new(driver))], context)?;
    match context.perform(Action { outputs: vec![MEMO, sail::SOURCE_NAME], hints, ..action }) {
        // A dry run can tell its dependents' keys without it.
        Err(Fault::Unbuilt) => Ok(Outcome::default()),
        result => result,
    }
}

/// The memo among `inputs`, as a hint for Sail.
///
/// Where z3 gave up, it may only have been short of time, and Sail takes that for a type error if the answer matters.
/// It did not matter to the typical driver, so another driver gets the whole memo. Any other source asks again.
pub(super) fn hints(inputs: &Products) -> BTreeMap<String, Blob> {
    let memo = inputs.file(MEMO).ok();
    let memo = memo.map(|memo| if inputs.driver().is_some() { memo.clone() } else { without_doubts(memo.bytes()) });
    memo.map(|memo| (MEMO.into(), memo)).into_iter().collect()
}

/// Leaves out `unknown` and "no unique value", but for the questions that z3 is known not to answer.
pub(super) fn without_doubts(memo: &[u8]) -> Blob {
    let is_sure = |answer: &&[u8]| !matches!(answer[16], 0 | 3) || answers(KNOWN_ANSWERS).any(|known| known == *answer);
    Blob::new(answers(memo).filter(is_sure).collect::<Vec<_>>().concat())
}

/// Each answer is 16 bytes of hash and a tag. Tag 4 is followed by a value of 4 bytes.
fn answers(mut memo: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || memo.split_off(..if *memo.get(16)? == 4 { 21 } else { 17 }))
}
