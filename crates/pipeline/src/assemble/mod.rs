//! The `assemble` stage: from a source, or a user's `.hack` file, to an image with a manifest.

pub mod plan;
pub mod source_view;

use crate::artifact::Artifact;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::StageInfo;
use crate::frontend::Generated;
use hackbuild_engine::graph::CheckProgress;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use std::sync::Arc;
use std::sync::OnceLock;

use serde::Serialize;

use crate::assemble::source_view::Names;
use crate::encoding::{decode, encode};
use crate::environment::Context;
use crate::result::Stopped;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_formats::cases::Input;
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::image::{self, LoadedHack};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::source_map::SourceMap;
use hackbuild_formats::{asm, manifest::Comments};
use hackbuild_project::Source;
use hackbuild_project::verdict::NotBegun;
use hackbuild_project::verdict::{Judgement, Problem, Reason, Verdict};

/// The choices that change what the assembler makes. `explain` shows the renamed fields under their new names.
#[derive(Clone, Copy, Serialize)]
pub struct AssemblyOptions {
    pub profile: Profile,
    #[serde(rename = "--comments", serialize_with = "comments_name")]
    pub comments: Comments,
    #[serde(rename = "--max-steps")]
    pub max_steps: Option<u64>,
    /// Whether Hack+ and directives outside comments are errors.
    #[serde(rename = "--standard")]
    pub standard: bool,
    #[serde(rename = "whether directives are ignored")]
    pub ignores_directives: bool,
}

fn comments_name<S: serde::Serializer>(
    comments: &Comments,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(comments.name())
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

/// A program. It is serialized for the keys of the computations that read it. The skipped fields either follow from the
/// source and the image, or are added to a result after the computation.
#[derive(Serialize)]
pub struct Assembled {
    pub source: Source,
    pub image: Blob,
    /// The image read back, as every later stage sees it.
    #[serde(serialize_with = "profile_of_image")]
    pub loaded: LoadedHack,
    #[serde(skip)]
    pub map: SourceMap,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// A warning, if the course's desktop tools would not read it.
    #[serde(skip)]
    pub refusal: Option<Problem>,
    #[serde(skip)]
    pub(crate) names: OnceLock<Names>,
    /// For a failure to tell: how a frontend came to make it.
    #[serde(skip)]
    pub provenance: Vec<String>,
    pub(crate) ignores_directives: bool,
}

/// The image itself is already in the key, but it does not record the profile's mnemonics.
fn profile_of_image<S: serde::Serializer>(
    image: &LoadedHack,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    image.manifest.profile.serialize(serializer)
}

impl AssemblyOptions {
    /// Returns the options for an image with no comments.
    pub fn plain(profile: Profile) -> Self {
        Self {
            profile,
            comments: Comments::None,
            max_steps: None,
            standard: false,
            ignores_directives: false,
        }
    }
}

/// Assembles a file of the user's.
#[derive(Serialize)]
pub struct AssembleFile {
    pub source: Source,
    pub options: AssemblyOptions,
    pub required: Required,
}

impl Stage<Environment> for AssembleFile {
    type Inputs = ();
    type Output = Assembled;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("assemble"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.source.path)]
    }

    fn run(&self, _: (), context: &Context) -> Result<Assembled, Stopped> {
        assemble(&self.source, self.options, &self.required, None, context)
    }
}

/// Assembles the file that a frontend made.
#[derive(Serialize)]
pub struct AssembleGenerated {
    pub options: AssemblyOptions,
}

impl Stage<Environment> for AssembleGenerated {
    type Inputs = Handle<Generated>;
    type Output = Assembled;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("assemble"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, generated: Arc<Generated>, context: &Context) -> Result<Assembled, Stopped> {
        assemble(
            generated.first_file(),
            self.options,
            &Required::default(),
            Some(&generated),
            context,
        )
    }
}

#[derive(Serialize)]
struct AssemblerArguments<'a> {
    source: &'a Source,
    #[serde(flatten)]
    options: AssemblyOptions,
}

fn run_assembler(arguments: &AssemblerArguments, _: CheckProgress) -> Result<Outcome, Fault> {
    let source = arguments.source;
    let AssemblyOptions {
        profile,
        comments,
        max_steps,
        standard,
        ignores_directives,
    } = arguments.options;
    // An image cannot record every path, and the image of a program whose directives are ignored is never published.
    let path = if ignores_directives { "" } else { &source.path };
    let options = asm::Options {
        profile,
        comments,
        max_steps,
        path,
        standard,
        ignores_directives,
    };
    let read = if source.is_image() {
        asm::import
    } else {
        asm::assemble
    };
    Ok(match read(&source.blob.text(), &options) {
        Ok(done) => {
            let map = encode(&(done.map, done.warnings, done.refusal));
            Outcome::new(0, [("image", Blob::new(done.image)), ("map", map)])
        }
        Err(errors) => Outcome::new(1, [("errors", encode(&errors))]),
    })
}

/// `generated` is the output of the frontend that made `source`, if a frontend made it.
fn assemble(
    source: &Source,
    options: AssemblyOptions,
    required: &Required,
    generated: Option<&Generated>,
    context: &Context,
) -> Result<Assembled, Stopped> {
    let AssemblyOptions {
        profile,
        standard,
        ignores_directives,
        ..
    } = options;
    let outcome = context.compute(&AssemblerArguments { source, options }, run_assembler)?;
    let provenance = generated
        .map(|generated| generated.provenance.clone())
        .unwrap_or_default();
    if outcome.status != 0 {
        let problems = Problem::all_in(&source.path, decode(outcome.output("errors")?)?);
        let reason = problems[0]
            .diagnostic
            .message
            .starts_with(asm::NOT_STANDARD)
            .then_some(Reason::NotStandard);
        return Err(Judgement {
            notes: provenance,
            reason,
            ..Judgement::error(problems)
        }
        .into());
    }
    let image = outcome.output("image")?.clone();
    let (map, warnings, refusal): (_, Vec<Diagnostic>, Option<Diagnostic>) =
        decode(outcome.output("map")?)?;
    let mut loaded = image::load(&image.text()).map_err(|errors| {
        Fault::Broken(format!(
            "the image of {} does not load: {}",
            source.path, errors[0].message
        ))
    })?;
    // An image does not record the mnemonics, and reports read the source again.
    loaded.manifest.profile = profile;
    let mut warnings = Problem::all_in(&source.path, warnings);
    warnings.extend(
        generated
            .iter()
            .flat_map(|generated| generated.warnings.clone()),
    );
    let mut refusal = refusal.map(|diagnostic| Problem {
        file: source.path.clone(),
        diagnostic,
    });
    refusal = refusal.or_else(|| source.encoding_warning());
    warnings.extend(refusal.take_if(|_| standard));
    let (source, names) = (source.clone(), OnceLock::new());
    let program = Assembled {
        source,
        image,
        loaded,
        map,
        warnings,
        refusal,
        names,
        provenance,
        ignores_directives,
    };
    required.check(&program)?;
    context.attach(Artifact::Image {
        stem: program.source.stem().into(),
        image: program.image.clone(),
    });
    Ok(program)
}

impl Required {
    fn check(
        &self,
        Assembled {
            source,
            loaded,
            warnings,
            ..
        }: &Assembled,
    ) -> Result<(), Stopped> {
        let mut missing = Vec::new();
        if self.description && loaded.manifest.description.is_none() {
            let problem = source.problem(1, "a file in programs/ must have a description".into());
            missing.push(problem.hint("add a line such as `.description Multiplies R0 by R1`"));
        }
        if self.assertions && loaded.manifest.assertions.is_empty() {
            let problem = source.problem(
                1,
                "the program has no assertion, so it would test nothing".into(),
            );
            missing.push(problem.hint("add a line such as `.assert R2 == 42`"));
        }
        if !missing.is_empty() {
            return Err(Judgement::error([missing, warnings.clone()].concat()).into());
        }
        self.denied.check(warnings)
    }
}

impl Denied {
    pub(crate) fn check(self, problems: &[Problem]) -> Result<(), Stopped> {
        let warnings: Vec<_> = problems
            .iter()
            .filter(|problem| !problem.is_error())
            .cloned()
            .collect();
        if self == Self::None || warnings.is_empty() {
            return Ok(());
        }
        let mut judgement = Judgement::error(warnings);
        judgement.message += " (--deny-warnings)";
        Err(judgement.into())
    }
}

impl Assembled {
    /// What the arguments of `--set` stand for.
    pub(crate) fn inputs_of(&self, sets: &[String]) -> Result<Vec<Input>, Stopped> {
        if sets.is_empty() {
            return Ok(Vec::new());
        }
        let input = |set: &String, symbols: &asm::Symbols| {
            asm::read_input(set, self.loaded.manifest.profile, symbols).map_err(|error| {
                let text = format!(
                    "--set {set}: {}\n{}",
                    error.message,
                    error.hint.unwrap_or_default()
                );
                Judgement::new(Verdict::Error, &text).into()
            })
        };
        self.with_symbols(|symbols| sets.iter().map(|set| input(set, symbols)).collect())
    }

    /// An empty program is an error at `line` of the file that tests it.
    pub(crate) fn check_begun(&self, tester: &Source, line: u32) -> Result<(), Stopped> {
        if !self.loaded.words.is_empty() {
            return Ok(());
        }
        let problem = tester.problem(line, format!("{} has no instructions", self.source.path));
        Err(Judgement {
            not_begun: Some(NotBegun::Empty),
            ..Judgement::error(vec![problem])
        }
        .into())
    }
}
