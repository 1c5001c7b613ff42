//! A conformance test: a Sail file with its own `main()`. And type-checking, of such a file or of the model alone.

use super::cc::{self, FINISHED, Speed};
use super::sail::{self, TESTS, Unit};
use super::{Stopped, Tested, Walk, Workshop, sail_messages};
use crate::exec::{Program, STDERR, STDOUT};
use crate::graph::{Fault, Outcome};
use crate::hack::profile::Profile;
use crate::project::{Inputs, SailFiles, Test};
use crate::text::last_lines;
use crate::verdict::{Judgement, Verdict};

/// What Sail's runtime says before it exits with status 1.
const FAILURES: [&str; 3] = ["Assertion failed", "Exiting due to uncaught exception", "Pattern match failure"];

pub(super) fn test(walk: &Walk, shop: &Workshop, test: &Test, files: &SailFiles) -> Result<Tested, Stopped> {
    let unit = unit(test, files);
    let c = sail::compile(walk, shop, &unit)?;
    let executable = cc::compile(walk, shop, &unit, &c, &Speed::Conformance)?;
    let outcome =
        shop.perform(walk, &shop.action("run", Program::Built(executable), |outcome| ending(outcome).is_some()))?;

    let (output, said) = (outcome.output(STDOUT)?.text(), outcome.output(STDERR)?.text());
    let judgement = match ending(&outcome) {
        Some(Ok(())) => Judgement::new(Verdict::Pass, ""),
        Some(Err(failure)) => {
            let mut judgement = Judgement::new(Verdict::Fail, &(failure.clone() + &last_lines(&output)));
            // An `assert` with no message, and an uncaught exception, give their place.
            let staged = sail::check_action(shop, test.profile, Some(&unit))?;
            if let Some(mut problem) = sail_messages::located(&failure, shop.model, &staged) {
                problem.diagnostic.message = failure.split(':').next().unwrap_or_default().into();
                judgement = Judgement { notes: judgement.notes, ..Judgement::failure(vec![problem]) };
            }
            judgement
        }
        None => {
            let message = format!("the program exited with status {} before its `main` returned", outcome.status);
            return Err(Fault::Crash(message + &last_lines(&said)).into());
        }
    };
    Ok(Tested { output: output.into_owned(), ..judgement.into() })
}

/// Type-checks the model of `profile`, together with `test` if there is one.
pub fn type_check(walk: &Walk, shop: &Workshop, profile: Profile, test: Option<&Test>) -> Result<Judgement, Stopped> {
    shop.model_files(profile)?;
    let unit = match test.map(|test| (test, test.target.inputs())) {
        Some((test, Ok(Inputs::Conformance(files)))) => Some(unit(test, files)),
        Some((_, Err(why))) => return Err(walk.unkeyed(Verdict::Error, why)),
        _ => None,
    };
    let action = sail::check_action(shop, profile, unit.as_ref())?;
    let outcome = shop.perform_with(walk, &action, &|| shop.execute(&sail::with_memo(&action, shop.base_memo()?)))?;
    Ok(Judgement {
        problems: sail_messages::check(&outcome, shop.model, &action)?,
        ..Judgement::new(Verdict::Pass, "")
    })
}

fn unit<'a>(test: &'a Test, files: &'a SailFiles) -> Unit<'a> {
    Unit { profile: test.profile, files, main: &test.target.shown, folder: TESTS, shared: false }
}

/// Success, or the line that tells of a failure. `None` if the process gave neither.
fn ending(outcome: &Outcome) -> Option<Result<(), String>> {
    let said = outcome.outputs.get(STDERR)?.text();
    let failure =
        said.lines().rev().find_map(|line| FAILURES.iter().find_map(|words| Some(&line[line.find(words)?..])));
    match outcome.status {
        0 => said.lines().any(|line| line == FINISHED).then_some(Ok(())),
        1 => failure.map(|failure| Err(failure.to_owned())),
        _ => None,
    }
}
