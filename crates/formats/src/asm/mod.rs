//! The assembler. It reads standard Hack, Hack+ and directives, and produces a syntax tree, a
//! symbol table and diagnostics. If there are no errors, it also produces an image.
//!
//! [`analyze`] runs the passes in order: `parser` builds the tree, `machine_code` generates the
//! words and resolves the symbols, and `standard` checks for extensions if they are not allowed.

mod advice;
mod annotate;
mod case_lines;
mod comments;
mod compute;
mod custom;
mod differences;
mod directive;
mod expansion;
mod hackplus;
mod line_parser;
mod lints;
mod machine_code;
mod misspelt_assertion;
mod operand;
mod outline;
mod parser;
mod placeholders;
mod queries;
mod standard;
mod symbols;
pub mod syntax;

pub use case_lines::{
    estimate_case, faults_without_program, read_case, read_cases_file, read_input,
};
pub use compute::Fields;
pub use custom::{ProfileLine, check_mnemonic, clash_with_standard, profile_line};
pub use differences::differences;
use machine_code::{Generated, MachineCode};
pub use outline::{Outline, has_instructions, outline};
use parser::Parsed;
pub use placeholders::InitialState;
pub use queries::{
    KEYWORDS, Occurrence, Vocabulary, assertion_as_written, occurrences_in_cases, read_condition,
    read_side,
};
pub use symbols::{Binding, Symbols, never_written};
use syntax::Tree;

use super::diagnostic::{Diagnostic, RawDiagnostic, Severity, check_size, quoted};
use super::image::{self, ImageFile, LoadedHack};
use super::limits::{LINE_BYTES, STEPS};
use super::manifest::{self, Comments, DEFAULT_MAX_STEPS, LimitOrigin, Manifest, SourceKind};
use super::profile::Profile;
use super::source_map::SourceMap;
pub use crate::symbol::{is_predefined, is_symbol, is_symbol_character};

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub profile: Profile,
    pub comments: Comments,
    /// The argument of `--max-steps`, which overrides the file's own limit.
    pub max_steps: Option<u64>,
    /// The path of the source relative to the project root, with `/` as the separator.
    pub path: &'a str,
    /// Whether Hack+ and directives outside comments are errors.
    pub standard: bool,
    /// Whether directives are ignored. A `.word` outside a comment is code, so it is never ignored.
    /// The manifest of an imported image records its source's directives, so it is ignored too.
    pub ignores_directives: bool,
}

/// The result of assembling a source that has no errors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub image: String,
    pub map: SourceMap,
    pub warnings: Vec<Diagnostic>,
    /// A warning that the course's desktop tools would refuse the source, if they would.
    pub refusal: Option<Diagnostic>,
}

/// Everything that is known about a source, whether or not the source has errors.
pub struct Analysis<'a> {
    pub tree: Tree<'a>,
    pub symbols: Symbols<'a>,
    pub code: MachineCode,
    /// The errors and the warnings are each sorted by position.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// Parses `source` and generates its code. Mistakes in the source are returned inside the analysis.
/// This fails only if the source is not read at all, because it is too large or because an image
/// could not record the options.
pub fn analyze<'a>(source: &'a str, options: &Options) -> Result<Analysis<'a>, Vec<Diagnostic>> {
    check_size(source)?;
    let manifest = options.blank_manifest(SourceKind::Asm, source)?;
    let Parsed {
        tree,
        errors: syntax_errors,
        warnings: syntax_warnings,
        wrong_format,
    } = parser::parse(source, options);
    let Generated {
        mut code,
        symbols,
        mut errors,
        mut warnings,
    } = machine_code::generate(&tree, manifest);
    errors.merge(syntax_errors);
    warnings.merge(syntax_warnings);
    if options.standard && errors.is_empty() {
        errors.extend(standard::extensions(&tree, &symbols));
    }
    options.override_limit(&mut code.manifest);
    let errors = match wrong_format {
        Some(cause) => cause.into_errors(source),
        None => errors.locate(Severity::Error, source),
    };
    let warnings = warnings.locate(Severity::Warning, source);
    Ok(Analysis {
        tree,
        symbols,
        code,
        errors,
        warnings,
    })
}

impl Analysis<'_> {
    /// Returns the text of the image, or `None` if there are errors.
    pub fn image(&self) -> Option<String> {
        if !self.errors.is_empty() {
            return None;
        }
        let MachineCode {
            manifest, words, ..
        } = &self.code;
        let comments = annotate::words(&self.tree, manifest.comments);
        Some(image::write(manifest, words, &comments))
    }
}

/// Assembles `source` to an image, or returns its errors sorted by position.
pub fn assemble(source: &str, options: &Options) -> Result<Assembly, Vec<Diagnostic>> {
    let analysis = analyze(source, options)?;
    let Some(image) = analysis.image() else {
        return Err(analysis.errors);
    };
    let refusal = standard::refusal(&analysis.tree, &analysis.symbols)
        .map(|refusal| refusal.into_warning(source));
    Ok(Assembly {
        image,
        map: analysis.code.map,
        warnings: analysis.warnings,
        refusal,
    })
}

/// Converts a user's `.hack` file to an image that has a manifest. The source map refers to the
/// lines of the user's file.
pub fn import(hack_text: &str, options: &Options) -> Result<Assembly, Vec<Diagnostic>> {
    let blank = options.blank_manifest(SourceKind::Hack, hack_text)?;
    let ImageFile {
        manifest,
        words,
        comments,
        map,
    } = image::read(hack_text, Some(options.profile))?;
    let mut manifest = match manifest {
        Some(manifest) if !options.ignores_directives => manifest,
        _ => blank,
    };
    options.override_limit(&mut manifest);
    let image = image::write(&manifest, &words, &comments);
    // The strings in an imported manifest have no length limit, and writing the image can repeat
    // them. So the result may be too large even though the input was not.
    check_size(&image)?;
    Ok(Assembly {
        image,
        map,
        warnings: Vec::new(),
        refusal: None,
    })
}

/// Loads a user's `.hack` file, whether or not the file has a manifest.
pub fn load_any(hack_text: &str, profile: Profile) -> Result<LoadedHack, Vec<Diagnostic>> {
    image::load(&import(hack_text, &Options::plain(profile))?.image)
}

impl Options<'_> {
    /// Returns options with no comments and no path, for an image that no person will read.
    pub fn plain(profile: Profile) -> Self {
        Self {
            profile,
            comments: Comments::None,
            max_steps: None,
            path: "",
            standard: false,
            ignores_directives: false,
        }
    }

    /// Returns the manifest of a file that has no directives. An option that a manifest cannot
    /// record is reported as an error at the start of `text`.
    fn blank_manifest(
        &self,
        source_kind: SourceKind,
        text: &str,
    ) -> Result<Manifest, Vec<Diagnostic>> {
        let refuse =
            |message: String| Err(RawDiagnostic::new(&text[..0], message).into_errors(text));
        if !self.path.chars().all(manifest::is_storable) {
            return refuse(format!(
                "an image cannot record the path {}: it has a control character",
                quoted(self.path)
            ));
        }
        if self.path.len() > LINE_BYTES {
            return refuse(format!("the path is longer than {LINE_BYTES} bytes"));
        }
        if self
            .max_steps
            .is_some_and(|steps| !(1..=STEPS).contains(&steps))
        {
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
            manifest.max_steps = steps;
            manifest.limit_origin = LimitOrigin::Cli;
        }
    }
}

#[cfg(test)]
mod tests;
