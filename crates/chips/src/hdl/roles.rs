//! Tells what each name in a chip's text stands for. Unlike the parser, this never fails, so an
//! editor can use it on a chip that is still being typed.

use std::ops::Range;

use super::lexer::{is_word, split_token};

#[derive(Clone, Debug, PartialEq)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    pub role: Role<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role<'a> {
    ChipName,
    /// The declaration of one of the chip's own pins.
    Pin {
        is_input: bool,
        width: usize,
    },
    Part,
    /// The left side of a wire.
    PartPin {
        part: &'a str,
    },
    /// The right side of a wire, which is connected to `pin` of `part`.
    Signal {
        part: &'a str,
        pin: &'a str,
    },
}

/// Returns the names in `text`, without keywords and subscripts.
pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::<Word>::new();
    let mut rest = text;
    // This is the role of the next name, or `None` if no name is expected.
    let mut next = None;
    let mut is_in_subscript = false;
    loop {
        let token;
        (token, rest) = split_token(rest);
        let is_in_parts = matches!(
            next,
            Some(Role::Part | Role::PartPin { .. } | Role::Signal { .. })
        );
        let last = words.last().map_or("", |word| word.text);
        let pin = |is_input| Some(Role::Pin { is_input, width: 1 });
        match (token, next) {
            ("", _) => return words,
            ("CHIP", _) if !is_in_parts => next = Some(Role::ChipName),
            ("IN" | "OUT", _) if !is_in_parts => next = pin(token == "IN"),
            ("PARTS", _) => next = Some(Role::Part),
            ("[", _) => is_in_subscript = true,
            ("(", Some(Role::Part)) => next = Some(Role::PartPin { part: last }),
            ("=", Some(Role::PartPin { part })) => next = Some(Role::Signal { part, pin: last }),
            (",", Some(Role::Signal { part, .. })) => next = Some(Role::PartPin { part }),
            (")" | ";", _) if is_in_parts => next = Some(Role::Part),
            (";" | "{" | "}", _) => next = None,
            _ if !is_word(token) => {}
            _ if is_in_subscript => {
                if let Some(Word {
                    role: Role::Pin { width, .. },
                    ..
                }) = words.last_mut()
                {
                    *width = token.parse().unwrap_or(1);
                }
            }
            (_, Some(role)) => {
                let end = text.len() - rest.len();
                words.push(Word {
                    text: token,
                    span: end - token.len()..end,
                    role,
                });
            }
            (_, None) => {}
        }
        is_in_subscript &= token == "[" || is_word(token);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_that_is_being_typed_has_roles() {
        let text = "CHIP X { IN a[16]; OUT o; // b\nPARTS: Not(in=a[3], out=n; Or(a";
        let found: Vec<_> = words(text)
            .into_iter()
            .map(|word| (&text[word.span], word.role))
            .collect();
        let part = "Not";
        let expected = [
            ("X", Role::ChipName),
            (
                "a",
                Role::Pin {
                    is_input: true,
                    width: 16,
                },
            ),
            (
                "o",
                Role::Pin {
                    is_input: false,
                    width: 1,
                },
            ),
            ("Not", Role::Part),
            ("in", Role::PartPin { part }),
            ("a", Role::Signal { part, pin: "in" }),
            ("out", Role::PartPin { part }),
            ("n", Role::Signal { part, pin: "out" }),
            ("Or", Role::Part),
            ("a", Role::PartPin { part: "Or" }),
        ];
        assert_eq!(found, expected);
    }
}
