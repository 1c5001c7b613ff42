//! Conformance tests. A conformance test is a Sail file with its own `main` function, which is
//! compiled together with the model and checks the model with `assert`.

use hackbuild_engine::dependencies;
use hackbuild_engine::exec::STDOUT;
use hackbuild_engine::graph::{Fault, Outcome, Owner, Stage};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Problem, SailFiles};
use serde::{Deserialize, Serialize};

use crate::cc::{CompileConformanceTest, Executable};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo};
use crate::kinds::TestContext;
use crate::purity;
use crate::result::{Failure, Stopped, TestResult, Tested, ToolOutput};
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;
use crate::shared::{BranchCoverage, SharedNodes};

/// A conformance test that was stopped by a failed assertion, an exception or an incomplete match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConformanceFailure {
    /// The line that Sail's runtime printed about the failure.
    pub runtime_message: String,
    /// The places in the user's files that can have caused that line. There may be none.
    pub places: Vec<Problem>,
    /// What the test had printed before it failed.
    pub output: ToolOutput,
}

pub fn plan(test: &TestContext, files: &SailFiles) -> Handle<Tested> {
    let main = plan_sources(test, files);
    plan_main(&test.owner, test.shared, test.spec.profile, &main)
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
    let c = shared.compile_to_c(owner, profile, main, BranchCoverage::Off);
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

    fn run(&self, inputs: Resolved<RunMainInputs>, context: &Context) -> Result<Tested, Stopped> {
        let outcome = run(&inputs.executable, context)?;
        let output = outcome.output(STDOUT)?.text();
        let result = match purity::conformance_ending(&outcome) {
            Some(Ok(())) => TestResult::passed(Vec::new()),
            Some(Err(runtime_message)) => {
                let units = [&*inputs.model, &*inputs.main];
                let failure = ConformanceFailure {
                    places: sail_messages::places_of_failure(&runtime_message, &units),
                    runtime_message,
                    output: ToolOutput::tail_of(&output),
                };
                Failure::Conformance(failure).into()
            }
            None => {
                let message = format!(
                    "the program exited with status {} before its `main` returned",
                    outcome.status
                );
                return Err(Fault::Crash(message + &last_lines(&purity::stderr(&outcome))).into());
            }
        };
        Ok(Tested {
            output: output.into_owned(),
            ..result.into()
        })
    }
}
