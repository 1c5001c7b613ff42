//! The run of a conformance test: a Sail file with its own `main()`.

use serde::Serialize;

use super::{Context, Denied, Product, Products, Stopped, Tested, cc, purity, sail_messages};
use crate::exec::{Action, Program, STDOUT};
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::asm;
use hackbuild_formats::profile::{Mnemonics, Profile};
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

pub(super) fn outcome(inputs: &Products, context: &dyn Context) -> Result<Outcome, Fault> {
    let program = Program::Built(inputs.file(cc::EXECUTABLE)?.clone());
    context.perform(Action::new(context.stage(), program, cc::unless_own_c(purity::of_conformance_test, inputs)))
}

pub(super) fn run(inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let outcome = outcome(inputs, context)?;
    let output = outcome.output(STDOUT)?.text();
    let judgement = match purity::conformance_ending(&outcome) {
        Some(Ok(())) => Judgement::new(Verdict::Pass, ""),
        Some(Err(failure)) => {
            let mut judgement = Judgement::new(Verdict::Fail, &(failure.clone() + &last_lines(&output)));
            let places = sail_messages::places_of_failure(&failure, &inputs.units());
            if !places.is_empty() {
                judgement = Judgement { notes: judgement.notes, ..Judgement::failure(places) };
            }
            judgement
        }
        None => {
            let message = format!("the program exited with status {} before its `main` returned", outcome.status);
            return Err(Fault::Crash(message + &last_lines(&purity::said(&outcome))).into());
        }
    };
    Ok(Product::Tested(Tested { output: output.into_owned(), ..judgement.into() }))
}

/// What the check of a model may have to say about its profile's mnemonics.
#[derive(Serialize)]
pub struct MnemonicProblems {
    /// For each mnemonic, the error to give if the model does not decode it.
    undecoded: Vec<Problem>,
    warnings: Vec<Problem>,
    denied: Denied,
}

impl MnemonicProblems {
    /// `mnemonics` has the word of each, with its error in `hackbuild.toml`, in the order of [`Mnemonics`].
    pub fn new(profile: Profile, mnemonics: &[(u32, Problem)], denied: Denied) -> Self {
        let Mnemonics { computations, words } = profile.mnemonics();
        let (mut undecoded, mut warnings) = (Vec::new(), Vec::new());
        for ((name, _), (word, error)) in computations.iter().chain(words).zip(mnemonics) {
            undecoded.push(error.clone());
            if let Some(message) = asm::clash_with_standard(name, *word, profile) {
                let mut warning = error.clone().warning();
                warning.diagnostic.message = message;
                warnings.push(warning);
            }
        }
        Self { undecoded, warnings, denied }
    }
}

/// The check of a model, unless the run of [`super::SailUnit::trying`] found a word illegal.
pub(super) fn decoded(problems: &MnemonicProblems, inputs: &Products) -> Result<Product, Stopped> {
    let [checked, tried] = [0, 1].map(|at| inputs.0[at].tested().expect("the plan gives this stage two results"));
    let indices = tried.output.lines().filter_map(|line| line.strip_prefix("undecoded ")?.parse::<usize>().ok());
    let undecoded: Vec<_> = indices.filter_map(|index| problems.undecoded.get(index).cloned()).collect();
    if !undecoded.is_empty() {
        return Err(Judgement::error(undecoded).into());
    }
    problems.denied.check(&problems.warnings)?;
    let mut tested = if tried.judgement.verdict.is_bad() { tried } else { checked }.clone();
    tested.judgement.problems.extend(problems.warnings.clone());
    Ok(Product::Tested(tested))
}
