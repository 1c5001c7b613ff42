//! A program that has assertions of its own. It either runs on the runner, or takes the full build
//! through Sail and C to an executable of its own.

mod driver;
pub mod failure;
mod judge;

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::limits::VM_STEPS;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::STACK;
use hackbuild_formats::{cases, image, runner_input};
use hackbuild_project::verdict::Engine;
use hackbuild_project::{LoadedProgram, Source};
use serde::Serialize;

pub use self::driver::Driver;
use self::driver::DriverUnit;
pub(crate) use self::driver::GenerateDriver;
use self::judge::judge_run;
use crate::assemble::{self, Assembled};
use crate::cc::{CompileDriver, DriverLinkInputs, Executable};
use crate::destination::Destination;
use crate::environment::{
    Context, Environment, Handle, Needs, RUNNER_STAGE, Resolved, RunActions, StageInfo,
    UNCACHED_STAGE,
};
use crate::kinds::TestContext;
use crate::options::Goal;
use crate::purity;
use crate::result::{Stopped, TestResult, Tested};
use crate::runner::{self, RunnerInputs};
use crate::sail::CSources;
use crate::sail::unit::SailUnit;
use crate::shared::BranchCoverage;

pub fn plan(test: &TestContext, source: &Source) -> Handle<Tested> {
    let owner = &test.owner;
    match test.goal {
        Goal::Image { plain } => {
            let program = assemble::plan::own_file(test, source, test.options.comments);
            Handle::new(
                owner,
                WriteImage {
                    plain: *plain,
                    to: Destination::of(test.spec),
                },
                program,
            )
        }
        Goal::Verdict(Engine::Runner) => {
            // The runner publishes nothing, so it has no use for comments.
            let program = assemble::plan::own_file(test, source, Comments::None);
            let inputs = RunProgramInputs {
                program,
                runner: test.shared.runner_inputs(test.spec.profile),
            };
            Handle::new(
                owner,
                RunProgram {
                    sets: test.options.sets.clone(),
                },
                inputs,
            )
        }
        _ => plan_full_build(test, source),
    }
}

/// Plans the run of a VM program as the user's translator makes it. The stack is set up first, for a
/// program that has no bootstrap.
pub fn plan_translated(test: &TestContext, program: &LoadedProgram) -> Handle<Tested> {
    let max_steps = test.options.max_steps.unwrap_or(VM_STEPS);
    let inputs = RunProgramInputs {
        program: assemble::plan::loaded_program(test, program, Some(max_steps)),
        runner: test.shared.runner_inputs(test.spec.profile),
    };
    let mut sets = vec![format!("SP={STACK}")];
    sets.extend_from_slice(&test.options.sets);
    Handle::new(&test.owner, RunProgram { sets }, inputs)
}

fn plan_full_build(test: &TestContext, source: &Source) -> Handle<Tested> {
    let owner = &test.owner;
    let profile = test.spec.profile;
    let program = assemble::plan::own_file(test, source, test.options.comments);
    let driver = Handle::new(owner, GenerateDriver, program.clone());
    let unit = Handle::new(owner, DriverUnit, driver.clone());
    let c = test
        .shared
        .compile_to_c(owner, profile, &unit, BranchCoverage::Off);
    let link = test.shared.link_inputs(profile, None, &c);
    let executable = Handle::new(
        owner,
        CompileDriver,
        DriverLinkInputs {
            program: program.clone(),
            link,
        },
    );
    let inputs = RunDriverInputs {
        program,
        driver,
        c,
        executable,
        model: test.shared.model(profile).clone(),
    };
    Handle::new(
        owner,
        RunDriver {
            to: Destination::of(test.spec),
        },
        inputs,
    )
}

/// Passes without running anything, with the program's image as the only file to publish.
#[derive(Serialize)]
struct WriteImage {
    /// Whether the manifest is left out.
    plain: bool,
    to: Destination,
}

impl Stage<Environment> for WriteImage {
    type Inputs = Handle<Assembled>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, program: Arc<Assembled>, _: &Context) -> Result<Tested, Stopped> {
        let image = if self.plain {
            Blob::new(image::plain(&program.loaded))
        } else {
            program.image.clone()
        };
        Ok(Tested {
            closure: Some(self.to.one_file(".hack", image)),
            ..TestResult::passed(program.warnings.clone()).into()
        })
    }
}

/// Runs the executable of a program's driver. If the program passes, every file of the full build
/// is to be published.
#[derive(Serialize)]
struct RunDriver {
    to: Destination,
}

dependencies! {
    pub struct RunDriverInputs in Environment {
        program: Handle<Assembled>,
        driver: Handle<Driver>,
        c: Handle<CSources>,
        executable: Handle<Executable>,
        model: Handle<SailUnit>,
    }
}

impl Stage<Environment> for RunDriver {
    type Inputs = RunDriverInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("run"),
            cost: 1,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<RunDriverInputs>, context: &Context) -> Result<Tested, Stopped> {
        let outcome = context.perform(inputs.executable.action(purity::of_program, context)?)?;
        let mut tested = judge_run(&outcome, &inputs.program, Some(&inputs.model), Vec::new())?;
        if let TestResult::Passed(_) = tested.result {
            tested.closure = Some(self.to.full_build(
                &inputs.driver,
                &inputs.c,
                &inputs.executable,
                &inputs.model,
            )?);
        }
        Ok(tested)
    }
}

/// Runs a program on the runner.
#[derive(Serialize)]
struct RunProgram {
    /// The arguments of `--set`.
    sets: Vec<String>,
}

dependencies! {
    pub struct RunProgramInputs in Environment {
        program: Handle<Assembled>,
        runner: RunnerInputs,
    }
}

impl Stage<Environment> for RunProgram {
    type Inputs = RunProgramInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(
        &self,
        inputs: Resolved<RunProgramInputs>,
        context: &Context,
    ) -> Result<Tested, Stopped> {
        let program = &inputs.program;
        let mut values = Vec::new();
        for cell in cases::cells(&program.inputs_of(&self.sets)?) {
            values.push((cell.variable, *cell.values.start()));
        }
        let max_steps = program.loaded.manifest.max_steps;
        let input = runner_input::program(&program.loaded, &values, max_steps, None);
        let outcome = runner::run(&inputs.runner.executable, input, context)?;
        judge_run(&outcome, program, inputs.runner.model.as_deref(), values)
    }
}
