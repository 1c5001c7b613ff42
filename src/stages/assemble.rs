//! The `assemble` stage: from a source, or a user's `.hack` file, to an image with a manifest.

use serde::Serialize;

use super::context::{decode, encode};
use super::{Context, Destination, Product, Products, Stopped, Tested};
use crate::digest::Blob;
use crate::graph::{Fault, Outcome};
use crate::hack::diagnostic::Diagnostic;
use crate::hack::image::{self, LoadedHack};
use crate::hack::profile::Profile;
use crate::hack::source_map::SourceMap;
use crate::hack::{asm, manifest::Comments};
use crate::project::Source;
use crate::verdict::{Judgement, Problem, Verdict};

#[derive(Serialize)]
pub struct Assemble {
    /// `None` if a frontend among the inputs makes it.
    pub source: Option<Source>,
    pub profile: Profile,
    pub comments: Comments,
    pub max_steps: Option<u64>,
    pub required: Required,
}

/// What a program is held to, besides assembling.
#[derive(Default, Serialize)]
pub struct Required {
    pub description: bool,
    pub assertions: bool,
    pub no_warnings: bool,
}

pub struct Assembled {
    pub source: Source,
    pub image: Blob,
    /// The image read back, as every later stage sees it.
    pub loaded: LoadedHack,
    pub map: SourceMap,
    pub warnings: Vec<Problem>,
    /// For a failure to tell: how a frontend came to make it.
    pub provenance: Vec<String>,
}

impl Assemble {
    pub(super) fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        let Self { profile, comments, max_steps, .. } = *self;
        let source = inputs.source_or_generated(&self.source);
        let description = context
            .description()
            .parameter("profile", profile)
            .parameter("--comments", comments.name())
            .parameter("--max-steps", max_steps.map_or("unset".into(), |steps| steps.to_string()))
            .input(&source.path, source.blob.digest());
        let outcome = context.compute(description, &|| {
            let options = asm::Options { profile, comments, max_steps, path: &source.path };
            let read = if source.is_image() { asm::import } else { asm::assemble };
            Ok(match read(&source.blob.text(), &options) {
                Ok(done) => {
                    Outcome::new(0, [("image", Blob::new(done.image)), ("map", encode(&(done.map, done.warnings)))])
                }
                Err(errors) => Outcome::new(1, [("errors", encode(&errors))]),
            })
        })?;
        let provenance = inputs.provenance();
        if outcome.status != 0 {
            let problems = Problem::all_in(&source.path, decode(outcome.output("errors")?)?);
            return Err(Judgement { notes: provenance, ..Judgement::error(problems) }.into());
        }
        let image = outcome.output("image")?.clone();
        let (map, warnings): (_, Vec<Diagnostic>) = decode(outcome.output("map")?)?;
        let loaded = image::load(&image.text()).map_err(|errors| {
            Fault::Broken(format!("the image of {} does not load: {}", source.path, errors[0].message))
        })?;
        let mut warnings = Problem::all_in(&source.path, warnings);
        if self.source.is_none()
            && let Some(line) = asm::first_extension(&source.blob.text())
        {
            let problem = source.problem(line, "this is not standard assembly, so the course's tools refuse it".into());
            warnings
                .push(problem.warning().hint("hackbuild's own additions, such as `HALT`, are not for a translator"));
        }
        let program = Assembled { source: source.clone(), image, loaded, map, warnings, provenance };
        self.required.check(&program)?;
        Ok(Product::Program(program))
    }
}

impl Required {
    fn check(&self, Assembled { source, loaded, warnings, .. }: &Assembled) -> Result<(), Stopped> {
        let mut missing = Vec::new();
        if self.description && loaded.manifest.description.is_none() {
            let problem = source.problem(1, "a file in programs/ must have a description".into());
            missing.push(problem.hint("add a line such as `.description Multiplies R0 by R1`"));
        }
        if self.assertions && loaded.manifest.assertions.is_empty() {
            let problem = source.problem(1, "the program has no assertion, so it would test nothing".into());
            missing.push(problem.hint("add a line such as `.assert R2 == 42`"));
        }
        if !missing.is_empty() {
            return Err(Judgement::error([missing, warnings.clone()].concat()).into());
        }
        if self.no_warnings { deny(warnings) } else { Ok(()) }
    }
}

pub(super) fn deny(warnings: &[Problem]) -> Result<(), Stopped> {
    if warnings.is_empty() {
        return Ok(());
    }
    let mut judgement = Judgement::error(warnings.to_vec());
    judgement.message += " (--deny-warnings)";
    Err(judgement.into())
}

/// The image alone, as a closure of one file.
pub(super) fn image(program: &Assembled, plain: bool, to: &Destination) -> Product {
    let image = if plain { Blob::new(image::plain(&program.loaded)) } else { program.image.clone() };
    let judgement = Judgement { problems: program.warnings.clone(), ..Judgement::new(Verdict::Pass, "") };
    Product::Tested(Tested { closure: Some(to.one_file(".hack", image)), ..judgement.into() })
}
