//! Advice for wrong lines that were meant to use one of the profile's custom mnemonics.

use super::{Context, listed};
use crate::asm::compute::Fields;
use crate::asm::custom;
use crate::diagnostic::{RawDiagnostic, quoted, similar};
use crate::profile::Profile;
use crate::symbol::is_symbol_character;

/// Returns the line `code` with the letter case of a mnemonic corrected, if that makes the line
/// legal.
pub fn with_right_case(code: &str, fields: &Fields, context: &Context) -> Option<String> {
    if context.is_known(fields.computation) {
        return None;
    }
    for name in names(context.profile) {
        for written in [code, fields.computation] {
            let line = code.replacen(written, name, 1);
            if written.eq_ignore_ascii_case(name) && custom::parse(&line, context.profile).is_some()
            {
                return Some(line);
            }
        }
    }
    None
}

/// Returns a hint for a line that misuses or misspells a mnemonic, or that has an operator which
/// occurs only in a mnemonic.
pub fn hint(code: &str, fields: &Fields, context: &Context) -> Option<String> {
    let profile = context.profile;
    let computation = fields.computation;
    if context.is_known(computation) {
        return None;
    }
    let whole_words = || {
        profile
            .mnemonics()
            .words
            .iter()
            .map(|(name, _)| name.as_str())
    };
    if let Some(name) =
        whole_words().find(|&name| computation.split_whitespace().next() == Some(name))
    {
        return Some(format!(
            "{} is a whole instruction, with no destination, operand or jump",
            quoted(name)
        ));
    }
    if let Some(name) = similar(code, whole_words()) {
        return Some(format!("did you mean {}?", quoted(name)));
    }
    let is_new_operator =
        |c: char| !is_symbol_character(c) && !c.is_whitespace() && !"+-&|!=;".contains(c);
    let has_their_operator =
        names(profile).any(|name| name.contains(|c| is_new_operator(c) && computation.contains(c)));
    if has_their_operator {
        return all(profile);
    }
    // Every standard computation is within a few edits of every short mnemonic, so only longer
    // mnemonics are suggested as corrections.
    let computations = profile
        .mnemonics()
        .computations
        .iter()
        .map(|(name, _)| name.as_str());
    let name = similar(
        computation,
        computations.filter(|name| name.len() > "D+A".len()),
    )?;
    Some(format!("did you mean {}?", quoted(name)))
}

/// Sets the hint to `rule`, followed by a list of the profile's mnemonics if there are any.
pub fn with_rule<'a>(
    diagnostic: RawDiagnostic<'a>,
    rule: &str,
    profile: Profile,
) -> RawDiagnostic<'a> {
    match all(profile) {
        Some(all) => diagnostic.hint(format!("{rule}; {all}")),
        None => diagnostic.hint(rule),
    }
}

/// Returns a clause that lists the profile's mnemonics, or `None` if the profile has none.
fn all(profile: Profile) -> Option<String> {
    const SHOWN: usize = 16;
    let shown: Vec<_> = names(profile).take(SHOWN).map(str::to_owned).collect();
    let more = if names(profile).count() > SHOWN {
        " and more"
    } else {
        ""
    };
    if shown.is_empty() {
        None
    } else {
        Some(format!(
            "the profile {profile} adds {}{more}",
            listed(&shown)
        ))
    }
}

fn names(profile: Profile) -> impl Iterator<Item = &'static str> {
    let mnemonics = profile.mnemonics();
    mnemonics
        .computations
        .iter()
        .chain(&mnemonics.words)
        .map(|(name, _)| name.as_str())
}
