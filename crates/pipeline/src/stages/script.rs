//! A course script: its run on the runner, and the comparison of what it emits.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::assemble::{Assembled, Denied};
use super::context::{decode, encode};
use super::program::on_runner;
use super::rerun::{Rerun, Subject};
use super::script_judge::Judged;
use super::{Context, Destination, Product, Products, Stopped, Tested, purity, script_judge};
use crate::exec::{STDERR, TRACE};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::runner_input::Look;
use hackbuild_formats::script::Command;
use hackbuild_formats::{asm, runner_input};
use hackbuild_project::verdict::Problem;
use hackbuild_project::{Inputs, Runnable, ScriptFiles, Source, Target};

/// Its nodes take the programs that it loads as inputs, in the order of [`Runnable::programs`].
#[derive(Clone, Serialize)]
pub struct Script {
    /// A script that can run.
    #[serde(serialize_with = "all_its_files")]
    pub target: Arc<Target>,
    pub while_steps: u64,
    pub denied: Denied,
}

fn all_its_files<S: Serializer>(target: &Arc<Target>, serializer: S) -> Result<S::Ok, S::Error> {
    // What a frontend makes is covered by the ids of the inputs.
    files(target).sources().serialize(serializer)
}

fn files(target: &Target) -> &ScriptFiles {
    let Ok(Inputs::Script(files)) = target.inputs() else { unreachable!("the plan has seen that it is a script") };
    files
}

impl Script {
    pub(super) fn files(&self) -> &ScriptFiles {
        files(&self.target)
    }

    pub(super) fn runnable(&self) -> &Runnable {
        self.files().runnable.as_ref().expect("the plan has seen that it can run")
    }

    /// The files that the comparison reads for itself.
    pub(super) fn compared(&self) -> impl Iterator<Item = &Source> {
        let images = self.runnable().programs.values().flat_map(|program| &program.superseded);
        [&self.files().source].into_iter().chain(self.runnable().comparisons.values()).chain(images)
    }

    /// Where among the inputs the program is that `load` names.
    fn position(&self, name: Option<&str>) -> usize {
        self.runnable().programs.keys().position(|known| known.as_deref() == name).expect("each load was resolved")
    }

    pub(super) fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        for (load, program) in self.runnable().programs.values().zip(inputs.programs()) {
            program.check_begun(&self.files().source, load.line)?;
        }
        let programs: Vec<_> = inputs.programs().cloned().collect();
        Ok(Product::Files(on_runner(self.input(&programs, None), inputs, context)?))
    }

    pub(super) fn input(&self, programs: &[Arc<Assembled>], look: Option<&Look>) -> Vec<u8> {
        let images: Vec<_> = programs.iter().map(|program| &program.loaded.words[..]).collect();
        runner_input::script(&self.runnable().script, &images, &|name| self.position(name), self.while_steps, look)
    }

    pub(super) fn compare(
        &self,
        inputs: &Products,
        to: Option<&Destination>,
        context: &dyn Context,
    ) -> Result<Product, Stopped> {
        let ran = inputs.outcomes().next().expect("the plan gives this stage a run");
        let only_program = (inputs.programs().count() == 1).then(|| &**inputs.program());
        super::model_failure::check(ran, only_program, inputs)?;
        let (record, trace) = (purity::record(ran)?, ran.output(TRACE)?);
        let sources: Vec<_> = self.compared().chain(inputs.programs().map(|program| &program.source)).collect();
        let description = context
            .description()
            .parameter("files", format_args!("{:?}", sources.iter().map(|source| &source.path).collect::<Vec<_>>()))
            .parameter("steps in while loops", self.while_steps)
            .parameter("whether directives are ignored", inputs.programs().any(|program| program.ignores_directives))
            .inputs(sources.iter().map(|source| (&source.path, source.blob.digest())))
            .inputs([("<trace>", trace.digest()), ("<record>", ran.output(STDERR)?.digest())]);
        let programs: Vec<_> = inputs.programs().cloned().collect();
        let compared = context.compute(description, &|| {
            let run = script_judge::Run {
                source: &self.files().source,
                runnable: self.runnable(),
                program: &|name| &programs[self.position(name)],
                record: &record,
                while_steps: self.while_steps,
                may_go_on: &|| context.may_go_on(),
            };
            let (judged, output) = run.judge(&runner_input::cells(trace.bytes()))?;
            Ok(Outcome::new(0, [("judgement", encode(&judged)), ("output", Blob::new(output))]))
        })?;
        let Judged { mut judgement, steps, loaded, question } = decode(compared.output("judgement")?)?;
        judgement.problems.extend(self.warnings(inputs));
        judgement.words = Some(programs.iter().map(|program| program.loaded.words.len()).sum());
        self.denied.check(&judgement.problems)?;
        if judgement.verdict.is_bad() {
            judgement.notes.extend(inputs.programs().flat_map(|program| program.provenance.clone()));
        }
        let output = compared.output("output")?;
        let closure = to.map(|to| to.one_file(".out", output.clone()));
        let rerun = loaded.map(|name| {
            let program = programs[self.position(name.as_deref())].clone();
            Rerun { subject: Subject::Script(self.clone(), programs), steps, program, question }.into()
        });
        Ok(Product::Tested(Tested { closure, rerun, ..judgement.into() }))
    }

    fn warnings(&self, inputs: &Products) -> Vec<Problem> {
        let script = &self.files().source;
        let mut warnings = Problem::all_in(&script.path, self.runnable().script.warnings.clone());
        warnings.extend(script.encoding_warning());
        warnings.extend(self.runnable().comparisons.values().filter_map(Source::encoding_warning));
        warnings.extend(self.letter_case_warnings());
        for (load, program) in self.runnable().programs.values().zip(inputs.programs()) {
            warnings.extend(program.warnings_given(self.runnable().script.set_variables()));
            warnings.extend(program.refusal.clone());
            if let Some(empty) = &load.empty_source {
                let problem = script.problem(load.line, format!("{} has no instructions", empty.path));
                warnings.push(problem.warning().hint(format!("{} is what was tested", program.source.path)));
            }
            if let Some(image) = load.superseded.as_ref().filter(|image| !has_same_words(image, program)) {
                let message = format!("{} differs from what {} assembles to", image.path, program.source.path);
                let problem = script.problem(load.line, message);
                warnings.push(problem.warning().hint("the .asm file is what was tested"));
            }
        }
        warnings
    }

    /// Returns a warning for each file that the script names in another letter case than the file has.
    fn letter_case_warnings(&self) -> Vec<Problem> {
        let script = &self.files().source;
        let runnable = self.runnable();
        let default_program = format!("{}.asm", script.stem());
        let mut seen = HashSet::new();
        let mut warnings = Vec::new();
        for statement in runnable.script.walk() {
            let (named, found) = match &statement.command {
                Command::Load(name) => {
                    let program = &runnable.programs[name];
                    (name.as_ref().unwrap_or(&default_program), program.superseded.as_ref().or(program.file()))
                }
                Command::CompareTo(name) => (name, runnable.comparisons.get(name)),
                _ => continue,
            };
            let Some(found) = found else { continue };
            if let Some(wanted) = name_in_case_of(named, &found.path)
                && seen.insert(named)
            {
                let message = format!("{} differs in letter case from `{named}`, which the script names", found.path);
                let hint = format!("rename it to `{wanted}`; on Linux the course's desktop tools do not find it");
                warnings.push(script.problem(statement.place.line, message).warning().hint(hint));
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
    let wanted = if named.extension()?.eq_ignore_ascii_case(present.extension()?) {
        named.to_owned()
    } else {
        named.with_extension(present.extension()?)
    };
    let (wanted, present) = (wanted.to_str()?, present.to_str()?);
    (wanted != present && wanted.to_lowercase() == present.to_lowercase()).then(|| wanted.to_owned())
}

fn has_same_words(file: &Source, assembled: &Assembled) -> bool {
    asm::load_any(&file.blob.text(), assembled.loaded.manifest.profile)
        .is_ok_and(|loaded| loaded.words == assembled.loaded.words)
}
