//! A course script: its run on the runner, and the comparison of what it emits.

mod judge;

use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::StageInfo;
use crate::kinds::TestContext;
use crate::options::Goal;
use crate::sail::unit::SailUnit;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::CheckProgress;
use hackbuild_engine::graph::Fault;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::limits::WHILE_STEPS;
use hackbuild_project::verdict::Engine;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::assemble::{Assembled, Denied};
use crate::destination::Destination;
use crate::encoding::{decode, encode};
use crate::environment::Context;
use crate::exec::{STDERR, TRACE};
use crate::kinds::script::judge::Judged;
use crate::purity;
use crate::replay::{Rerun, Subject};
use crate::result::Stopped;
use crate::result::Tested;
use crate::{assemble, runner};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::Look;
use hackbuild_formats::script::Command;
use hackbuild_formats::{asm, runner_input};
use hackbuild_project::verdict::Problem;
use hackbuild_project::{Runnable, ScriptFiles, Source};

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

/// What the runner gave for a script.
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
            script.input(&inputs.programs, None),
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
            .compared()
            .map(|source| SourceName::same(&source.path))
            .collect()
    }

    fn run(&self, inputs: Resolved<CompareInputs>, context: &Context) -> Result<Tested, Stopped> {
        let script = &self.script;
        let programs = inputs.programs;
        let ran = &inputs.run.0;
        let only_program = if let [only] = &programs[..] {
            Some(&**only)
        } else {
            None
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
        let Judged {
            mut judgement,
            steps,
            loaded,
            question,
        } = decode(compared.output("judgement")?)?;
        judgement.problems.extend(script.warnings(&programs));
        judgement.words = Some(
            programs
                .iter()
                .map(|program| program.loaded.words.len())
                .sum(),
        );
        self.denied.check(&judgement.problems)?;
        if judgement.verdict.is_bad() {
            judgement.notes.extend(
                programs
                    .iter()
                    .flat_map(|program| program.provenance.clone()),
            );
        }
        let output = compared.output("output")?;
        let closure = self
            .to
            .as_ref()
            .map(|to| to.one_file(".out", output.clone()));
        let rerun = loaded.map(|name| {
            let program = programs[script.position(name.as_deref())].clone();
            Rerun {
                subject: Subject::Script(script.clone(), programs),
                steps,
                program,
                question,
            }
            .into()
        });
        Ok(Tested {
            closure,
            rerun,
            ..judgement.into()
        })
    }
}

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
    let script = arguments.script;
    let run = judge::Run {
        source: &script.source,
        runnable: &script.runnable,
        program: &|name| &arguments.programs[script.position(name)],
        record: arguments.record,
        while_steps: script.while_steps,
        may_go_on: check_progress,
    };
    let (judged, output) = run.judge(&runner_input::cells(arguments.trace.bytes()))?;
    Ok(Outcome::new(
        0,
        [
            ("judgement", encode(&judged)),
            ("output", Blob::new(output)),
        ],
    ))
}

impl Script {
    /// The files that the comparison reads for itself.
    pub(crate) fn compared(&self) -> impl Iterator<Item = &Source> {
        let images = self
            .runnable
            .programs
            .values()
            .flat_map(|program| &program.superseded);
        [&self.source]
            .into_iter()
            .chain(self.runnable.comparisons.values())
            .chain(images)
    }

    /// Where among the inputs the program is that `load` names.
    fn position(&self, name: Option<&str>) -> usize {
        self.runnable
            .programs
            .keys()
            .position(|known| known.as_deref() == name)
            .expect("each load was resolved")
    }

    pub(crate) fn input(&self, programs: &[Arc<Assembled>], look: Option<&Look>) -> Vec<u8> {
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

    fn warnings(&self, programs: &[Arc<Assembled>]) -> Vec<Problem> {
        let script = &self.source;
        let mut warnings = Problem::all_in(&script.path, self.runnable.script.warnings.clone());
        warnings.extend(script.encoding_warning());
        warnings.extend(
            self.runnable
                .comparisons
                .values()
                .filter_map(Source::encoding_warning),
        );
        warnings.extend(self.letter_case_warnings());
        for (load, program) in self.runnable.programs.values().zip(programs) {
            warnings.extend(program.warnings_given(self.runnable.script.set_variables()));
            warnings.extend(program.refusal.clone());
            if let Some(empty) = &load.empty_source {
                let problem =
                    script.problem(load.line, format!("{} has no instructions", empty.path));
                warnings.push(
                    problem
                        .warning()
                        .hint(format!("{} is what was tested", program.source.path)),
                );
            }
            if let Some(image) = load
                .superseded
                .as_ref()
                .filter(|image| !has_same_words(image, program))
            {
                let message = format!(
                    "{} differs from what {} assembles to",
                    image.path, program.source.path
                );
                let problem = script.problem(load.line, message);
                warnings.push(problem.warning().hint("the .asm file is what was tested"));
            }
        }
        warnings
    }

    /// Returns a warning for each file that the script names in another letter case than the file has.
    fn letter_case_warnings(&self) -> Vec<Problem> {
        let script = &self.source;
        let runnable = &self.runnable;
        let default_program = format!("{}.asm", script.stem());
        let mut seen = HashSet::new();
        let mut warnings = Vec::new();
        for statement in runnable.script.walk() {
            let (named, found) = match &statement.command {
                Command::Load(name) => {
                    let program = &runnable.programs[name];
                    (
                        name.as_ref().unwrap_or(&default_program),
                        program.superseded.as_ref().or(program.file()),
                    )
                }
                Command::CompareTo(name) => (name, runnable.comparisons.get(name)),
                _ => continue,
            };
            let Some(found) = found else { continue };
            if let Some(wanted) = name_in_case_of(named, &found.path)
                && seen.insert(named)
            {
                let message = format!(
                    "{} differs in letter case from `{named}`, which the script names",
                    found.path
                );
                let hint = format!(
                    "rename it to `{wanted}`; on Linux the course's desktop tools do not find it"
                );
                warnings.push(
                    script
                        .problem(statement.place.line, message)
                        .warning()
                        .hint(hint),
                );
            }
        }
        warnings
    }
}

/// Returns the name that the file at `path` needs if a script is to find it as `named`, where that name differs from the
/// present one in letter case alone. A source `X.asm` stands for the `X.hack` that the course's assembler makes of it.
fn name_in_case_of(named: &str, path: &str) -> Option<String> {
    let named = Path::new(named.rsplit(['/', '\\']).next()?);
    let present = Path::new(path.rsplit('/').next()?);
    let wanted = if named
        .extension()?
        .eq_ignore_ascii_case(present.extension()?)
    {
        named.to_owned()
    } else {
        named.with_extension(present.extension()?)
    };
    let (wanted, present) = (wanted.to_str()?, present.to_str()?);
    (wanted != present && wanted.to_lowercase() == present.to_lowercase())
        .then(|| wanted.to_owned())
}

fn has_same_words(file: &Source, assembled: &Assembled) -> bool {
    asm::load_any(&file.blob.text(), assembled.loaded.manifest.profile)
        .is_ok_and(|loaded| loaded.words == assembled.loaded.words)
}
