//! A course script: its run on the runner, and the comparison of what it emits.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::assemble::{self, Assembled};
use super::context::{decode, encode};
use super::program::{TRACE, on_runner};
use super::{Context, Destination, Product, Products, Stopped, Tested, purity, script_judge};
use crate::digest::Blob;
use crate::exec::STDERR;
use crate::graph::Outcome;
use crate::hack::manifest::Comments;
use crate::hack::profile::Profile;
use crate::hack::{asm, image, runner_input};
use crate::project::{Inputs, Runnable, ScriptFiles, Source, Target};
use crate::verdict::{Judgement, Problem};

/// Its nodes take the programs that it loads as inputs, in the order of [`Runnable::programs`].
#[derive(Clone, Serialize)]
pub struct Script {
    /// A script that can run.
    #[serde(serialize_with = "all_its_files")]
    pub target: Arc<Target>,
    pub while_steps: u64,
    pub deny_warnings: bool,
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

    fn runnable(&self) -> &Runnable {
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
            if program.loaded.words.is_empty() {
                let message = format!("{} has no instructions", program.source.path);
                return Err(Judgement::error(vec![self.files().source.problem(load.line, message)]).into());
            }
        }
        if self.deny_warnings {
            assemble::deny(&self.warnings(inputs))?;
        }
        let images: Vec<_> = inputs.programs().map(|program| &program.loaded.words[..]).collect();
        let position = |name: Option<&str>| self.position(name);
        let input = runner_input::script(&self.runnable().script, &images, &position, self.while_steps);
        Ok(Product::Files(on_runner(input, inputs, context)?))
    }

    pub(super) fn compare(
        &self,
        inputs: &Products,
        to: Option<&Destination>,
        context: &dyn Context,
    ) -> Result<Product, Stopped> {
        let ran = inputs.outcomes().next().expect("the plan gives this stage a run");
        let (record, trace) = (purity::record(ran)?, ran.output(TRACE)?);
        let sources: Vec<_> = self.compared().chain(inputs.programs().map(|program| &program.source)).collect();
        let description = context
            .description()
            .parameter("files", format_args!("{:?}", sources.iter().map(|source| &source.path).collect::<Vec<_>>()))
            .parameter("steps in while loops", self.while_steps)
            .inputs(sources.iter().map(|source| (&source.path, source.blob.digest())))
            .inputs([("<trace>", trace.digest()), ("<record>", ran.output(STDERR)?.digest())]);
        let programs: Vec<_> = inputs.programs().collect();
        let compared = context.compute(description, &|| {
            let run = script_judge::Run {
                source: &self.files().source,
                runnable: self.runnable(),
                program: &|name| programs[self.position(name)],
                record: &record,
                while_steps: self.while_steps,
                may_go_on: &|| context.may_go_on(),
            };
            let (judgement, output) = run.judge(&runner_input::cells(trace.bytes()))?;
            Ok(Outcome::new(0, [("judgement", encode(&judgement)), ("output", Blob::new(output))]))
        })?;
        let mut judgement: Judgement = decode(compared.output("judgement")?)?;
        judgement.problems.extend(self.warnings(inputs));
        if judgement.verdict.is_bad() {
            judgement.notes.extend(inputs.programs().flat_map(|program| program.provenance.clone()));
        }
        let output = compared.output("output")?;
        let closure = to.map(|to| to.one_file(".out", output.clone()));
        Ok(Product::Tested(Tested { closure, ..judgement.into() }))
    }

    fn warnings(&self, inputs: &Products) -> Vec<Problem> {
        let mut warnings = Vec::new();
        for (load, program) in self.runnable().programs.values().zip(inputs.programs()) {
            warnings.extend(program.warnings.clone());
            if let Some(image) = load.superseded.as_ref().filter(|image| !has_same_words(image, program)) {
                let message = format!("{} differs from what {} assembles to", image.path, program.source.path);
                let problem = self.files().source.problem(load.line, message);
                warnings.push(problem.warning().hint("the .asm file is what was tested"));
            }
        }
        warnings
    }
}

fn has_same_words(file: &Source, assembled: &Assembled) -> bool {
    let options =
        asm::Options { profile: Profile::Hack16, comments: Comments::None, max_steps: None, path: &file.path };
    let loaded = asm::import(&file.blob.text(), &options).and_then(|imported| image::load(&imported.image));
    loaded.is_ok_and(|loaded| loaded.words == assembled.loaded.words)
}
