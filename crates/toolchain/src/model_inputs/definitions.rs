//! Splits a Sail source into its top-level definitions, and reads the C binding of a `val`.

use std::ops::Range;

use super::sail_text::{self, Kind, Syntax, Token};

/// Outside brackets, each of these keywords starts a definition. `let` can also start an
/// expression, so a function with such a body is split in two. Neither part then equals a whole
/// function, so the function counts as changed.
const KEYWORDS: [&str; 21] = [
    "bitfield",
    "constraint",
    "default",
    "end",
    "enum",
    "function",
    "infix",
    "infixl",
    "infixr",
    "let",
    "mapping",
    "newtype",
    "overload",
    "private",
    "register",
    "scattered",
    "struct",
    "termination_measure",
    "type",
    "union",
    "val",
];

pub(super) struct Definition<'a> {
    /// A definition always has at least one token.
    pub tokens: Vec<Token<'a>>,
}

/// The C binding of a `val`, as in `= pure { c: "name" }`.
pub(super) struct Binding<'a> {
    pub c_name: &'a str,
    /// The range of bytes that the binding occupies in the source.
    pub span: Range<usize>,
}

pub(super) fn definitions(text: &str) -> Vec<Definition<'_>> {
    let mut definitions: Vec<Definition> = Vec::new();
    let mut depth = 0_usize;
    for token in sail_text::tokens(text, Syntax::Source) {
        // A `$` starts either a directive or an attribute of the following definition.
        let starts = depth == 0 && (KEYWORDS.contains(&token.text) || token.text.starts_with('$'));
        match definitions.last_mut() {
            Some(last) if !starts => last.tokens.push(token),
            _ => definitions.push(Definition {
                tokens: vec![token],
            }),
        }
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    definitions
}

impl<'a> Definition<'a> {
    pub fn keyword(&self) -> &'a str {
        self.tokens[0].text
    }

    /// Returns the name that is being defined.
    pub fn name(&self) -> Option<&'a str> {
        let mut after_keyword = &self.tokens[1..];
        // A function's termination measure comes before its name.
        if after_keyword.first()?.text == "{" {
            after_keyword =
                &after_keyword[after_keyword.iter().position(|token| token.text == "}")?..];
        }
        let name = after_keyword
            .iter()
            .find(|token| token.kind == Kind::Word && token.text != "clause")?;
        Some(name.text)
    }

    /// Returns the tokens that determine the meaning of the definition. The binding of a `val` and
    /// the initial value of a register are left out.
    pub fn meaning(&self) -> Vec<&'a str> {
        let left_out = match self.keyword() {
            "val" => self.binding().map(|binding| binding.span),
            "register" => self
                .tokens
                .iter()
                .find(|token| token.text == "=")
                .map(|equals| equals.start..usize::MAX),
            _ => None,
        };
        let left_out = left_out.unwrap_or_default();
        self.tokens
            .iter()
            .filter(|token| !left_out.contains(&token.start))
            .map(|token| token.text)
            .collect()
    }

    /// Returns the C binding, if this is a `val` that has one for Sail's C back end.
    pub fn binding(&self) -> Option<Binding<'a>> {
        let [keyword, _, equals, rest @ ..] = &self.tokens[..] else {
            return None;
        };
        if keyword.text != "val" || equals.text != "=" {
            return None;
        }
        let rest = &rest[rest.iter().position(|token| token.kind != Kind::Word)?..];
        if rest[0].kind == Kind::String {
            return Some(Binding {
                c_name: rest[0].unquoted(),
                span: equals.start..rest[0].end(),
            });
        }
        let close = rest.iter().position(|token| token.text == "}")?;
        let name_for = |back_end| {
            rest[..close]
                .windows(3)
                .find(|pair| pair[0].text == back_end && pair[1].text == ":")
        };
        let c_name = name_for("c").or(name_for("_"))?[2].unquoted();
        Some(Binding {
            c_name,
            span: equals.start..rest[close].end(),
        })
    }
}
