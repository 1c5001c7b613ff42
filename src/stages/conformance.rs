//! The run of a conformance test: a Sail file with its own `main()`.

use super::{Context, Product, Products, Stopped, Tested, cc, purity, sail_messages};
use crate::exec::{Action, Program, STDOUT};
use crate::graph::{Fault, Outcome};
use crate::text::last_lines;
use crate::verdict::{Judgement, Problem, Verdict};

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

/// The check of a model, unless the run of [`super::SailUnit::trying`] found a word illegal. Each has one of `problems`.
pub(super) fn decoded(problems: &[Problem], inputs: &Products) -> Result<Product, Stopped> {
    let [checked, tried] = [0, 1].map(|at| inputs.0[at].tested().expect("the plan gives this stage two results"));
    let indices = tried.output.lines().filter_map(|line| line.strip_prefix("undecoded ")?.parse::<usize>().ok());
    let undecoded: Vec<_> = indices.filter_map(|index| problems.get(index).cloned()).collect();
    if !undecoded.is_empty() {
        return Err(Judgement::error(undecoded).into());
    }
    Ok(Product::Tested(if tried.judgement.verdict.is_bad() { tried } else { checked }.clone()))
}
