//! The assembler: standard Hack, Hack+ and directives in, an image out.

mod annotate;
mod comments;
mod compute;
mod directive;
mod hackplus;
mod operand;
mod program;
mod symbols;

use super::diagnostic::{Complaint, Diagnostic, Severity, check_size, quoted};
use super::image::{self, Contents};
use super::limits::{LINE_BYTES, STEPS};
use super::lines::lines;
use super::manifest::{self, Comments, DEFAULT_MAX_STEPS, LimitOrigin, Manifest, SourceKind};
use super::profile::Profile;
use super::source_map::SourceMap;
use program::Program;

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub profile: Profile,
    pub comments: Comments,
    /// From `--max-steps`. It wins over the file's own limit.
    pub max_steps: Option<u64>,
    /// Relative to the project root, with `/`.
    pub path: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub image: String,
    pub map: SourceMap,
    pub warnings: Vec<Diagnostic>,
}

/// What a listing needs to know of a source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub description: Option<String>,
    pub has_assertions: bool,
}

/// The image of `source`, or its errors in line order.
pub fn assemble(source: &str, options: &Options) -> Result<Assembly, Vec<Diagnostic>> {
    check_size(source)?;
    let manifest = options.blank_manifest(SourceKind::Asm, source)?;
    let blanked = comments::blank_blocks(source);
    let (mut program, warnings) = Program::read(source, &blanked, manifest)
        .map_err(|errors| errors.locate(Severity::Error, source, &blanked.text))?;
    options.override_limit(&mut program.manifest);
    Ok(Assembly {
        image: image::write(&program.manifest, &program.words, &program.comments),
        map: program.map,
        warnings: warnings.locate(Severity::Warning, source, &blanked.text),
    })
}

/// A user's `.hack` file as an image with a manifest. The map leads to the lines of that file.
pub fn import(hack_text: &str, options: &Options) -> Result<Assembly, Vec<Diagnostic>> {
    let blank = options.blank_manifest(SourceKind::Hack, hack_text)?;
    let Contents { manifest, words, comments, map } = image::read(hack_text, Some(options.profile))?;
    let mut manifest = manifest.unwrap_or(blank);
    options.override_limit(&mut manifest);
    let image = image::write(&manifest, &words, &comments);
    // Nothing bounds the strings of a foreign manifest, and writing can add to them.
    check_size(&image)?;
    Ok(Assembly { image, map, warnings: Vec::new() })
}

/// Reads the directives alone. A broken `.assert` counts, so that its file is tested and the error is seen.
pub fn outline(source: &str) -> Outline {
    let mut outline = Outline::default();
    for line in lines(&comments::blank_blocks(source).text).filter(|line| line.trim_start().starts_with('.')) {
        let (name, rest) = directive::split(comments::split(line).0);
        if name == directive::DESCRIPTION && !rest.is_empty() {
            outline.description.get_or_insert_with(|| rest.to_owned());
        }
        outline.has_assertions = outline.has_assertions || directive::resembles_assert(name);
    }
    outline
}

impl Options<'_> {
    /// The manifest of a file that says nothing about itself. Options that no manifest can hold are errors of `text`.
    fn blank_manifest(&self, source_kind: SourceKind, text: &str) -> Result<Manifest, Vec<Diagnostic>> {
        let refuse = |message: String| Err(Complaint::new(&text[..0], message).alone(text));
        if !self.path.chars().all(manifest::is_storable) {
            return refuse(format!(
                "an image cannot record the path {}: it has a control character",
                quoted(self.path)
            ));
        }
        if self.path.len() > LINE_BYTES {
            return refuse(format!("the path is longer than {LINE_BYTES} bytes"));
        }
        if self.max_steps.is_some_and(|steps| !(1..=STEPS).contains(&steps)) {
            return refuse(format!("`--max-steps` must be in 1..{STEPS}"));
        }
        Ok(Manifest {
            profile: self.profile,
            source_kind,
            source: self.path.to_owned(),
            description: None,
            comments: self.comments,
            max_steps: DEFAULT_MAX_STEPS,
            limit_origin: LimitOrigin::Default,
            assertions: Vec::new(),
            halts: Vec::new(),
        })
    }

    fn override_limit(&self, manifest: &mut Manifest) {
        if let Some(steps) = self.max_steps {
            (manifest.max_steps, manifest.limit_origin) = (steps, LimitOrigin::Cli);
        }
    }
}

#[cfg(test)]
mod tests;
