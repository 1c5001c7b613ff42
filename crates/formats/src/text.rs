//! Makes users' text safe to print, and finds the name that a user probably meant.

use std::borrow::Cow;

/// Escapes each character of `text` that could control a terminal or end a line, as in `\u{1b}`.
/// Tabs are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unsafe_to_print)
}

/// Like [`printable`], but also escapes invisible characters. Use this for text that an error is
/// about, where an invisible character may be the cause.
pub fn visible(text: &str) -> Cow<'_, str> {
    escaped(text, |c| is_unsafe_to_print(c) || is_invisible(c))
}

fn escaped(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if needs_escape(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Returns whether `c` has no width, or looks like a plain space but is not one.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
        || (c.is_whitespace() && !c.is_ascii())
}

/// Returns whether printing `c` could control a terminal, end a line or change the direction of
/// text.
pub fn is_unsafe_to_print(c: char) -> bool {
    // The ranges are Unicode's line and paragraph separators and its bidirectional controls.
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the candidate that `name` most likely misspells, if any candidate is close enough.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = name.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::osa_distance(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Returns the file that was probably meant to be called `name`. For `Mult.asm`, that could be
/// `Mult.asm.txt`, `Mult (1).asm` or `Mlut.asm`.
pub fn near_file<'a>(name: &str, files: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let (stem, extension) = name.split_at(name.rfind('.')?);
    let is_near = |file: &&str| {
        let file = file.to_lowercase();
        let is_alike = |own: &str| {
            stem.len() > 2 && (own.contains(stem) || strsim::osa_distance(own, stem) == 1)
        };
        file.starts_with(&name)
            || file == format!("{stem}.txt")
            || file.strip_suffix(extension).is_some_and(is_alike)
    };
    files.iter().copied().find(is_near)
}
