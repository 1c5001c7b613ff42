//! The `sail` and `check` stages: from the model and a Sail file with a `main()` to C, or only to Sail's opinion.

use std::path::MAIN_SEPARATOR;

use super::{Context, Denied, Product, Products, SailUnit, Stopped, memo, model_advice, purity, sail_messages};
use crate::exec::{Action, Program};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_project::verdict::{Judgement, Verdict};

pub(super) const SOURCE_NAME: &str = "hackbuild_out.c";
pub(super) const HEADER_NAME: &str = "hackbuild_out.h";

/// Lists every function and branch of C that reports which it reaches.
pub(super) const BRANCHES: &str = "branches";

pub(super) fn compile(is_covered: bool, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let units = inputs.units();
    let mut action = Action { hints: memo::hints(inputs), ..to_c(&units, context)? };
    action.add_arguments(["--no-warn"]);
    if is_covered {
        action.add_arguments(["--c-coverage", BRANCHES, "--c-include", super::cc::COVERAGE_HEADER.0]);
        action.outputs.push(BRANCHES);
    }
    let mut outcome = context.perform(action)?;
    sail_messages::check(&outcome, &units)?;
    make_c_portable(&mut outcome);
    Ok(Product::Files(outcome))
}

/// Repairs the C among Sail's outputs, on a system where Sail writes it wrongly.
pub(super) fn make_c_portable(outcome: &mut Outcome) {
    if MAIN_SEPARATOR == '\\' {
        outcome.outputs.entry(SOURCE_NAME.into()).and_modify(|c| *c = Blob::new(with_slashes_in_places(&c.text())));
    }
}

/// Sail writes the place of each `throw` into a C string, and does not escape the backslashes of a path.
pub(super) fn with_slashes_in_places(c: &str) -> String {
    let mended = |line: &str| if line.contains("(throw_location, \"") { line.replace('\\', "/") } else { line.into() };
    c.split_inclusive('\n').map(mended).collect()
}

pub(super) fn check(denied: Denied, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let units = inputs.units();
    let mut action = Action { hints: memo::hints(inputs), ..action(&units, context)? };
    action.arguments.push("--just-check".into());
    let problems = sail_messages::check(&context.perform(action)?, &units)?;
    denied.check(&problems)?;
    Ok(Product::Tested(Judgement { problems, ..Judgement::new(Verdict::Pass, "") }.into()))
}

/// A test's result, with what Sail said of the model while it made the memo.
pub(super) fn with_warnings(denied: Denied, inputs: &Products) -> Result<Product, Stopped> {
    let mut tested = inputs.0[0].tested().expect("the plan gives this stage a result").clone();
    let memo = inputs.outcomes().next().expect("the plan gives this stage a memo");
    let warnings = sail_messages::check(memo, &inputs.units())?;
    if !tested.judgement.verdict.is_bad() {
        denied.check(&warnings)?;
        if let Some(c) = memo.outputs.get(SOURCE_NAME) {
            tested.judgement.notes.extend(model_advice::on_slow_functions(&c.text(), inputs.units()[0]));
        }
    }
    tested.judgement.problems.extend(warnings);
    Ok(Product::Tested(tested))
}

pub(super) fn to_c(units: &[&SailUnit], context: &dyn Context) -> Result<Action, Fault> {
    let mut action = action(units, context)?;
    action.add_arguments(["-O", "-c", "-o", SOURCE_NAME.trim_end_matches(".c")]);
    Ok(Action { outputs: vec![SOURCE_NAME, HEADER_NAME], ..action })
}

pub(super) fn action(units: &[&SailUnit], context: &dyn Context) -> Result<Action, Fault> {
    let mut action = Action::new(context.stage(), Program::Sail, purity::of_sail);
    action.add_arguments(["--no-color", "--all-modules"]);
    for unit in units {
        action.inputs.extend(unit.sources.clone());
        action.add_arguments(["--project", &unit.project]);
        action.add_arguments(unit.maps_reads.then_some(["-D", "HACKBUILD_READ_RAM"]).into_iter().flatten());
    }
    // Without this, a Sail that overlaps its z3 calls numbers its labels differently from run to run.
    action.add_arguments(context.tools()?.sail.sequential.then_some("--dsequential"));
    let bytes = action.inputs.values().map(|blob| blob.bytes().len()).sum();
    action.environment.push(("OCAMLRUNPARAM", garbage_allowance(bytes)));
    Ok(action)
}

/// How much garbage Sail may keep, in percent of its live data, when it reads this many bytes. More saves time, which
/// is what a small input costs; less saves memory, which is what a large one costs. The output is the same.
fn garbage_allowance(bytes: usize) -> &'static str {
    match bytes >> 10 {
        0..64 => "o=500",
        64..512 => "o=120",
        _ => "o=60",
    }
}
