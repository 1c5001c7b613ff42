//! Finds and reads the `.case` lines of an assembly source or of a `.cases` file.

use std::collections::HashSet;

use super::directive::{self, CASE, DESCRIPTION, MAX_STEPS};
use super::placeholders::{self, InitialState};
use super::syntax::Effect;
use super::{Symbols, comments};
use crate::cases::{self, Case, Input, Runs};
use crate::diagnostic::{
    Diagnostic, RawDiagnostic, RawDiagnostics, Severity, check_length, check_size, quoted,
};
use crate::limits::CASES;
use crate::lines::lines;
use crate::profile::Profile;
use crate::wrong_format;

/// Returns the number of each `.case` line, with the text that follows `.case` on that line.
pub(super) fn arguments(blanked: &str) -> impl Iterator<Item = (u32, &str)> {
    let text = if memchr::memmem::find(blanked.as_bytes(), CASE.as_bytes()).is_some() {
        blanked
    } else {
        ""
    };
    (1..).zip(lines(text)).filter_map(|(number, line)| {
        let (name, argument) = directive::split(comments::code(line).0);
        (name == CASE).then_some((number, argument))
    })
}

/// Returns the name of each case. A case with no name, or with a duplicate name, is identified by
/// its position in the file, starting at 1.
pub(super) fn names(blanked: &str) -> Vec<String> {
    let arguments: Vec<_> = arguments(blanked).take(CASES).collect();
    // Positions are reserved, so that a case named "2" cannot be confused with the second case.
    let mut taken: HashSet<_> = (1..=arguments.len())
        .map(|position| position.to_string())
        .collect();
    let mut names = Vec::new();
    for (index, (_, argument)) in arguments.into_iter().enumerate() {
        match cases::split_name(argument) {
            Ok((Some(name), _)) if !name.is_empty() && taken.insert(name.into()) => {
                names.push(name.into())
            }
            _ => names.push((index + 1).to_string()),
        }
    }
    names
}

/// Parses the case at the zero-based `index`, and returns it with its line number. Returns `None`
/// if there is no such case. Without `symbols`, the addresses of the program's symbols are guessed.
pub fn read_case(
    source: &str,
    index: usize,
    profile: Profile,
    symbols: Option<&Symbols>,
) -> Option<(u32, Result<Case, Diagnostic>)> {
    let blanked = comments::blank_blocks(source).text;
    let (line, argument) = arguments(&blanked).nth(index)?;
    let case = match symbols {
        Some(symbols) => cases::parse(argument, profile, &|name, wanted| {
            symbols.value_for(name, wanted)
        }),
        None => placeholders::parse_without_program(argument, profile),
    };
    Some((
        line,
        case.map_err(|diagnostic| diagnostic.rebase(&blanked, source).into_error(source)),
    ))
}

/// Estimates the runs of the case at `index` before its program has been assembled. `sets` holds
/// the arguments of `--set`.
pub fn estimate_case(
    source: &str,
    index: usize,
    sets: &[String],
    profile: Profile,
) -> Option<Runs> {
    let blanked = comments::blank_blocks(source).text;
    let (_, argument) = arguments(&blanked).nth(index)?;
    placeholders::estimate(argument, sets, profile)
}

/// Parses the argument of `--set` as an input of a case.
pub fn read_input(
    text: &str,
    profile: Profile,
    symbols: &Symbols,
) -> Result<Input, Box<Diagnostic>> {
    cases::input(text.trim(), profile, &|name, wanted| {
        symbols.value_for(name, wanted)
    })
    .map_err(|diagnostic| diagnostic.into_error(text).into())
}

/// Checks everything in a `.cases` file except the cases themselves, and returns the file's step
/// limit if it sets one.
pub fn read_cases_file(source: &str) -> Result<Option<u64>, Vec<Diagnostic>> {
    check_size(source)?;
    if let Some(cause) = wrong_format::not_plain_text(source) {
        return Err(cause.into_errors(source));
    }
    let comments::Blanked { text, unclosed } = comments::blank_blocks(source);
    let mut errors = RawDiagnostics::default();
    let mut max_steps = None;
    let mut count = 0;
    for line in lines(&text) {
        errors.extend(check_length(line).err());
        let (name, argument) = directive::split(comments::code(line).0);
        count += usize::from(name == CASE);
        match name {
            CASE if count == CASES + 1 => errors.push(too_many(name)),
            "" | CASE | DESCRIPTION => {}
            MAX_STEPS if max_steps.is_some() => errors.push(directive::repeated(name)),
            MAX_STEPS => match directive::effect(name, argument, Profile::COURSE) {
                Ok(Effect::LimitSteps(steps)) => max_steps = Some(steps),
                other => errors.extend(other.err()),
            },
            _ => {
                let diagnostic =
                    RawDiagnostic::new(name, format!("{} does not start a case", quoted(name)));
                errors.push(
                    diagnostic.hint("each line here starts with `.case`, `.max_steps` or `//`"),
                );
            }
        }
    }
    let mut errors = errors.rebase(&text, source);
    errors.extend(unclosed.map(|start| comments::never_closed(source, start)));
    if count == 0 && errors.is_empty() {
        errors.push(RawDiagnostic::new(
            &source[..0],
            "the file has no case, so it would test nothing",
        ));
    }
    if errors.is_empty() {
        Ok(max_steps)
    } else {
        Err(errors.locate(Severity::Error, source))
    }
}

pub(super) fn too_many(at: &str) -> RawDiagnostic<'_> {
    RawDiagnostic::new(at, format!("more than {CASES} cases"))
}

/// Returns an error for each `.case` line of `source` that no program could pass. Such a line
/// cannot be parsed, exceeds a limit, or has a check that divides by zero or overflows for some
/// input whatever the program computes.
///
/// A fault that depends on the program's symbols or results is not reported.
pub fn faults_without_program(
    source: &str,
    profile: Profile,
    initial: InitialState,
) -> Vec<Diagnostic> {
    let blanked = comments::blank_blocks(source).text;
    let mut errors = RawDiagnostics::default();
    for (_, argument) in arguments(&blanked).take(CASES) {
        if errors.is_full() {
            break;
        }
        if let Err(diagnostic) = placeholders::check(argument, profile, initial) {
            errors.push(diagnostic);
        }
    }
    errors
        .rebase(&blanked, source)
        .locate(Severity::Error, source)
}
