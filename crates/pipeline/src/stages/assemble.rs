//! The `assemble` stage: from a source, or a user's `.hack` file, to an image with a manifest.

use std::sync::OnceLock;

use serde::Serialize;

use super::context::{decode, encode};
use super::source_view::Names;
use super::{Context, Destination, Product, Products, Stopped, Tested};
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::image::{self, LoadedHack};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::source_map::SourceMap;
use hackbuild_formats::{asm, manifest::Comments};
use hackbuild_project::Source;
use hackbuild_project::verdict::{Judgement, Problem, Reason, Verdict};

#[derive(Serialize)]
pub struct Assemble {
    /// `None` if a frontend among the inputs makes it.
    pub source: Option<Source>,
    pub profile: Profile,
    pub comments: Comments,
    pub max_steps: Option<u64>,
    /// Whether Hack+ and bare directives are errors.
    pub standard: bool,
    /// Whether a student handed it in, so that its directives are ignored.
    pub is_handed_in: bool,
    /// On how it was chosen.
    pub remarks: Vec<String>,
    pub required: Required,
}

/// What a program is held to, besides assembling.
#[derive(Default, Serialize)]
pub struct Required {
    pub description: bool,
    pub assertions: bool,
    pub denied: Denied,
}

/// Which warnings make a test an error.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub enum Denied {
    #[default]
    None,
    All,
}

pub struct Assembled {
    pub source: Source,
    pub image: Blob,
    /// The image read back, as every later stage sees it.
    pub loaded: LoadedHack,
    pub map: SourceMap,
    pub warnings: Vec<Problem>,
    /// A warning, if the course's desktop tools would not read it.
    pub refusal: Option<Problem>,
    pub(super) names: OnceLock<Names>,
    /// For a failure to tell: how a frontend came to make it.
    pub provenance: Vec<String>,
    pub(super) ignores_directives: bool,
}

impl Assemble {
    /// With no comments, and nothing required.
    pub fn new(source: Option<Source>, profile: Profile) -> Self {
        let (comments, remarks, required) = (Comments::None, Vec::new(), Required::default());
        Self { source, profile, comments, max_steps: None, standard: false, is_handed_in: false, remarks, required }
    }

    pub(super) fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        let Self { profile, comments, max_steps, standard, is_handed_in: ignores_directives, .. } = *self;
        let source = inputs.source_or_generated(&self.source);
        let own_mnemonics =
            Profile::standard(profile.name()).is_none().then(|| (profile.word_bits(), profile.mnemonics()));
        let own_mnemonics = own_mnemonics.as_ref();
        let description = context
            .description()
            .parameter("profile", profile)
            .inputs(own_mnemonics.map(|mnemonics| ("<mnemonics>", Digest::of_value(mnemonics))))
            .parameter("--comments", comments.name())
            .parameter("--max-steps", max_steps.map_or("unset".into(), |steps| steps.to_string()))
            .parameter("--standard", standard)
            .parameter("whether it was handed in", ignores_directives)
            .input(&source.path, source.blob.digest());
        let outcome = context.compute(description, &|| {
            // An image cannot record every path, and nobody reads a hand-in's.
            let path = if self.is_handed_in { "" } else { &source.path };
            let options = asm::Options { profile, comments, max_steps, path, standard, ignores_directives };
            let read = if source.is_image() { asm::import } else { asm::assemble };
            Ok(match read(&source.blob.text(), &options) {
                Ok(done) => Outcome::new(
                    0,
                    [("image", Blob::new(done.image)), ("map", encode(&(done.map, done.warnings, done.refusal)))],
                ),
                Err(errors) => Outcome::new(1, [("errors", encode(&errors))]),
            })
        })?;
        let provenance = inputs.provenance();
        if outcome.status != 0 {
            let problems = Problem::all_in(&source.path, decode(outcome.output("errors")?)?);
            let reason = problems[0].diagnostic.message.starts_with(asm::NOT_STANDARD).then_some(Reason::NotStandard);
            return Err(Judgement { notes: provenance, reason, ..Judgement::error(problems) }.into());
        }
        let image = outcome.output("image")?.clone();
        let (map, warnings, refusal): (_, Vec<Diagnostic>, Option<Diagnostic>) = decode(outcome.output("map")?)?;
        let mut loaded = image::load(&image.text()).map_err(|errors| {
            Fault::Broken(format!("the image of {} does not load: {}", source.path, errors[0].message))
        })?;
        // An image does not record the mnemonics, and reports read the source again.
        loaded.manifest.profile = profile;
        let mut warnings = Problem::all_in(&source.path, warnings);
        warnings.extend(inputs.generated().flat_map(|generated| generated.warnings.clone()));
        let mut refusal = refusal.map(|diagnostic| Problem { file: source.path.clone(), diagnostic });
        refusal = refusal.or_else(|| source.encoding_warning());
        warnings.extend(refusal.take_if(|_| standard));
        let (source, names) = (source.clone(), OnceLock::new());
        let program =
            Assembled { source, image, loaded, map, warnings, refusal, names, provenance, ignores_directives };
        self.required.check(&program)?;
        Ok(Product::Program(program.into()))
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
        self.denied.check(warnings)
    }
}

impl Denied {
    pub(super) fn check(self, problems: &[Problem]) -> Result<(), Stopped> {
        let warnings: Vec<_> = problems.iter().filter(|problem| !problem.is_error()).cloned().collect();
        if self == Self::None || warnings.is_empty() {
            return Ok(());
        }
        let mut judgement = Judgement::error(warnings);
        judgement.message += " (--deny-warnings)";
        Err(judgement.into())
    }
}

/// The image alone, as a closure of one file.
pub(super) fn image(program: &Assembled, plain: bool, to: &Destination) -> Product {
    let image = if plain { Blob::new(image::plain(&program.loaded)) } else { program.image.clone() };
    let judgement = Judgement { problems: program.warnings.clone(), ..Judgement::new(Verdict::Pass, "") };
    Product::Tested(Tested { closure: Some(to.one_file(".hack", image)), ..judgement.into() })
}
