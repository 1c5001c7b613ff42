//! A course script (`.tst`). One stage runs the script on the runner, and a second compares the
//! lines that it emitted with its comparison files.

pub mod failure;
mod findings;
mod judge;
mod machine;
pub mod vm;
pub mod warnings;

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{STDERR, TRACE};
use hackbuild_engine::graph::{CheckProgress, Fault, Outcome, SourceName, Stage};
use hackbuild_formats::limits::WHILE_STEPS;
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Instrumentation};
use hackbuild_project::verdict::Engine;
use hackbuild_project::{LoadError, LoadedProgram, Problem, Runnable, ScriptFiles, Source};
use serde::Serialize;

use self::judge::{JudgedScript, PointOfInterest, ScriptJudge};
use self::machine::ScriptProgram;
use crate::assemble::{self, Assembled, Denied};
use crate::cc::Executable;
use crate::destination::Destination;
use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, Resolved, StageInfo};
use crate::kinds::{COMPARE_STAGE, TestContext};
use crate::options::Goal;
use crate::replay::{Rerun, RunKind};
use crate::result::{Stopped, Tested};
use crate::sail::unit::SailUnit;
use crate::{purity, runner};

/// The names of the two cached outputs of [`compare`].
const JUDGED: &str = "judged";
const EMITTED_TEXT: &str = "output";

/// Plans a script for the CPU emulator.
pub fn plan(test: &TestContext, files: &ScriptFiles) -> Handle<Tested> {
    let script = match Script::of(test, files) {
        Ok(script) => script,
        Err(error) => return test.refuse(error),
    };
    let profile = test.spec.profile;
    let programs = script.runnable.programs.values();
    let programs: Vec<_> = programs
        .map(|program| assemble::plan::loaded_program(test, program, None))
        .collect();
    let inputs = RunScriptInputs {
        programs: programs.clone(),
        runner: test.shared.runner(profile).clone(),
    };
    let run = Handle::new(&test.owner, RunScript(script.clone()), inputs);
    let inputs = CompareInputs {
        programs,
        run,
        model: test.shared.fallible_model(profile),
    };
    Handle::new(&test.owner, CompareOutput::new(test, script), inputs)
}

/// Returns where a script's output is published. Only the full build publishes it.
pub(super) fn output_destination(test: &TestContext) -> Option<Destination> {
    if *test.goal == Goal::Verdict(Engine::Driver) {
        Some(Destination::of(test.spec))
    } else {
        None
    }
}

/// A script that can run, with the files that it names. `L` is the type of a loaded program.
#[derive(Serialize)]
pub struct Script<L = LoadedProgram> {
    pub source: Source,
    pub runnable: Runnable<L>,
    /// How many steps the script's `while` loops may take together.
    #[serde(rename = "steps in while loops")]
    while_steps: u64,
}

/// The outputs of the runner's process for a script: its trace and its result record.
pub struct ScriptRun(Outcome);

/// Runs a script on the runner.
#[derive(Serialize)]
struct RunScript(Arc<Script>);

dependencies! {
    pub struct RunScriptInputs in Environment {
        /// The programs that the script loads, in the order of [`Runnable::programs`].
        programs: Vec<Handle<Assembled>>,
        runner: Handle<Executable>,
    }
}

impl Stage<Environment> for RunScript {
    type Inputs = RunScriptInputs;
    type Output = ScriptRun;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.0.source.path)]
    }

    fn run(
        &self,
        inputs: Resolved<RunScriptInputs>,
        context: &Context,
    ) -> Result<ScriptRun, Stopped> {
        let script = &self.0;
        for (load, program) in script.runnable.programs.values().zip(&inputs.programs) {
            program.check_begun(&script.source, load.line)?;
        }
        Ok(ScriptRun(runner::run(
            &inputs.runner,
            script.runner_input(&inputs.programs, None),
            context,
        )?))
    }
}

/// Compares what a script emitted with the script's comparison files.
#[derive(Serialize)]
struct CompareOutput<L> {
    script: Arc<Script<L>>,
    denied: Denied,
    /// Where the output is published, if it is published.
    to: Option<Destination>,
}

dependencies! {
    pub struct CompareInputs in Environment {
        programs: Vec<Handle<Assembled>>,
        run: Handle<ScriptRun>,
        model: Option<Handle<SailUnit>>,
    }
}

impl Stage<Environment> for CompareOutput<LoadedProgram> {
    type Inputs = CompareInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        COMPARE_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        // An image that was passed over in favour of its source is compared with that source.
        let programs = self.script.runnable.programs.values();
        let images = programs.filter_map(|program| program.superseded.as_ref());
        let images = images.map(|image| SourceName::same(&image.path));
        self.script.compared_files().chain(images).collect()
    }

    fn run(&self, inputs: Resolved<CompareInputs>, context: &Context) -> Result<Tested, Stopped> {
        let script = &self.script;
        let programs = inputs.programs;
        let ran = &inputs.run.0;
        // If the model stops, its record does not say which of several programs was running.
        let only_program = match &programs[..] {
            [only] => Some(&**only),
            _ => None,
        };
        runner::model_failure::check(ran, only_program, inputs.model.as_deref())?;

        let warnings = warnings::about_files(script, &programs);
        let (mut tested, point) = self.compare(&programs, &inputs.run, warnings, context)?;
        let is_bad = tested.result.verdict().is_bad();
        let facts = tested.result.facts_mut();
        let sizes = programs.iter().map(|program| program.loaded.words.len());
        facts.words = Some(sizes.sum());
        if is_bad {
            for program in &programs {
                facts.provenance.extend(&program.provenance);
            }
        }
        if let Some(index) = point.program {
            let rerun = Rerun {
                program: programs[index].clone(),
                kind: RunKind::Script(script.clone(), programs),
                steps: point.steps,
                cause_request: point.cause_request,
            };
            tested.rerun = Some(rerun.into());
        }
        Ok(tested)
    }
}

impl<L: Serialize> CompareOutput<L> {
    fn new(test: &TestContext, script: Arc<Script<L>>) -> Self {
        Self {
            script,
            denied: test.options.denied(),
            to: output_destination(test),
        }
    }

    /// Judges the run. The `warnings` depend on things that are not in the key of the comparison, so
    /// they are added after the comparison has been cached.
    fn compare<P: ScriptProgram>(
        &self,
        programs: &[Arc<P>],
        run: &ScriptRun,
        warnings: Vec<Problem>,
        context: &Context,
    ) -> Result<(Tested, PointOfInterest), Stopped> {
        let arguments = CompareArguments {
            script: &self.script,
            programs,
            trace: run.0.output(TRACE)?,
            printed_record: run.0.output(STDERR)?,
            record: &purity::record(&run.0)?,
        };
        let compared = context.compute(&arguments, compare)?;
        let JudgedScript { mut result, point } = decode(compared.output(JUDGED)?)?;
        result.add_warnings(warnings);
        self.denied.check(&result.facts().warnings)?;
        let mut tested = Tested::from(result);
        if let Some(to) = &self.to {
            tested.closure = Some(to.one_file(".out", compared.output(EMITTED_TEXT)?.clone()));
        }
        Ok((tested, point))
    }
}

/// Everything that [`compare`] may read. The cached comparison is keyed by these fields.
#[derive(Serialize)]
struct CompareArguments<'a, L, P> {
    #[serde(flatten)]
    script: &'a Script<L>,
    programs: &'a [Arc<P>],
    #[serde(rename = "<trace>")]
    trace: &'a Blob,
    #[serde(rename = "<record>")]
    printed_record: &'a Blob,
    /// This was read from `printed_record`.
    #[serde(skip)]
    record: &'a Record,
}

fn compare<L, P: ScriptProgram>(
    arguments: &CompareArguments<L, P>,
    check_progress: CheckProgress,
) -> Result<Outcome, Fault> {
    let judge = ScriptJudge {
        script: arguments.script,
        programs: arguments.programs,
        record: arguments.record,
        check_progress,
    };
    let (judged, text) = judge.judge(&runner_input::cells(arguments.trace.bytes()))?;
    let outputs = [(JUDGED, encode(&judged)), (EMITTED_TEXT, Blob::new(text))];
    Ok(Outcome::new(0, outputs))
}

impl<L> Script<L> {
    pub(crate) fn of<'a>(
        test: &TestContext,
        files: &'a ScriptFiles<L>,
    ) -> Result<Arc<Self>, &'a LoadError>
    where
        L: Clone,
    {
        Ok(Arc::new(Self {
            source: files.source.clone(),
            runnable: files.runnable.as_ref()?.clone(),
            while_steps: test.options.max_steps.unwrap_or(WHILE_STEPS),
        }))
    }

    /// Returns the script and its comparison files.
    pub(crate) fn compared_files(&self) -> impl Iterator<Item = SourceName> {
        let files = [&self.source]
            .into_iter()
            .chain(self.runnable.comparisons.values());
        files.map(|source| SourceName::same(&source.path))
    }

    /// Returns the index, in [`Runnable::programs`], of the program that `load` names as `name`.
    fn position(&self, name: Option<&str>) -> usize {
        let mut names = self.runnable.programs.keys();
        names
            .position(|known| known.as_deref() == name)
            .expect("loading the script resolved each `load`")
    }

    /// Returns the input that makes the runner execute this script.
    pub(crate) fn runner_input<P: ScriptProgram>(
        &self,
        programs: &[Arc<P>],
        instrumentation: Option<&Instrumentation>,
    ) -> Vec<u8> {
        let images: Vec<_> = programs.iter().map(|program| program.image()).collect();
        runner_input::script(
            &self.runnable.script,
            &images.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &|name| self.position(name),
            self.while_steps,
            instrumentation,
        )
    }
}
