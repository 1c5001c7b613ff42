//! A program with assertions of its own. It runs on the runner, or takes the full build through Sail and C.

mod driver;

pub use self::driver::Driver;
use self::driver::DriverUnit;
pub(crate) use self::driver::GenerateDriver;
use crate::assemble::Assembled;
use crate::cc::CompileDriver;
use crate::cc::DriverLinkInputs;
use crate::cc::Executable;
use crate::destination::Destination;
use crate::environment::Context;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::RunActions;
use crate::environment::StageInfo;
use crate::exec::STDOUT;
use crate::kinds::TestContext;
use crate::options::Goal;
use crate::purity;
use crate::replay::{Question, Rerun, Subject};
use crate::result::Stopped;
use crate::result::Tested;
use crate::runner::RunnerInputs;
use crate::runner::judge;
use crate::runner::judge::StepLimit;
use crate::runner::model_failure;
use crate::sail::CSources;
use crate::sail::unit::SailUnit;
use crate::{assemble, runner};
use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Outcome;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::cases::{self, Input};
use hackbuild_formats::manifest::{Assertion, Comments, Op};
use hackbuild_formats::record::Check;
use hackbuild_formats::runner_input::Watch;
use hackbuild_formats::script::Variable;
use hackbuild_formats::{image, runner_input};
use hackbuild_project::Source;
use hackbuild_project::verdict::Engine;
use hackbuild_project::verdict::{Judgement, Verdict};
use serde::Serialize;
use std::sync::Arc;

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

fn plan_full_build(test: &TestContext, source: &Source) -> Handle<Tested> {
    let owner = &test.owner;
    let profile = test.spec.profile;
    let program = assemble::plan::own_file(test, source, test.options.comments);
    let driver = Handle::new(owner, GenerateDriver, program.clone());
    let unit = Handle::new(owner, DriverUnit, driver.clone());
    let c = test.shared.compile_to_c(owner, profile, &unit, false);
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

/// Gives a program's image as the only file to publish, and runs nothing.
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
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, program: Arc<Assembled>, _: &Context) -> Result<Tested, Stopped> {
        let image = if self.plain {
            Blob::new(image::plain(&program.loaded))
        } else {
            program.image.clone()
        };
        let judgement = Judgement {
            problems: program.warnings.clone(),
            ..Judgement::new(Verdict::Pass, "")
        };
        Ok(Tested {
            closure: Some(self.to.one_file(".hack", image)),
            ..judgement.into()
        })
    }
}

/// Runs the executable of a program's driver. If the program passes, the whole full build is to be published.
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

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<RunDriverInputs>, context: &Context) -> Result<Tested, Stopped> {
        let outcome = context.perform(inputs.executable.action(purity::of_program, context)?)?;
        let mut tested = judged(&outcome, &inputs.program, Some(&inputs.model), &[])?;
        if tested.result.verdict() == Verdict::Pass {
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
        StageInfo {
            name: Some("runner"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(
        &self,
        inputs: Resolved<RunProgramInputs>,
        context: &Context,
    ) -> Result<Tested, Stopped> {
        let program = &inputs.program;
        let sets = program.inputs_of(&self.sets)?;
        let input = runner_input::program(
            &program.loaded,
            &values(&sets),
            program.loaded.manifest.max_steps,
            None,
        );
        let outcome = runner::run(&inputs.runner.executable, input, context)?;
        judged(&outcome, program, inputs.runner.model.as_deref(), &sets)
    }
}

fn values(sets: &[Input]) -> Vec<(Variable, i64)> {
    cases::cells(sets)
        .iter()
        .map(|cell| (cell.variable, *cell.values.start()))
        .collect()
}

/// `sets` were made before the run.
fn judged(
    outcome: &Outcome,
    program: &Arc<Assembled>,
    model: Option<&SailUnit>,
    sets: &[Input],
) -> Result<Tested, Stopped> {
    model_failure::check(outcome, Some(program), model)?;
    let (record, manifest) = (purity::record(outcome)?, &program.loaded.manifest);
    let mut judgement = judge::program(&record, program, &|| {
        StepLimit::of(program).advice_for_program(program)
    })?;
    judgement
        .problems
        .extend(program.warnings_given(values(sets).into_iter().map(|(variable, _)| variable)));
    let watch = |(assertion, check): (&Assertion, &Check)| {
        let expected = (assertion.op == Op::Eq)
            .then(|| manifest.profile.signed(assertion.value as u32).into());
        Some(Watch {
            address: judge::checked_cell(assertion, check)?,
            expected,
        })
    };
    let failed = manifest
        .assertions
        .iter()
        .zip(&record.checks)
        .filter(|(_, check)| !check.holds);
    let cells: Vec<_> = failed.filter_map(watch).collect();
    let question = (!cells.is_empty()).then_some(Question {
        cells,
        ..Question::default()
    });
    let rerun = Rerun {
        program: program.clone(),
        subject: Subject::Program(values(sets)),
        steps: record.state.steps,
        question,
    };
    Ok(Tested {
        output: outcome.output(STDOUT)?.text().into_owned(),
        rerun: Some(rerun.into()),
        ..judgement.into()
    })
}
