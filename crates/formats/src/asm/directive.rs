//! Parses directives, which are the lines that start with a dot.

use super::syntax::Effect;
use crate::diagnostic::{RawDiagnostic, quoted, similar};
use crate::integer;
use crate::limits::STEPS;
use crate::manifest::{Assertion, Names, comparison, is_storable};
use crate::profile::Profile;

pub const DESCRIPTION: &str = ".description";
pub const MAX_STEPS: &str = ".max_steps";
pub const ASSERT: &str = ".assert";
pub const WORD: &str = ".word";
pub const CASE: &str = ".case";
pub const PROFILE: &str = ".profile";
pub const NAMES: [&str; 6] = [DESCRIPTION, MAX_STEPS, ASSERT, CASE, WORD, PROFILE];

/// Splits `code` into its first word, which is a directive's name, and the rest of the line.
pub fn split(code: &str) -> (&str, &str) {
    let (name, rest) = code.split_at(code.find(char::is_whitespace).unwrap_or(code.len()));
    (name, rest.trim())
}

/// Returns the name of the directive that `code` starts with or misspells.
pub fn meant(code: &str) -> Option<&'static str> {
    if !code.starts_with('.') {
        return None;
    }
    let (name, _) = split(code);
    NAMES
        .into_iter()
        .find(|known| name.starts_with(known))
        .or_else(|| similar(name, NAMES))
}

/// Returns whether `code` is an assertion that uses an unknown directive name, such as
/// `.expect D == 1`.
pub fn asserts_by_another_name(code: &str, profile: Profile) -> bool {
    if !code.starts_with('.') {
        return false;
    }
    let (name, argument) = split(code);
    !NAMES.contains(&name) && assertion(argument, 1, profile, &|_, _| Ok(0)).is_ok()
}

/// Parses the directive `name` with its `argument`.
pub fn effect<'a>(
    name: &'a str,
    argument: &'a str,
    profile: Profile,
) -> Result<Effect, RawDiagnostic<'a>> {
    Ok(match name {
        DESCRIPTION => Effect::Describe(description(argument)?),
        MAX_STEPS => {
            Effect::LimitSteps(integer::parse(argument, 1..=STEPS as i64, "the step limit")? as u64)
        }
        ASSERT => Effect::Assert,
        CASE => Effect::Case,
        PROFILE => check_profile(argument, profile).map(|()| Effect::Profile)?,
        WORD => {
            let value = integer::parse(argument, integer::word_range(profile), "the word")?;
            Effect::Word(value as u32 & profile.word_mask())
        }
        _ => {
            let diagnostic =
                RawDiagnostic::new(name, format!("unknown directive {}", quoted(name)));
            return Err(diagnostic
                .hint(format!("the directives are {}", NAMES.join(", ")))
                .suggest(NAMES));
        }
    })
}

/// Returns the error for a second occurrence of a directive that a file may have only once.
pub fn repeated(name: &str) -> RawDiagnostic<'_> {
    RawDiagnostic::new(name, format!("a second `{name}`")).hint("a file has at most one")
}

fn description(text: &str) -> Result<String, RawDiagnostic<'_>> {
    if let Some(control) = text.matches(|c| !is_storable(c)).next() {
        return Err(RawDiagnostic::new(
            control,
            format!(
                "a description cannot hold the control character {}",
                quoted(control)
            ),
        ));
    }
    if text.is_empty() {
        return Err(RawDiagnostic::new(text, "the description is missing"));
    }
    Ok(text.to_owned())
}

/// Parses the argument of `.assert`. `names` resolves the symbols in it.
pub fn assertion<'a>(
    text: &'a str,
    line: u32,
    profile: Profile,
    names: Names,
) -> Result<Assertion, RawDiagnostic<'a>> {
    let malformed = || {
        RawDiagnostic::new(text, "expected `TARGET OP N`").hint("for example `.assert R0 == 42`")
    };
    let (target, op, value) = comparison(text)?.ok_or_else(malformed)?;
    Assertion::parse(target, op, value, line, profile, names)
}

/// Returns the names in the argument of `.profile`.
pub fn profile_names(argument: &str) -> impl Iterator<Item = &str> {
    argument
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|name| !name.is_empty())
}

/// Checks that the argument of `.profile` names the profile that the source is being assembled for.
fn check_profile(argument: &str, profile: Profile) -> Result<(), RawDiagnostic<'_>> {
    match profile_names(argument).next() {
        None => Err(RawDiagnostic::new(
            argument,
            "the profile's name is missing",
        )),
        _ if profile_names(argument).any(|name| name == profile.name()) => Ok(()),
        Some(first) => {
            let diagnostic = RawDiagnostic::new(
                argument,
                format!("this program is for {}, not {profile}", quoted(argument)),
            );
            Err(diagnostic.hint(format!("use `--profile {first}`")))
        }
    }
}
