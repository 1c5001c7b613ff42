//! What a profile adds to the language: its own mnemonics, and the `.profile` line of a program that needs them.

use super::compute::{self, Fields};
use super::{comments, directive, hackplus};
use crate::hack::diagnostic::{Complaint, quoted};
use crate::hack::encoding::Compute;
use crate::hack::lines::lines;
use crate::hack::profile::Profile;

const LONGEST_MNEMONIC: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct ProfileLine {
    pub line: u32,
    pub names: Vec<String>,
}

/// The word of `code`, and a standard instruction that seems to use the same registers.
pub fn parse(code: &str, profile: Profile) -> Option<(u32, Compute)> {
    let mnemonics = profile.mnemonics();
    if let Some((_, word)) = mnemonics.words.iter().find(|(name, _)| name == code) {
        return Some((*word, compute::unknown()));
    }
    let fields = Fields::of(code);
    let is_written = |name: &str| name.chars().eq(fields.computation.chars().filter(|c| !c.is_whitespace()));
    let (name, word) = mnemonics.computations.iter().find(|(name, _)| is_written(name))?;
    let read = ["M", "A"].into_iter().find(|register| name.contains(register)).unwrap_or("D");
    let like = compute::of_fields(&Fields { computation: read, ..fields })?;
    Some((word | like.destination_and_jump(), like))
}

/// Says why a profile cannot have this mnemonic.
pub fn check_mnemonic(name: &str) -> Result<(), String> {
    let has_own_syntax =
        name.starts_with(['@', '(', '.']) || ["=", ";", "//", "/*"].iter().any(|mark| name.contains(mark));
    if has_own_syntax
        || !(1..=LONGEST_MNEMONIC).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_graphic())
    {
        let marks = "no space, `=`, `;` or comment in it, and no `@`, `(` or `.` at its start";
        Err(format!("a mnemonic is 1 to {LONGEST_MNEMONIC} ASCII characters, with {marks}"))
    } else if compute::computation(name).is_some() || hackplus::find(name).is_some() {
        Err(format!("`{name}` has a meaning already"))
    } else {
        Ok(())
    }
}

fn names(argument: &str) -> impl Iterator<Item = &str> {
    argument.split(|c: char| c.is_whitespace() || c == ',').filter(|name| !name.is_empty())
}

/// The first `.profile` that names any. The names of a second count too, so that its error is seen. It builds no tree.
pub fn profile_line(source: &str) -> Option<ProfileLine> {
    if !source.contains(directive::PROFILE) {
        return None;
    }
    let text = comments::blank_blocks(source).text;
    let all = (1..).zip(lines(&text)).filter_map(|(line, text)| {
        let (name, argument) = directive::split(comments::code(text).0);
        let names: Vec<_> = names(argument).map(str::to_owned).collect();
        (name == directive::PROFILE && !names.is_empty()).then_some(ProfileLine { line, names })
    });
    all.reduce(|first, next| ProfileLine { names: [first.names, next.names].concat(), ..first })
}

/// Holds the argument of `.profile` against the profile that the source is being assembled for.
pub fn check_profile(argument: &str, profile: Profile) -> Result<(), Complaint<'_>> {
    match names(argument).next() {
        None => Err(Complaint::new(argument, "the profile's name is missing")),
        _ if names(argument).any(|name| name == profile.name()) => Ok(()),
        Some(first) => {
            let complaint =
                Complaint::new(argument, format!("this program is for {}, not {profile}", quoted(argument)));
            Err(complaint.hint(format!("use `--profile {first}`")))
        }
    }
}
