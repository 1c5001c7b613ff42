//! Recognises a line that was meant as an assertion but is not a valid one. Such a line must be
//! reported, or its file would be mistaken for a file that has no test in it.

use super::directive::{self, ASSERT, DESCRIPTION};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::lines::offset_in;
use crate::symbol::is_symbol_character;

const KEYWORD: &str = "assert";
const SIGNS: [char; 3] = ['=', '<', '>'];

/// If `code` looks like an assertion, returns the reason why it is not one.
///
/// Call this only for lines that are known to be wrong, because a legal line such as `GOTO .assert`
/// also looks like an assertion. Lines that start like `.assert` or `.description` are left to the
/// `directive` module.
pub fn diagnose(code: &str) -> Option<RawDiagnostic<'_>> {
    if matches!(directive::meant(code), Some(ASSERT | DESCRIPTION)) {
        return None;
    }
    if is_appended_to_utf16(code) {
        let diagnostic = RawDiagnostic::new(
            code,
            "this line is not in UTF-16, as the start of the file is",
        );
        return Some(diagnostic.hint("write it again, and save the whole file as UTF-8"));
    }
    let keyword = keyword(code)?;
    let start = offset_in(code, keyword);
    Some(if code[..start].contains(char::is_alphanumeric) {
        RawDiagnostic::new(keyword, "an assertion needs a line of its own")
            .hint("start a new line with `.assert`")
    } else {
        let opening = &code[..start + keyword.len()];
        // Escaping makes a zero-width character visible in the message.
        let message = format!(
            "{} does not start an assertion",
            quoted(&opening.escape_debug().to_string())
        );
        RawDiagnostic::new(opening, message)
            .hint("write `.assert`, with its dot and nothing before it")
    })
}

/// Returns the word in `code` that was meant as `assert`. The context of the word matters as well
/// as its spelling, or `@asset+1` and a stray sentence would count as assertions.
fn keyword(code: &str) -> Option<&str> {
    let last_sign = code.rfind(SIGNS);
    let could_be_a_command =
        !code.starts_with(['@', '(']) && code.ends_with(|c: char| c.is_ascii_digit());
    let words = code
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    for (index, word) in words.enumerate() {
        // In `assertR0`, there is no space between the keyword and its target.
        let word = match word.get(..KEYWORD.len()) {
            Some(start) if start.eq_ignore_ascii_case(KEYWORD) => start,
            _ => word,
        };
        let start = offset_in(code, word);
        let end = start + word.len();
        let is_assigned_to = code[end..].trim_start().starts_with(SIGNS);
        let has_operands =
            last_sign.is_some_and(|sign| sign > end) || (index == 0 && could_be_a_command);
        let allowed_typos = if follows_a_dot(&code[..start]) {
            2
        } else if has_operands && !is_assigned_to {
            1
        } else {
            continue;
        };
        if word.len().abs_diff(KEYWORD.len()) <= allowed_typos
            && strsim::osa_distance(&word.to_ascii_lowercase(), KEYWORD) <= allowed_typos
        {
            return Some(word);
        }
    }
    None
}

/// Returns whether `before` ends in a dot that is not part of a symbol.
fn follows_a_dot(before: &str) -> bool {
    let Some(before) = before.trim_end().strip_suffix('.') else {
        return false;
    };
    !before
        .trim_end_matches('.')
        .ends_with(|c| is_symbol_character(c) || c == '@' || c == '(')
}

/// Returns whether `code` is an ASCII assertion that was appended to a UTF-16 file. A shell's `>>`
/// appends ASCII whatever the file's encoding is. When that text is read as UTF-16, each pair of
/// letters becomes one character.
fn is_appended_to_utf16(code: &str) -> bool {
    let holds_keyword = |bytes_of: fn(u16) -> [u8; 2]| {
        let bytes: Vec<_> = code.encode_utf16().flat_map(bytes_of).collect();
        memchr::memmem::find(&bytes, KEYWORD.as_bytes()).is_some()
    };
    !code.is_ascii() && (holds_keyword(u16::to_le_bytes) || holds_keyword(u16::to_be_bytes))
}
