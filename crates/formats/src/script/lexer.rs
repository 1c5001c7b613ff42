//! Splits a script into words and punctuation, and drops its comments.

use super::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Quoted,
    /// One of `,`, `;` and `!`.
    Terminator,
    Open,
    Close,
    UnclosedQuote,
    UnclosedComment,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// The token as written, including any quotes.
    pub text: &'a str,
    pub place: Place,
}

impl<'a> Token<'a> {
    pub fn is_argument(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Quoted)
    }

    /// Returns the text of the token without its quotes.
    pub fn content(&self) -> &'a str {
        if self.kind == TokenKind::Quoted {
            &self.text[1..self.text.len() - 1]
        } else {
            self.text
        }
    }
}

pub struct Lexer<'a> {
    rest: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            line: 1,
            column: 1,
        }
    }

    /// Consumes `bytes` bytes and returns them. Lines are counted as [`crate::lines()`] counts
    /// them, which relies on no caller stopping between a CR and its LF.
    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        let mut previous = ' ';
        for c in taken.chars() {
            match c {
                '\n' if previous == '\r' => {}
                '\n' | '\r' => {
                    self.line += 1;
                    self.column = 1;
                }
                _ => self.column += 1,
            }
            previous = c;
        }
        self.rest = rest;
        taken
    }

    /// Skips whitespace and comments. Stops at a token, at a `/*` that is never closed, or at the
    /// end of the text.
    fn skip_blanks(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            if self.rest.starts_with("//") {
                self.advance(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
            } else if let Some(inside) = self
                .rest
                .strip_prefix("/*")
                .and_then(|rest| rest.find("*/"))
            {
                self.advance(inside + "/**/".len());
            } else {
                return;
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let rest = self.rest;
        let (kind, bytes) = match rest.chars().next()? {
            ',' | ';' | '!' => (TokenKind::Terminator, 1),
            '{' => (TokenKind::Open, 1),
            '}' => (TokenKind::Close, 1),
            '"' => match rest[1..].find(['"', '\n', '\r']).map(|inside| inside + 1) {
                Some(end) if rest[end..].starts_with('"') => (TokenKind::Quoted, end + 1),
                end => (TokenKind::UnclosedQuote, end.unwrap_or(rest.len())),
            },
            _ if rest.starts_with("/*") => (TokenKind::UnclosedComment, rest.len()),
            _ => (TokenKind::Word, word_length(rest)),
        };
        let line = self.line;
        let column = self.column;
        let text = self.advance(bytes);
        Some(Token {
            kind,
            text,
            place: Place {
                line,
                column,
                width: text.chars().count() as u32,
            },
        })
    }
}

fn word_length(text: &str) -> usize {
    let ends_word = |&(index, c): &(usize, char)| match c {
        ',' | ';' | '!' | '{' | '}' | '"' => true,
        '/' => text[index + 1..].starts_with(['/', '*']),
        _ => c.is_whitespace(),
    };
    text.char_indices()
        .find(ends_word)
        .map_or(text.len(), |(index, _)| index)
}
