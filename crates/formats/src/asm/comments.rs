//! Separates code from comments without moving a byte, so that a position in the code is one in the source.

use std::borrow::Cow;

use super::directive;
use crate::diagnostic::Complaint;
use crate::lines::{lines, offset_in, trim};

pub struct Blanked<'a> {
    /// The source with a space for each byte of a `/* */` comment. Line ends stay.
    pub text: Cow<'a, str>,
    /// The offset of a `/*` that nothing closes.
    pub unclosed: Option<usize>,
}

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
        let (mut rest, mut seen_code) = (line, false);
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
            let (code, opener) = (rest[..start].trim(), &rest[start..start + 2]);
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

/// `start` is the offset of the `/*`.
pub fn never_closed(source: &str, start: usize) -> Complaint<'_> {
    Complaint::new(&source[start..start + 2], "this comment is never closed")
        .hint("end it with `*/`")
}

/// The code of a blanked line and the text of its `//` comment, both trimmed.
pub fn split(line: &str) -> (&str, &str) {
    let (code, comment) = line.split_at(start(line));
    (
        trim(code),
        trim(comment.get("//".len()..).unwrap_or_default()),
    )
}

/// Where the `//` comment of a blanked line starts, or else the line's length.
pub fn start(line: &str) -> usize {
    line.as_bytes()
        .windows(2)
        .position(|pair| pair == b"//")
        .unwrap_or(line.len())
}

/// The code of a blanked line, and whether it is a directive behind `//!`, which other assemblers take for a comment.
pub fn code(line: &str) -> (&str, bool) {
    let (code, _) = split(line);
    let is_directive = |text: &&str| directive::NAMES.contains(&directive::split(text).0);
    let hidden = if code.is_empty() {
        behind_mark(line).filter(is_directive)
    } else {
        None
    };
    (hidden.unwrap_or(code), hidden.is_some())
}

/// What follows `//!` on a blanked line, without a comment of its own.
pub fn behind_mark(line: &str) -> Option<&str> {
    Some(split(line[start(line)..].strip_prefix("//!")?).0)
}
