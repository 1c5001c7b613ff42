//! Handles what a profile adds to the language: its custom mnemonics, and the `.profile` line of a
//! program that needs them.

use super::compute::{self, Fields};
use super::{comments, directive, hackplus};
use crate::encoding::{self, Compute};
use crate::lines::lines;
use crate::profile::Profile;

const MAX_MNEMONIC_BYTES: usize = 16;

/// The line number of a `.profile` directive, and the profiles that it names.
#[derive(Clone, Debug, PartialEq)]
pub struct ProfileLine {
    pub line: u32,
    pub names: Vec<String>,
}

/// A line that uses one of the profile's custom mnemonics.
pub struct CustomInstruction {
    pub mnemonic: &'static str,
    pub word: u32,
    /// A standard instruction that appears to use the same registers. The warnings are based on it.
    pub like: Compute,
}

/// Parses `code` as an instruction that uses one of the profile's custom mnemonics.
pub fn parse(code: &str, profile: Profile) -> Option<CustomInstruction> {
    for (name, word) in &profile.mnemonics().words {
        // Spaces are allowed in a mnemonic such as `SP++ = D`, as in any assignment. They are not
        // ignored in other mnemonics: `INC A` is Hack+, and not the mnemonic `INCA`.
        if name == code || (name.contains(['=', ';']) && is_spelling_of(name, code)) {
            return Some(CustomInstruction {
                mnemonic: name,
                word: *word,
                like: compute::unknown(),
            });
        }
    }
    let mut fields = Fields::of(code);
    // The `=` may be part of the computation, as in `D==A;JNE`.
    let before_jump = code.split(';').next().unwrap_or(code);
    if computation(before_jump, profile).is_some() {
        fields = Fields {
            destination: None,
            computation: before_jump,
            jump: fields.jump,
        };
    }
    let (name, word) = computation(fields.computation, profile)?;
    let read = ["M", "A"]
        .into_iter()
        .find(|register| name.contains(register))
        .unwrap_or("D");
    let like = compute::of_fields(&Fields {
        computation: read,
        ..fields
    })?;
    Some(CustomInstruction {
        mnemonic: name,
        word: word | like.destination_and_jump(),
        like,
    })
}

/// Returns the name and the word of the custom computation that `text` spells, if there is one.
pub fn computation(text: &str, profile: Profile) -> Option<&'static (String, u32)> {
    profile
        .mnemonics()
        .computations
        .iter()
        .find(|(name, _)| is_spelling_of(name, text))
}

fn is_spelling_of(name: &str, text: &str) -> bool {
    name.chars().eq(text.chars().filter(|c| !c.is_whitespace()))
}

/// Checks that a profile may define a mnemonic called `name`. The error gives the reason.
pub fn check_mnemonic(name: &str, is_computation: bool) -> Result<(), String> {
    let has_own_syntax =
        name.starts_with(['@', '(', '.']) || name.contains("//") || name.contains("/*");
    if has_own_syntax
        || !(1..=MAX_MNEMONIC_BYTES).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_graphic())
    {
        let marks = "no space or comment in it, and no `@`, `(` or `.` at its start";
        Err(format!(
            "a mnemonic is 1 to {MAX_MNEMONIC_BYTES} ASCII characters, with {marks}"
        ))
    } else if compute::parse(name).is_some() || hackplus::find(name).is_some() {
        Err(format!("`{name}` has a meaning already"))
    } else if is_computation && name.contains(';') {
        Err("a computation cannot have a `;`, which starts its jump; put a whole instruction in `words`".into())
    } else {
        Ok(())
    }
}

/// Returns a warning if the `word` of a custom mnemonic is also the encoding of a standard
/// instruction.
pub fn clash_with_standard(mnemonic: &str, word: u32, profile: Profile) -> Option<String> {
    let standard = encoding::standard_spelling(word, profile)?;
    let word = profile.hex(word);
    Some(format!(
        "`{mnemonic}` has the bits of the standard instruction `{standard}` ({word}), so both do the same"
    ))
}

/// Finds the first `.profile` line that names a profile, without building a syntax tree. The names
/// on later `.profile` lines are included, so that the source is assembled and the duplicate is
/// reported.
pub fn profile_line(source: &str) -> Option<ProfileLine> {
    if !source.contains(directive::PROFILE) {
        return None;
    }
    let blanked = comments::blank_blocks(source).text;
    let mut found = None;
    for (line, text) in (1..).zip(lines(&blanked)) {
        let (name, argument) = directive::split(comments::code(text).0);
        if name != directive::PROFILE {
            continue;
        }
        for profile in directive::profile_names(argument) {
            let first = found.get_or_insert(ProfileLine {
                line,
                names: Vec::new(),
            });
            first.names.push(profile.to_owned());
        }
    }
    found
}
