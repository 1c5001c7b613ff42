//! Parses the operand of `@` or of a Hack+ mnemonic, which is a decimal number or a symbol.

use super::syntax::{Role, Value};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::encoding::largest_immediate;
use crate::integer;
use crate::profile::{MEMORY_WORDS, Profile};
use crate::symbol::{is_symbol, is_symbol_character};

pub const SYMBOL_RULE: &str =
    "a symbol has letters, digits, `_`, `.`, `$` and `:`, and does not start with a digit";

impl Role {
    /// Returns the largest value that an operand with this role may have.
    pub fn largest(self, profile: Profile) -> u32 {
        match self {
            Self::Value => largest_immediate(profile),
            Self::Address => MEMORY_WORDS as u32 - 1,
        }
    }

    /// Returns the text of the rule that a value above [`Self::largest`] breaks.
    pub fn rule(self, profile: Profile) -> String {
        match self {
            Self::Value => format!(
                "a {profile} A-instruction holds 0..{}",
                self.largest(profile)
            ),
            Self::Address => format!("an address must be in 0..{}", self.largest(profile)),
        }
    }
}

pub fn parse(text: &str, role: Role, profile: Profile) -> Result<Value, RawDiagnostic<'_>> {
    if is_decimal(text) {
        let number = text
            .parse()
            .ok()
            .filter(|&number| number <= role.largest(profile));
        let refusal = || {
            RawDiagnostic::new(
                text,
                format!("{} is out of range: {}", quoted(text), role.rule(profile)),
            )
        };
        return number.map(Value::Number).ok_or_else(refusal);
    }
    if is_symbol(text) {
        return Ok(Value::Symbol);
    }
    if text.is_empty() {
        return Err(RawDiagnostic::new(text, "a number or a symbol is missing"));
    }
    if text.strip_prefix('-').is_some_and(is_decimal) {
        return Err(RawDiagnostic::new(
            text,
            format!("{} is negative: {}", quoted(text), role.rule(profile)),
        ));
    }
    let diagnostic = RawDiagnostic::new(
        text,
        format!("{} is neither a decimal number nor a symbol", quoted(text)),
    );
    Err(
        match integer::parse(text, 0..=role.largest(profile).into(), "it") {
            Ok(number) => diagnostic
                .hint(format!("write it as `{number}`"))
                .fix(text, number.to_string()),
            Err(_) if text.contains(['+', '-', '*']) => diagnostic
                .hint("the assembler does no arithmetic, and a symbol has no such sign in it"),
            Err(_) if text.contains(['=', ';', '@']) => {
                diagnostic.hint("each instruction needs a line of its own")
            }
            Err(_) => diagnostic.hint(SYMBOL_RULE),
        },
    )
}

/// Returns whether the course's desktop tools accept `text` as a symbol. They allow more characters
/// than the language's rule does.
pub fn is_loose_symbol(text: &str) -> bool {
    text.contains(char::is_alphabetic)
        && text
            .chars()
            .all(|c| is_symbol_character(c) || "+-!&|".contains(c))
}

fn is_decimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
