//! The comment that an image puts beside each word.

use crate::hack::diagnostic::excerpt;
use crate::hack::manifest::Comments;

/// Shares of `WORD_COMMENT_BYTES`, so that a long line does not push out what it was lowered to.
const SOURCE_SHARE: usize = 230;
const LOWERED_SHARE: usize = 80;

/// A source line, as written.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u32,
    pub text: &'a str,
    pub code: &'a str,
    pub remark: &'a str,
}

/// One of the instructions that a Hack+ line becomes.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    /// From 1.
    pub index: usize,
    pub count: usize,
    pub text: &'a str,
}

pub fn word(level: Comments, address: usize, line: Line, part: Option<Part>) -> Option<String> {
    if level == Comments::None {
        return None;
    }
    let (position, lowered) = part.map_or_else(Default::default, |Part { index, count, text }| {
        (format!(" [{index}/{count}]"), format!(" => {}", excerpt(text, LOWERED_SHARE)))
    });
    let number = line.number;
    if level == Comments::Full {
        let text = excerpt(line.text.trim(), SOURCE_SHARE);
        return Some(format!("ROM[{address:04}] L{number}: {text}{position}{lowered}"));
    }
    let code = excerpt(line.code, SOURCE_SHARE);
    let separator = if line.remark.is_empty() { "" } else { " // " };
    let remark = excerpt(line.remark, SOURCE_SHARE - code.len());
    Some(format!("ROM[{address:04}] L{number}{position} {code}{lowered}{separator}{remark}"))
}
