//! The `assemble` stage, which turns a source or a user's `.hack` file into an image. An image is
//! machine code together with a manifest that says how to run and check it.

pub mod error;
pub mod plan;
pub mod source_view;

use std::sync::{Arc, OnceLock};

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{CheckProgress, Fault, Outcome, SourceName, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::cases::Input;
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::image::{self, LoadedHack};
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::source_map::SourceMap;
use hackbuild_project::{Problem, Source};
use serde::{Deserialize, Serialize};

use self::error::{AssemblyError, Requirement};
use self::source_view::Names;
use crate::artifact::Artifact;
use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, Handle, Needs, StageInfo};
use crate::frontend::Generated;
use crate::result::{Location, Provenance, Stopped, TestError};

/// The options that change what the assembler makes. When an option changes, `explain` reports the
/// field by its serialized name.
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

/// What a program must satisfy, in addition to assembling without errors.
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

/// A program that has been assembled.
///
/// It is serialized for the keys of the computations that read it. The skipped fields either follow
/// from the source and the image, or are added to a result after the computation.
#[derive(Serialize)]
pub struct Assembled {
    pub source: Source,
    pub image: Blob,
    /// The parsed image. Later stages use this, so they see exactly what the image file records.
    #[serde(serialize_with = "profile_of_image")]
    pub loaded: LoadedHack,
    #[serde(skip)]
    pub map: SourceMap,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// A warning that the course's desktop tools would refuse the source, if they would.
    #[serde(skip)]
    pub refusal: Option<Problem>,
    #[serde(skip)]
    pub(crate) names: OnceLock<Names>,
    /// The runs of frontends that made the source, which a failing test reports.
    #[serde(skip)]
    pub provenance: Provenance,
    /// The VM code that a translator made the source from, if one did.
    #[serde(skip)]
    pub(crate) vm_sources: Vec<Source>,
    pub(crate) ignores_directives: bool,
}

/// Serializes only the profile. The image is already in the key, but it omits the mnemonics.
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

/// Assembles a file that the user wrote.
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

/// What the assembler makes of a valid source, apart from the image.
#[derive(Serialize, Deserialize)]
struct AssemblyDetails {
    map: SourceMap,
    warnings: Vec<Diagnostic>,
    refusal: Option<Diagnostic>,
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
    // Some paths cannot be written in an image. A program whose directives are ignored may have any
    // path, and its image is never published, so the path is left out.
    let path = if ignores_directives { "" } else { &source.path };
    let options = asm::Options {
        profile,
        comments,
        max_steps,
        path,
        standard,
        ignores_directives,
    };
    let text = source.blob.text();
    let result = if source.is_image() {
        asm::import(&text, &options)
    } else {
        asm::assemble(&text, &options)
    };
    let assembly = match result {
        Ok(assembly) => assembly,
        Err(errors) => return Ok(Outcome::new(1, [("errors", encode(&errors))])),
    };
    let details = encode(&AssemblyDetails {
        map: assembly.map,
        warnings: assembly.warnings,
        refusal: assembly.refusal,
    });
    let image = Blob::new(assembly.image);
    Ok(Outcome::new(0, [("image", image), ("map", details)]))
}

/// Assembles `source`, and checks it against `required`. `generated` is the output of the frontend
/// that made `source`, if a frontend made it.
pub(crate) fn assemble(
    source: &Source,
    options: AssemblyOptions,
    required: &Required,
    generated: Option<&Generated>,
    context: &Context,
) -> Result<Assembled, Stopped> {
    let outcome = context.compute(&AssemblerArguments { source, options }, run_assembler)?;
    let provenance = match generated {
        Some(generated) => generated.provenance.clone(),
        None => Provenance::default(),
    };
    if outcome.status != 0 {
        let errors = Problem::all_in(&source.path, decode(outcome.output("errors")?)?);
        return Err(AssemblyError::Rejected { errors, provenance }.into());
    }

    let image = outcome.output("image")?.clone();
    let details: AssemblyDetails = decode(outcome.output("map")?)?;
    let mut loaded = image::load(&image.text()).map_err(|errors| {
        Fault::Broken(format!(
            "the image of {} does not load: {}",
            source.path, errors[0].message
        ))
    })?;
    // An image does not record the profile's mnemonics, which reports need to parse the source.
    loaded.manifest.profile = options.profile;

    let mut warnings = Problem::all_in(&source.path, details.warnings);
    if let Some(generated) = generated {
        warnings.extend_from_slice(&generated.warnings);
    }
    let mut refusal = match details.refusal {
        Some(diagnostic) => Some(Problem {
            file: source.path.clone(),
            diagnostic,
        }),
        None => source.encoding_warning(),
    };
    // With `--standard`, every test reports the refusal. Otherwise only a script's test does.
    if options.standard {
        warnings.extend(refusal.take());
    }

    let program = Assembled {
        source: source.clone(),
        image,
        loaded,
        map: details.map,
        warnings,
        refusal,
        names: OnceLock::new(),
        provenance,
        vm_sources: generated.map(Generated::vm_sources).unwrap_or_default(),
        ignores_directives: options.ignores_directives,
    };
    required.check(&program)?;
    context.attach(Artifact::Image {
        stem: program.source.stem().into(),
        image: program.image.clone(),
    });
    Ok(program)
}

impl Required {
    fn check(&self, program: &Assembled) -> Result<(), Stopped> {
        let manifest = &program.loaded.manifest;
        let mut missing = Vec::new();
        if self.description && manifest.description.is_none() {
            missing.push(Requirement::Description);
        }
        if self.assertions && manifest.assertions.is_empty() {
            missing.push(Requirement::Assertion);
        }
        if !missing.is_empty() {
            let error = AssemblyError::Incomplete {
                missing,
                first_line: Location::of_line(&program.source, 1),
                warnings: program.warnings.clone(),
            };
            return Err(error.into());
        }
        self.denied.check(&program.warnings)
    }
}

impl Denied {
    /// Fails if warnings are denied and there are any among `problems`.
    pub(crate) fn check(self, problems: &[Problem]) -> Result<(), Stopped> {
        if self == Self::None {
            return Ok(());
        }
        let mut warnings = problems.to_vec();
        warnings.retain(|problem| !problem.is_error());
        if warnings.is_empty() {
            return Ok(());
        }
        Err(TestError::DeniedWarnings(warnings).into())
    }
}

impl Assembled {
    /// Parses the arguments of the `--set` options, which can refer to this program's symbols.
    pub(crate) fn inputs_of(&self, sets: &[String]) -> Result<Vec<Input>, Stopped> {
        // Finding the symbols means parsing the source again, so it is avoided when possible.
        if sets.is_empty() {
            return Ok(Vec::new());
        }
        self.with_symbols(|symbols| {
            let mut inputs = Vec::new();
            for argument in sets {
                match asm::read_input(argument, self.loaded.manifest.profile, symbols) {
                    Ok(input) => inputs.push(input),
                    Err(error) => {
                        let argument = argument.clone();
                        return Err(AssemblyError::InvalidSet { argument, error }.into());
                    }
                }
            }
            Ok(inputs)
        })
    }

    /// Fails if the program has no instructions. The error points at `line` of `tester`, which is
    /// the script or the file of cases that loads the program.
    pub(crate) fn check_begun(&self, tester: &Source, line: u32) -> Result<(), Stopped> {
        if !self.loaded.words.is_empty() {
            return Ok(());
        }
        let error = AssemblyError::NoInstructions {
            program: self.source.path.clone(),
            loaded_at: Location::of_line(tester, line),
        };
        Err(error.into())
    }
}
