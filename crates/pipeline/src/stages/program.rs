//! A program's driver, and its run: as that driver, or on the runner.

use super::assemble::Assembled;
use super::built_in::BUILT_IN;
use super::judge::StepLimit;
use super::rerun::{Question, Rerun, Subject};
use super::{Context, Destination, Product, Products, SailUnit, Stopped, Tested, cc, judge, model_failure, purity};
use crate::exec::{Action, INPUT, Program, STDOUT, TRACE};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_formats::cases::{self, Input};
use hackbuild_formats::manifest::{Assertion, Comments, Op};
use hackbuild_formats::record::Check;
use hackbuild_formats::runner_input::Watch;
use hackbuild_formats::script::Variable;
use hackbuild_formats::{asm, driver, runner_input};
use hackbuild_project::Source;
use hackbuild_project::verdict::{Judgement, NotBegun, Verdict};

pub(super) fn driver(program: &Assembled, context: &dyn Context) -> Result<Product, Stopped> {
    let manifest = &program.loaded.manifest;
    let drivers = context.compute(context.description().input("the image", program.image.digest()), &|| {
        let generate = |level| Blob::new(driver::generate(&program.loaded, level));
        Ok(Outcome::new(0, [("published", generate(manifest.comments)), ("bare", generate(Comments::None))]))
    })?;
    let bare = SailUnit::driver(manifest.profile, drivers.output("bare")?.clone());
    Ok(Product::Driver { bare, published: drivers.output("published")?.clone() })
}

pub(super) fn run_driver(inputs: &Products, to: &Destination, context: &dyn Context) -> Result<Product, Stopped> {
    let mut tested = judged(&context.perform(executable(inputs, context)?)?, inputs, &[])?;
    if tested.judgement.verdict == Verdict::Pass {
        tested.closure = Some(to.whole_chain(inputs)?);
    }
    Ok(Product::Tested(tested))
}

pub(super) fn run_on_runner(sets: &[String], inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let program = inputs.program();
    let sets = program.inputs_of(sets)?;
    let input = runner_input::program(&program.loaded, &values(&sets), program.loaded.manifest.max_steps, None);
    Ok(Product::Tested(judged(&on_runner(input, inputs, context)?, inputs, &sets)?))
}

fn values(sets: &[Input]) -> Vec<(Variable, i64)> {
    cases::cells(sets).iter().map(|cell| (cell.variable, *cell.values.start())).collect()
}

/// Gives `input` to the runner that is among `inputs`.
pub(super) fn on_runner(input: Vec<u8>, inputs: &Products, context: &dyn Context) -> Result<Outcome, Fault> {
    let action = executable(inputs, context)?;
    let inputs = [(INPUT.into(), Blob::new(input))].into();
    context.perform(Action { inputs, outputs: vec![TRACE], awaits_go: true, stays_local: true, ..action })
}

pub(super) fn executable_among(inputs: &Products) -> Result<&Blob, Fault> {
    inputs.file(BUILT_IN).or_else(|_| inputs.file(cc::EXECUTABLE))
}

fn executable(inputs: &Products, context: &dyn Context) -> Result<Action, Fault> {
    let kind = if inputs.file(BUILT_IN).is_ok() { Program::BuiltIn } else { Program::Built };
    let program = kind(executable_among(inputs)?.clone());
    Ok(Action::new(context.stage(), program, cc::unless_own_c(purity::of_program, inputs)))
}

/// `sets` were made before the run.
fn judged(outcome: &Outcome, inputs: &Products, sets: &[Input]) -> Result<Tested, Stopped> {
    let program = inputs.program();
    model_failure::check(outcome, Some(program), inputs)?;
    let (record, manifest) = (purity::record(outcome)?, &program.loaded.manifest);
    let mut judgement = judge::program(&record, program, &|| StepLimit::of(program).advice_for_program(program))?;
    judgement.problems.extend(program.warnings_given(values(sets).into_iter().map(|(variable, _)| variable)));
    let watch = |(assertion, check): (&Assertion, &Check)| {
        let expected = (assertion.op == Op::Eq).then(|| manifest.profile.signed(assertion.value as u32).into());
        Some(Watch { address: judge::checked_cell(assertion, check)?, expected })
    };
    let failed = manifest.assertions.iter().zip(&record.checks).filter(|(_, check)| !check.holds);
    let cells: Vec<_> = failed.filter_map(watch).collect();
    let question = (!cells.is_empty()).then_some(Question { cells, ..Question::default() });
    let rerun = Rerun {
        program: program.clone(),
        subject: Subject::Program(values(sets)),
        steps: record.state.steps,
        question,
    };
    Ok(Tested { output: outcome.output(STDOUT)?.text().into_owned(), rerun: Some(rerun.into()), ..judgement.into() })
}

impl Assembled {
    /// What the arguments of `--set` stand for.
    pub(super) fn inputs_of(&self, sets: &[String]) -> Result<Vec<Input>, Stopped> {
        if sets.is_empty() {
            return Ok(Vec::new());
        }
        let input = |set: &String, symbols: &asm::Symbols| {
            asm::read_input(set, self.loaded.manifest.profile, symbols).map_err(|error| {
                let text = format!("--set {set}: {}\n{}", error.message, error.hint.unwrap_or_default());
                Judgement::new(Verdict::Error, &text).into()
            })
        };
        self.with_symbols(|symbols| sets.iter().map(|set| input(set, symbols)).collect())
    }

    /// An empty program is an error at `line` of the file that tests it.
    pub(super) fn check_begun(&self, tester: &Source, line: u32) -> Result<(), Stopped> {
        if !self.loaded.words.is_empty() {
            return Ok(());
        }
        let problem = tester.problem(line, format!("{} has no instructions", self.source.path));
        Err(Judgement { not_begun: Some(NotBegun::Empty), ..Judgement::error(vec![problem]) }.into())
    }
}
