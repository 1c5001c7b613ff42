//! A program's test: through the chain, or on the runner.

use super::assemble::{self, Assembled};
use super::cc::{self, Speed};
use super::{Stopped, Tested, Walk, Workshop, closure, judge, rust_stage, sail};
use crate::digest::Blob;
use crate::exec::{Program, STDOUT};
use crate::graph::Outcome;
use crate::hack::manifest::Comments;
use crate::hack::profile::Profile;
use crate::hack::{driver, runner_input};
use crate::project::{Source, Test};
use crate::verdict::{Engine, Judgement, Verdict};

/// The files through which the runner talks.
const TAPE: &str = "tape";
pub(super) const TRACE: &str = "trace";

pub(super) fn test(
    walk: &Walk,
    shop: &Workshop,
    test: &Test,
    source: &Source,
    engine: Engine,
) -> Result<Tested, Stopped> {
    // The runner publishes nothing, so it has no use for comments.
    let comments = if engine == Engine::Runner { Comments::None } else { shop.options.comments };
    let assembled = assemble::program(walk, test, source, shop.options, comments)?;
    let tested = match engine {
        Engine::Driver => chain(walk, shop, test, &assembled),
        Engine::Runner => on_runner(
            walk,
            shop,
            test.profile,
            runner_input::program(&assembled.loaded, &runner_input::Capture::default()),
        )
        .and_then(|outcome| judged(&outcome, &assembled)),
    };
    let mut tested = match tested {
        Err(Stopped::Judged(judgement)) => (*judgement).into(),
        tested => tested?,
    };
    tested.judgement.problems.extend(assembled.warnings);
    Ok(tested)
}

fn chain(walk: &Walk, shop: &Workshop, test: &Test, assembled: &Assembled) -> Result<Tested, Stopped> {
    let image = &assembled.loaded;
    let drivers = walk.compute(rust_stage("driver").input("the image", assembled.image.digest()), || {
        let generate = |level| Blob::new(driver::generate(image, level));
        Ok(Outcome::new(0, [("published", generate(image.manifest.comments)), ("bare", generate(Comments::None))]))
    })?;
    // Sail gets the driver without its comments, so rewording one starts no tool.
    let files = sail::driver_files(drivers.output("bare")?.clone());
    let unit = sail::driver_unit(test.profile, &files);
    let c = sail::compile(walk, shop, &unit)?;
    let executable = cc::compile(walk, shop, &unit, &c, &Speed::Driver(image))?;
    let outcome = shop.perform(walk, &shop.action("run", Program::Built(executable.clone()), judge::is_whole))?;

    let mut tested = judged(&outcome, assembled)?;
    if tested.judgement.verdict == Verdict::Pass {
        let own = [assembled.image.clone(), drivers.output("published")?.clone(), executable];
        let closure = closure::of_program(test, own, &c, &shop.model_files(test.profile)?.headers);
        let clash =
            |header| format!("the program's name clashes with the model's header `{header}`; rename one of them");
        tested.closure = Some(closure.map_err(|header| Judgement::new(Verdict::Error, &clash(header)))?);
    }
    Ok(tested)
}

pub(super) fn on_runner(walk: &Walk, shop: &Workshop, profile: Profile, tape: Vec<u8>) -> Result<Outcome, Stopped> {
    let mut action = shop.action("runner", Program::Built(walk.shared(shop.runner(profile))?), judge::is_whole);
    action.inputs.insert(TAPE.into(), Blob::new(tape));
    action.outputs.push(TRACE);
    action.awaits_go = true;
    Ok(shop.perform(walk, &action)?)
}

fn judged(outcome: &Outcome, assembled: &Assembled) -> Result<Tested, Stopped> {
    let judgement = judge::program(outcome, assembled)?;
    Ok(Tested { output: outcome.output(STDOUT)?.text().into_owned(), ..judgement.into() })
}
