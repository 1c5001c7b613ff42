//! The rule for the names of symbols, and the symbols that every program has.

use crate::profile::{KEYBOARD, SCREEN};

const REGISTERS: [&str; 16] = [
    "R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14",
    "R15",
];

/// The predefined symbols other than `R0` to `R15`, with their addresses.
pub(crate) const NAMED: [(&str, u32); 7] = [
    ("SP", 0),
    ("LCL", 1),
    ("ARG", 2),
    ("THIS", 3),
    ("THAT", 4),
    ("SCREEN", SCREEN as u32),
    ("KBD", KEYBOARD as u32),
];

/// Returns the name and the value of each predefined symbol.
pub(crate) fn predefined() -> impl Iterator<Item = (&'static str, u32)> {
    REGISTERS.into_iter().zip(0..).chain(NAMED)
}

pub fn is_predefined(name: &str) -> bool {
    predefined().any(|(known, _)| known == name)
}

/// Returns whether `text` is a legal name for a label or a variable.
pub fn is_symbol(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_symbol_character)
}

pub fn is_symbol_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | ':')
}

/// Returns the number of the register `name`, if that is one of `R0` to `R15`.
pub fn register(name: &str) -> Option<u16> {
    let digits = name.strip_prefix('R')?;
    let number: u16 = digits.parse().ok()?;
    // The comparison rejects other spellings of the number, such as `R01`.
    if number < 16 && number.to_string() == digits {
        Some(number)
    } else {
        None
    }
}
