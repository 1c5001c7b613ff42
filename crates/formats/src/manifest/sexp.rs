//! The S-expressions that a manifest is written in, and their parser.

use std::borrow::Cow;

use super::MARK;
use crate::diagnostic::RawDiagnostic;
use crate::limits::{MANIFEST_NESTING, MANIFEST_NODES};

/// Each character that is escaped in a string, with the letter that follows the backslash.
pub const ESCAPES: [(char, char); 7] = [
    ('"', '"'),
    ('\\', '\\'),
    ('\n', 'n'),
    ('\r', 'r'),
    ('\t', 't'),
    ('\u{8}', 'b'),
    ('\u{c}', 'f'),
];

#[derive(Debug)]
pub struct Node<'a> {
    /// The text that the node was parsed from: an atom's text, or a list's opening parenthesis.
    /// This is empty for a node that the writer built.
    pub at: &'a str,
    pub value: Value<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    /// A symbol or an integer.
    Atom(Cow<'a, str>),
    Text(String),
    List(Vec<Node<'a>>),
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// Returns whether a string in a manifest can contain `c`.
pub fn is_storable(c: char) -> bool {
    !c.is_control() || ESCAPES.iter().any(|&(plain, _)| plain == c)
}

/// Parses the single list in `lines`. There must be at least one line, and each line must start
/// with the mark.
pub fn parse<'a>(lines: &[&'a str]) -> Result<Node<'a>, RawDiagnostic<'a>> {
    let mut open: Vec<(&str, Vec<Node>)> = Vec::new();
    let mut whole = None;
    let mut nodes = 0;
    for line in lines {
        let mut rest = line.trim_start()[MARK.len()..].trim_start();
        while let Some(first) = rest.chars().next() {
            let (at, value) = match first {
                '(' | ')' => (&rest[..1], None),
                '"' => string(rest).map(|(at, text)| (at, Some(Value::Text(text))))?,
                _ => {
                    let end = rest
                        .find(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | '"'))
                        .unwrap_or(rest.len());
                    (&rest[..end], Some(Value::Atom(rest[..end].into())))
                }
            };
            rest = rest[at.len()..].trim_start();
            if whole.is_some() {
                return Err(RawDiagnostic::new(
                    at,
                    if first == '(' {
                        "a second manifest"
                    } else {
                        "text after the manifest"
                    },
                ));
            }
            nodes += usize::from(first != ')');
            if nodes > MANIFEST_NODES {
                return Err(RawDiagnostic::new(
                    at,
                    format!("the manifest has more than {MANIFEST_NODES} nodes"),
                ));
            }
            let node = match value {
                Some(value) => Node { at, value },
                None if first == ')' => {
                    let (at, items) = open
                        .pop()
                        .ok_or_else(|| RawDiagnostic::new(at, "this `)` closes nothing"))?;
                    Node {
                        at,
                        value: Value::List(items),
                    }
                }
                None if open.len() == MANIFEST_NESTING => {
                    return Err(RawDiagnostic::new(
                        at,
                        format!("the manifest nests deeper than {MANIFEST_NESTING}"),
                    ));
                }
                None => {
                    open.push((at, Vec::new()));
                    continue;
                }
            };
            match open.last_mut() {
                Some((_, items)) => items.push(node),
                None if first == ')' => whole = Some(node),
                None => return Err(RawDiagnostic::new(at, "expected `(artifact ...)`")),
            }
        }
    }
    whole.ok_or_else(|| match open.last() {
        Some((at, _)) => RawDiagnostic::new(at, "this `(` is never closed"),
        None => RawDiagnostic::new(lines[0], "the manifest is empty"),
    })
}

/// Parses the string at the start of `text`. Returns the string as written, and its value with the
/// escapes resolved.
fn string(text: &str) -> Result<(&str, String), RawDiagnostic<'_>> {
    let mut meant = String::new();
    let mut chars = text.char_indices().skip(1);
    while let Some((index, c)) = chars.next() {
        let here = &text[index..index + c.len_utf8()];
        match c {
            '"' => return Ok((&text[..=index], meant)),
            '\\' => {
                let letter = chars.next().map(|(_, letter)| letter);
                let escape = ESCAPES
                    .iter()
                    .find(|&&(_, escaped)| Some(escaped) == letter);
                meant.push(
                    escape
                        .ok_or_else(|| RawDiagnostic::new(here, "unknown escape in a string"))?
                        .0,
                );
            }
            _ if c.is_control() => {
                return Err(RawDiagnostic::new(here, "a control character in a string"));
            }
            _ => meant.push(c),
        }
    }
    Err(RawDiagnostic::new(
        &text[..1],
        "this string is never closed",
    ))
}
