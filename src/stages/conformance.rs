//! The run of a conformance test: a Sail file with its own `main()`.

use super::{Context, Product, Products, Stopped, Tested, cc, purity, sail_messages};
use crate::exec::{Action, Program, STDOUT};
use crate::graph::Fault;
use crate::text::last_lines;
use crate::verdict::{Judgement, Verdict};

pub(super) fn run(inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let program = Program::Built(inputs.file(cc::EXECUTABLE)?.clone());
    let outcome = context.perform(Action::new(context.stage(), program, purity::of_conformance_test))?;
    let output = outcome.output(STDOUT)?.text();
    let judgement = match purity::conformance_ending(&outcome) {
        Some(Ok(())) => Judgement::new(Verdict::Pass, ""),
        Some(Err(failure)) => {
            let mut judgement = Judgement::new(Verdict::Fail, &(failure.clone() + &last_lines(&output)));
            // An `assert` with no message, and an uncaught exception, give their place.
            if let Some(mut problem) = sail_messages::located(&failure, &inputs.units()) {
                problem.diagnostic.message = failure.split(':').next().unwrap_or_default().into();
                judgement = Judgement { notes: judgement.notes, ..Judgement::failure(vec![problem]) };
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
