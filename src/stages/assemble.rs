//! The `assemble` stage: from a source, or a user's `.hack` file, to an image with a manifest.

use super::walk::{decode, encode};
use super::{Assertions, Options, Stopped, Tested, Walk, closure, rust_stage};
use crate::digest::Blob;
use crate::graph::{Fault, Outcome};
use crate::hack::diagnostic::Diagnostic;
use crate::hack::image::{self, LoadedHack};
use crate::hack::profile::Profile;
use crate::hack::source_map::SourceMap;
use crate::hack::{asm, manifest::Comments};
use crate::project::{Inputs, Kind, Source, Test};
use crate::verdict::{Judgement, Problem, Verdict};

pub(super) struct Assembled {
    pub source: Source,
    pub image: Blob,
    /// The image read back, as every later stage sees it.
    pub loaded: LoadedHack,
    pub map: SourceMap,
    pub warnings: Vec<Problem>,
}

pub(super) fn assemble(
    walk: &Walk,
    source: &Source,
    profile: Profile,
    comments: Comments,
    max_steps: Option<u64>,
) -> Result<Assembled, Stopped> {
    let description = rust_stage("assemble")
        .parameter("profile", profile)
        .parameter("--comments", comments.name())
        .parameter("--max-steps", max_steps.map_or("unset".into(), |steps| steps.to_string()))
        .input(&source.path, source.blob.digest());
    let outcome = walk.compute(description, || {
        let options = asm::Options { profile, comments, max_steps, path: &source.path };
        let read = if source.is_image() { asm::import } else { asm::assemble };
        Ok(match read(&source.blob.text(), &options) {
            Ok(done) => {
                Outcome::new(0, [("image", Blob::new(done.image)), ("map", encode(&(done.map, done.warnings)))])
            }
            Err(errors) => Outcome::new(1, [("errors", encode(&errors))]),
        })
    })?;
    if outcome.status != 0 {
        return Err(Judgement::error(Problem::all_in(&source.path, decode(outcome.output("errors")?)?)).into());
    }
    let image = outcome.output("image")?.clone();
    let (map, warnings): (_, Vec<Diagnostic>) = decode(outcome.output("map")?)?;
    let loaded = image::load(&image.text()).map_err(|errors| {
        Fault::Broken(format!("the image of {} does not load: {}", source.path, errors[0].message))
    })?;
    Ok(Assembled { source: source.clone(), image, loaded, map, warnings: Problem::all_in(&source.path, warnings) })
}

/// Assembles a test's own file, and holds it to what `options` and its folder require.
pub(super) fn program(
    walk: &Walk,
    test: &Test,
    source: &Source,
    options: &Options,
    comments: Comments,
) -> Result<Assembled, Stopped> {
    let assembled = assemble(walk, source, test.profile, comments, options.max_steps)?;
    let (manifest, listed) = (&assembled.loaded.manifest, test.target.kind == Kind::Program);
    let needs_assertions =
        options.assertions == Assertions::Required || (options.assertions == Assertions::InPrograms && listed);
    let mut missing = Vec::new();
    if listed && manifest.description.is_none() {
        let problem = source.problem(1, "a file in programs/ must have a description".into());
        missing.push(problem.hint("add a line such as `.description Multiplies R0 by R1`"));
    }
    if needs_assertions && manifest.assertions.is_empty() {
        let problem = source.problem(1, "the program has no assertion, so it would test nothing".into());
        missing.push(problem.hint("add a line such as `.assert R2 == 42`"));
    }
    if !missing.is_empty() {
        return Err(Judgement::error([missing, assembled.warnings].concat()).into());
    }
    deny(&assembled.warnings, options)?;
    Ok(assembled)
}

pub(super) fn deny(warnings: &[Problem], options: &Options) -> Result<(), Stopped> {
    if warnings.is_empty() || !options.deny_warnings {
        return Ok(());
    }
    let mut judgement = Judgement::error(warnings.to_vec());
    judgement.message += " (--deny-warnings)";
    Err(judgement.into())
}

/// The image alone, as a closure of one file. Needs no tool.
pub fn image_closure(walk: &Walk, test: &Test, options: &Options, plain: bool) -> Result<Tested, Stopped> {
    let Inputs::Program(source) = test.target.inputs().map_err(|why| walk.unkeyed(Verdict::Error, why))? else {
        return Err(walk.unkeyed(Verdict::Error, "only an .asm or a .hack file can be assembled"));
    };
    let assembled = program(walk, test, source, options, options.comments)?;
    let image = if plain { Blob::new(image::plain(&assembled.loaded)) } else { assembled.image };
    let judgement = Judgement { problems: assembled.warnings, ..Judgement::new(Verdict::Pass, "") };
    Ok(Tested { closure: Some(closure::of_image(test, image)), ..judgement.into() })
}
