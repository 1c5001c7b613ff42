//! Extracts what discovery and listing need to know about a source. Every file that discovery finds
//! is outlined, so this does not build a syntax tree.

use super::comments::{self, Blanked};
use super::syntax::Effect;
use super::{case_lines, directive, hackplus, line_parser, misspelt_assertion};
use crate::diagnostic::{Diagnostic, RawDiagnostic, check_length};
use crate::lines::lines;
use crate::profile::Profile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// The text of `.description`. If this is an error, `assemble` reports the same error.
    pub description: Result<Option<String>, Diagnostic>,
    /// Whether the source has an assertion. This is also true if the source cannot be read but may
    /// hold an assertion, so that the source is tested and the user sees its error.
    pub has_assertions: bool,
    /// Whether the source has no Hack+ and no directives outside comments.
    pub is_standard: bool,
    /// The name of each case.
    pub cases: Vec<String>,
}

pub fn outline(source: &str) -> Outline {
    let Blanked { text, unclosed } = comments::blank_blocks(source);
    if let Some(code) = first_with_nul(&text) {
        let error = RawDiagnostic::not_text(code)
            .rebase(&text, source)
            .into_error(source);
        return Outline {
            description: Err(error),
            has_assertions: true,
            is_standard: false,
            cases: Vec::new(),
        };
    }
    let mut description = Ok(None);
    let mut has_assertions = false;
    for line in lines(&text).filter(|line| may_be_directive(line)) {
        let (code, _) = comments::code(line);
        has_assertions = has_assertions || may_assert(code);
        description = description.and_then(|earlier| describe(earlier, line, code));
    }
    let mut description = description.map_err(|diagnostic| diagnostic.rebase(&text, source));
    if let Some(start) = unclosed {
        let hidden = || lines(&source[start + "/*".len()..]).map(|line| comments::code(line).0);
        has_assertions = has_assertions
            || hidden().any(|code| may_assert(code) || code.starts_with(directive::CASE));
        if matches!(description, Ok(None)) && hidden().any(is_description) {
            description = Err(comments::never_closed(source, start));
        }
    }
    let description = description.map_err(|diagnostic| diagnostic.into_error(source));
    Outline {
        description,
        has_assertions,
        is_standard: !lines(&text).any(is_extension),
        cases: case_lines::names(&text),
    }
}

/// Returns whether `source` contains anything other than comments and labels.
pub fn has_instructions(source: &str) -> bool {
    let text = comments::blank_blocks(source).text;
    lines(&text)
        .map(|line| comments::split(line).0)
        .any(|code| !code.is_empty() && !code.starts_with('('))
}

/// Returns whether `line` is Hack+ or a directive that other assemblers cannot ignore.
fn is_extension(line: &str) -> bool {
    let line = line.trim_start();
    // Every mnemonic starts with two letters, and few other lines do, so this avoids most lookups.
    let is_wordy = line
        .as_bytes()
        .first_chunk::<2>()
        .is_some_and(|start| start.iter().all(u8::is_ascii_alphabetic));
    let mnemonic = || hackplus::find(comments::split(line).0.split_whitespace().next()?);
    let is_word =
        || line.starts_with("//!") && directive::split(comments::code(line).0).0 == directive::WORD;
    line.starts_with('.') || is_word() || (is_wordy && mnemonic().is_some())
}

/// Returns the first code that contains a NUL. Such a file is in an encoding that was not
/// recognised, or is not text at all, so it could contain anything.
fn first_with_nul(text: &str) -> Option<&str> {
    if !text.contains('\0') {
        return None;
    }
    lines(text)
        .map(|line| comments::split(line).0)
        .find(|code| code.contains('\0'))
}

/// Returns false for lines that cannot be a directive or a misspelt assertion, which lets most
/// lines be skipped cheaply. A directive contains a dot, and `assert` with one typo still contains
/// an `s`.
fn may_be_directive(line: &str) -> bool {
    let is_one_name = || {
        line.starts_with(['@', '('])
            && line
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b'=')
    };
    line.len() >= ".asrt".len()
        && !is_one_name()
        && line
            .bytes()
            .any(|byte| matches!(byte, b'.' | b's' | b'S') || !byte.is_ascii())
}

/// Returns whether `code` is an assertion, or looks like a failed attempt at an assertion or a
/// case.
fn may_assert(code: &str) -> bool {
    directive::meant(code) == Some(directive::ASSERT)
        || is_misspelt_case(code)
        || directive::asserts_by_another_name(code, Profile::WIDEST)
        || (misspelt_assertion::diagnose(code).is_some()
            && line_parser::is_invalid_line(code, Profile::WIDEST))
}

fn is_misspelt_case(code: &str) -> bool {
    let name = directive::split(code).0;
    (name.starts_with('.') || name.eq_ignore_ascii_case("case"))
        && !directive::NAMES.contains(&name)
        && code.contains("=>")
}

fn is_description(code: &str) -> bool {
    directive::meant(code) == Some(directive::DESCRIPTION)
}

/// Returns the file's description after reading `line`. `earlier` is the description that the
/// previous lines gave.
fn describe<'a>(
    earlier: Option<String>,
    line: &'a str,
    code: &'a str,
) -> Result<Option<String>, RawDiagnostic<'a>> {
    if !is_description(code) {
        return Ok(earlier);
    }
    check_length(line)?;
    let (name, text) = directive::split(code);
    match directive::effect(name, text, Profile::WIDEST)? {
        Effect::Describe(text) if earlier.is_none() => Ok(Some(text)),
        _ => Err(directive::repeated(name)),
    }
}
