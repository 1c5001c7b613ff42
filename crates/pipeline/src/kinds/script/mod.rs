//! A course script (`.tst`). One stage runs the script on the runner, and a second compares the
//! lines that it emitted with its comparison files.

pub mod failure;
mod judge;
mod warnings;

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{STDERR, TRACE};
use hackbuild_engine::graph::{CheckProgress, Fault, Outcome, SourceName, Stage};
use hackbuild_formats::limits::WHILE_STEPS;
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Instrumentation};
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Runnable, ScriptFiles, Source};
use serde::Serialize;

use self::judge::{JudgedScript, ScriptJudge};
use crate::assemble::{self, Assembled, Denied};
use crate::cc::Executable;
use crate::destination::Destination;
use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, StageInfo};
use crate::kinds::TestContext;
use crate::options::Goal;
use crate::replay::{Rerun, RunKind};
use crate::result::{Stopped, Tested};
use crate::sail::unit::SailUnit;
use crate::{purity, runner};

/// The names of the two cached outputs of [`compare`].
const JUDGED: &str = "judged";
const EMITTED_TEXT: &str = "output";

pub fn plan(test: &TestContext, files: &ScriptFiles) -> Handle<Tested> {
    let runnable = match &files.runnable {
        Ok(runnable) => runnable,
        Err(error) => return test.refuse(error),
    };
    let profile = test.spec.profile;
    let programs: Vec<_> = runnable
        .programs
        .values()
        .map(|program| assemble::plan::loaded_program(test, program, None))
        .collect();
    let script = Arc::new(Script {
        source: files.source.clone(),
        runnable: runnable.clone(),
        while_steps: test.options.max_steps.unwrap_or(WHILE_STEPS),
    });
    let inputs = RunScriptInputs {
        programs: programs.clone(),
        runner: test.shared.runner(profile).clone(),
    };
    let run = Handle::new(&test.owner, RunScript(script.clone()), inputs);
    let publishes_output = *test.goal == Goal::Verdict(Engine::Driver);
    let to = if publishes_output {
        Some(Destination::of(test.spec))
    } else {
        None
    };
    let inputs = CompareInputs {
        programs,
        run,
        model: test.shared.fallible_model(profile),
    };
    Handle::new(
        &test.owner,
        CompareOutput {
            script,
            denied: test.options.denied(),
            to,
        },
        inputs,
    )
}

/// A script that can run, with the files that it names.
#[derive(Serialize)]
pub struct Script {
    source: Source,
    pub runnable: Runnable,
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
        StageInfo {
            name: Some("runner"),
            cost: 1,
            needs: Needs::NOTHING,
        }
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
struct CompareOutput {
    script: Arc<Script>,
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

impl Stage<Environment> for CompareOutput {
    type Inputs = CompareInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("compare"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        self.script
            .compared_files()
            .into_iter()
            .map(|source| SourceName::same(&source.path))
            .collect()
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
        let record = purity::record(ran)?;
        let arguments = CompareArguments {
            script,
            programs: &programs,
            trace: ran.output(TRACE)?,
            printed_record: ran.output(STDERR)?,
            record: &record,
        };
        let compared = context.compute(&arguments, compare)?;
        let judged: JudgedScript = decode(compared.output(JUDGED)?)?;

        // These facts depend on things that are not in the key of the comparison, so they are added
        // after the comparison has been cached.
        let mut result = judged.result;
        let is_bad = result.verdict().is_bad();
        let facts = result.facts_mut();
        facts
            .warnings
            .extend(warnings::about_files(script, &programs));
        self.denied.check(&facts.warnings)?;
        let sizes = programs.iter().map(|program| program.loaded.words.len());
        facts.words = Some(sizes.sum());
        if is_bad {
            for program in &programs {
                facts.provenance.extend(&program.provenance);
            }
        }

        let mut tested = Tested::from(result);
        if let Some(to) = &self.to {
            tested.closure = Some(to.one_file(".out", compared.output(EMITTED_TEXT)?.clone()));
        }
        if let Some(index) = judged.program {
            tested.rerun = Some(Arc::new(Rerun {
                program: programs[index].clone(),
                kind: RunKind::Script(script.clone(), programs),
                steps: judged.steps,
                cause_request: judged.cause_request,
            }));
        }
        Ok(tested)
    }
}

/// Everything that [`compare`] may read. The cached comparison is keyed by these fields.
#[derive(Serialize)]
struct CompareArguments<'a> {
    #[serde(flatten)]
    script: &'a Script,
    programs: &'a [Arc<Assembled>],
    #[serde(rename = "<trace>")]
    trace: &'a Blob,
    #[serde(rename = "<record>")]
    printed_record: &'a Blob,
    /// This was read from `printed_record`.
    #[serde(skip)]
    record: &'a Record,
}

fn compare(arguments: &CompareArguments, check_progress: CheckProgress) -> Result<Outcome, Fault> {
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

impl Script {
    /// Returns the files that the comparison reads: the script, its comparison files, and each
    /// image that was passed over in favour of its source.
    fn compared_files(&self) -> Vec<&Source> {
        let mut files = vec![&self.source];
        files.extend(self.runnable.comparisons.values());
        for program in self.runnable.programs.values() {
            files.extend(&program.superseded);
        }
        files
    }

    /// Returns the index, in [`Runnable::programs`], of the program that `load` names as `name`.
    fn position(&self, name: Option<&str>) -> usize {
        let mut names = self.runnable.programs.keys();
        names
            .position(|known| known.as_deref() == name)
            .expect("loading the script resolved each `load`")
    }

    /// Returns the input that makes the runner execute this script.
    pub(crate) fn runner_input(
        &self,
        programs: &[Arc<Assembled>],
        look: Option<&Instrumentation>,
    ) -> Vec<u8> {
        let images: Vec<_> = programs
            .iter()
            .map(|program| &program.loaded.words[..])
            .collect();
        runner_input::script(
            &self.runnable.script,
            &images,
            &|name| self.position(name),
            self.while_steps,
            look,
        )
    }
}
