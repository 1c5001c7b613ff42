//! Separates code from comments without moving any byte, so that an offset in the code is also an
//! offset in the source.

use std::borrow::Cow;

use super::directive;
use crate::diagnostic::RawDiagnostic;
use crate::lines::{lines, offset_in, trim};

/// A source whose block comments have been replaced by spaces.
pub struct Blanked<'a> {
    /// The source, with a space in place of each byte of a `/* */` comment. Line endings are kept.
    pub text: Cow<'a, str>,
    /// The offset of a `/*` that is never closed.
    pub unclosed: Option<usize>,
}

/// Replaces the block comments of `source` by spaces. A `/*` in a `//` comment or in a description
/// does not start a comment.
pub fn blank_blocks(source: &str) -> Blanked<'_> {
    if !source.contains("/*") {
        return Blanked {
            text: source.into(),
            unclosed: None,
        };
    }
    let mut text = String::with_capacity(source.len());
    let mut blank = |part: &str| {
        text.push_str(&source[text.len()..offset_in(source, part)]);
        text.extend(std::iter::repeat_n(' ', part.len()));
    };
    let mut unclosed = None;
    for line in lines(source) {
        let mut rest = line;
        let mut seen_code = false;
        loop {
            if unclosed.is_some() {
                let end = rest.find("*/").map(|end| end + 2);
                blank(&rest[..end.unwrap_or(rest.len())]);
                let Some(end) = end else { break };
                rest = &rest[end..];
                unclosed = None;
            }
            let Some(start) = rest
                .as_bytes()
                .windows(2)
                .position(|pair| pair == b"/*" || pair == b"//")
            else {
                break;
            };
            let code = rest[..start].trim();
            let opener = &rest[start..start + 2];
            if opener == "//" || (!seen_code && directive::split(code).0 == directive::DESCRIPTION)
            {
                break;
            }
            seen_code |= !code.is_empty();
            blank(opener);
            rest = &rest[start + 2..];
            unclosed = Some(offset_in(source, opener));
        }
    }
    text.push_str(&source[text.len()..]);
    Blanked {
        text: text.into(),
        unclosed,
    }
}

/// Returns the error for a block comment that is never closed. `start` is the offset of the `/*`.
pub fn never_closed(source: &str, start: usize) -> RawDiagnostic<'_> {
    RawDiagnostic::new(&source[start..start + 2], "this comment is never closed")
        .hint("end it with `*/`")
}

/// Splits a blanked line into its code and the text of its `//` comment, and trims both.
pub fn split(line: &str) -> (&str, &str) {
    let (code, comment) = line.split_at(start(line));
    (
        trim(code),
        trim(comment.get("//".len()..).unwrap_or_default()),
    )
}

/// Returns the offset of the `//` comment in a blanked line, or the line's length if there is no
/// comment.
pub fn start(line: &str) -> usize {
    line.as_bytes()
        .windows(2)
        .position(|pair| pair == b"//")
        .unwrap_or(line.len())
}

/// Returns the code of a blanked line, and whether that code is a directive written after `//!`.
/// Other assemblers treat such a directive as a comment.
pub fn code(line: &str) -> (&str, bool) {
    let (code, _) = split(line);
    if code.is_empty()
        && let Some(text) = after_directive_mark(line)
        && directive::NAMES.contains(&directive::split(text).0)
    {
        return (text, true);
    }
    (code, false)
}

/// Returns the text after `//!` on a blanked line, without any further comment.
pub fn after_directive_mark(line: &str) -> Option<&str> {
    Some(split(line[start(line)..].strip_prefix("//!")?).0)
}
