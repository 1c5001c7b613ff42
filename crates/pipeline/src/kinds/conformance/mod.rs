//! The run of a conformance test: a Sail file with its own `main()`.

use crate::cc::CompileConformanceTest;
use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::RunActions;
use crate::environment::StageInfo;
use crate::kinds::TestContext;
use crate::sail::unit::SailUnit;
use crate::shared::SharedNodes;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Owner;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_project::SailFiles;
use serde::Serialize;

use crate::environment::Context;
use crate::exec::STDOUT;
use crate::purity;
use crate::result::Stopped;
use crate::result::Tested;
use crate::sail::messages as sail_messages;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::profile::Profile;
use hackbuild_project::verdict::{Judgement, Verdict};

pub fn plan(test: &TestContext, files: &SailFiles) -> Handle<Tested> {
    plan_main(
        &test.owner,
        test.shared,
        test.spec.profile,
        &plan_sources(test, files),
    )
}

/// Plans the node that holds the test's Sail files.
pub fn plan_sources(test: &TestContext, files: &SailFiles) -> Handle<SailUnit> {
    SailUnit::conformance(test.spec.profile, files).plan(&test.owner)
}

/// Plans the compilation of `main` with the model, and its run.
pub fn plan_main(
    owner: &Owner,
    shared: &SharedNodes,
    profile: Profile,
    main: &Handle<SailUnit>,
) -> Handle<Tested> {
    let c = shared.compile_to_c(owner, profile, main, false);
    let executable = Handle::new(
        owner,
        CompileConformanceTest,
        shared.link_inputs(profile, Some(main), &c),
    );
    let inputs = RunMainInputs {
        main: main.clone(),
        executable,
        model: shared.model(profile).clone(),
    };
    Handle::new(owner, RunMain, inputs)
}

/// Runs the executable of a conformance test.
pub fn run(executable: &Executable, context: &Context) -> Result<Outcome, Fault> {
    context.perform(executable.action(purity::of_conformance_test, context)?)
}

/// Runs a conformance test, which passes if its `main` function returns.
#[derive(Serialize)]
struct RunMain;

dependencies! {
    pub struct RunMainInputs in Environment {
        main: Handle<SailUnit>,
        executable: Handle<Executable>,
        model: Handle<SailUnit>,
    }
}

impl Stage<Environment> for RunMain {
    type Inputs = RunMainInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("run"),
            cost: 1,
            needs: Needs::TOOLS,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<RunMainInputs>, context: &Context) -> Result<Tested, Stopped> {
        let outcome = run(&inputs.executable, context)?;
        let output = outcome.output(STDOUT)?.text();
        let judgement = match purity::conformance_ending(&outcome) {
            Some(Ok(())) => Judgement::new(Verdict::Pass, ""),
            Some(Err(failure)) => {
                let mut judgement =
                    Judgement::new(Verdict::Fail, &(failure.clone() + &last_lines(&output)));
                let places =
                    sail_messages::places_of_failure(&failure, &[&inputs.model, &inputs.main]);
                if !places.is_empty() {
                    judgement = Judgement {
                        notes: judgement.notes,
                        ..Judgement::failure(places)
                    };
                }
                judgement
            }
            None => {
                let message = format!(
                    "the program exited with status {} before its `main` returned",
                    outcome.status
                );
                return Err(Fault::Crash(message + &last_lines(&purity::said(&outcome))).into());
            }
        };
        Ok(Tested {
            output: output.into_owned(),
            ..judgement.into()
        })
    }
}
