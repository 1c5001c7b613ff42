//! Splits Sail into tokens, leaving out comments and whitespace. Text that Sail would refuse is
//! split in an arbitrary but harmless way.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Source,
    /// The syntax of a `.sail_project` file, in which `$` starts a variable and a file name is a
    /// single word.
    Project,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A name, a keyword or a number.
    Word,
    /// A string literal, including its quotes.
    String,
    /// A directive, from its `$` to the end of the line or to a comment.
    Directive,
    /// Any other single character.
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The byte offset of the token.
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn unquoted(&self) -> &'a str {
        self.text.trim_matches('"')
    }
}

pub(super) fn tokens(text: &str, syntax: Syntax) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = after_comments(rest);
        let (kind, length) = measure(rest, syntax)?;
        let token = Token {
            kind,
            text: &rest[..length],
            start: text.len() - rest.len(),
        };
        rest = &rest[length..];
        Some(token)
    })
}

/// Returns the number of the line that contains the byte at `offset`, counting from 1.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count()
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '\'' | '?' | '#')
}

/// Returns the kind and the length of the token at the start of `text`.
fn measure(text: &str, syntax: Syntax) -> Option<(Kind, usize)> {
    let first = text.chars().next()?;
    Some(match syntax {
        _ if first == '"' => (Kind::String, string_length(text)),
        Syntax::Source if starts_directive(text) => (Kind::Directive, directive_length(text)),
        Syntax::Source if is_name_character(first) => (
            Kind::Word,
            text.find(|c| !is_name_character(c)).unwrap_or(text.len()),
        ),
        Syntax::Project if text.starts_with("..") => (Kind::Word, 2),
        Syntax::Project if is_name_character(first) || first == '$' => {
            (Kind::Word, project_word_length(text))
        }
        _ => (Kind::Symbol, first.len_utf8()),
    })
}

/// Returns whether `text` starts with a directive that extends to the end of its line.
/// `$[attribute]` and `$name { … }` consist of ordinary tokens instead.
fn starts_directive(text: &str) -> bool {
    let Some(named) = text.strip_prefix('$') else {
        return false;
    };
    let argument = named
        .trim_start_matches(is_name_character)
        .trim_start_matches([' ', '\t']);
    named.starts_with(is_name_character) && !argument.starts_with('{')
}

fn directive_length(text: &str) -> usize {
    let ends_here = |at: &usize| {
        matches!(
            text.as_bytes()[*at..],
            [b'\n', ..] | [b'/', b'/' | b'*', ..]
        )
    };
    (0..text.len()).find(ends_here).unwrap_or(text.len())
}

fn project_word_length(text: &str) -> usize {
    let ends_here = |at: &usize| match text.as_bytes()[*at..] {
        [b'.', b'.', ..] => true,
        [b'.' | b'-', ..] => false,
        _ => !is_name_character(text.as_bytes()[*at].into()),
    };
    (1..text.len()).find(ends_here).unwrap_or(text.len())
}

fn string_length(text: &str) -> usize {
    const LONG: &str = "\"\"\"";
    let quote = if text.starts_with(LONG) { LONG } else { "\"" };
    let mut at = quote.len();
    while at < text.len() {
        match &text.as_bytes()[at..] {
            [b'\\', ..] => at += 2,
            rest if rest.starts_with(quote.as_bytes()) => return at + quote.len(),
            _ => at += 1,
        }
    }
    text.len()
}

fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        text = match text.as_bytes() {
            [b'/', b'/', ..] => text.split_once('\n').map_or("", |(_, rest)| rest),
            [b'/', b'*', ..] => after_block_comment(text),
            _ => return text,
        };
    }
}

/// Returns the text after the block comment at the start of `text`. Sail's block comments nest.
fn after_block_comment(text: &str) -> &str {
    let mut depth = 0;
    let mut at = 0;
    while at < text.len() {
        match text.as_bytes()[at..] {
            [b'*', b'/', ..] if depth == 1 => return &text[at + 2..],
            [b'*', b'/', ..] => {
                depth -= 1;
                at += 2;
            }
            [b'/', b'*', ..] => {
                depth += 1;
                at += 2;
            }
            _ => at += 1,
        }
    }
    ""
}
