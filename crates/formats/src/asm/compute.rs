//! Parses a C-instruction, which has the form `dest=comp;jump`.

use crate::encoding::{COMPUTATIONS, Compute, JUMPS};
use crate::lines::trim;

/// The three fields of a C-instruction as they are written, without surrounding spaces.
pub struct Fields<'a> {
    pub destination: Option<&'a str>,
    pub computation: &'a str,
    pub jump: Option<&'a str>,
}

/// Parses a standard C-instruction. Returns `None` if any field is illegal.
pub fn parse(code: &str) -> Option<Compute> {
    of_fields(&Fields::of(code))
}

/// Returns a stand-in for a word whose meaning is unknown. The stand-in writes to memory, so that a
/// variable loaded before the word is not reported as never written.
pub fn unknown() -> Compute {
    parse("AM=0").expect("it is legal")
}

pub fn of_fields(fields: &Fields) -> Option<Compute> {
    Some(Compute {
        destination: fields.destination.map_or(Some(0), destination)?,
        computation: computation(fields.computation)?,
        jump: fields.jump.map_or(Some(0), jump)?,
    })
}

/// Parses an instruction that has another mark in place of its `;`, and returns that mark too. The
/// course's desktop assembler ignores one character in that position if the instruction has no
/// destination.
pub fn parse_with_stray_mark(code: &str) -> Option<(Compute, &str)> {
    let (at, mark) = code
        .match_indices([',', '#', '*', '?', '~', '^', '<', '>', '%', '\\', '\'', '`'])
        .next()?;
    let computation = computation(&code[..at])?;
    let jump = jump(&code[at + mark.len()..])?;
    Some((
        Compute {
            destination: 0,
            computation,
            jump,
        },
        mark,
    ))
}

impl<'a> Fields<'a> {
    /// Splits `code` at its `=` and its `;`, without checking the fields.
    pub fn of(code: &'a str) -> Self {
        let cut = |text: &'a str, mark| {
            text.bytes()
                .position(|byte| byte == mark)
                .map(|at| (&text[..at], &text[at + 1..]))
        };
        let (rest, jump) =
            cut(code, b';').map_or((code, None), |(rest, jump)| (rest, Some(trim(jump))));
        let (destination, rest) =
            cut(rest, b'=').map_or((None, rest), |(left, rest)| (Some(trim(left)), rest));
        Self {
            destination,
            computation: trim(rest),
            jump: jump.filter(|jump| !jump.is_empty()),
        }
    }
}

/// Returns the bits of a destination. The letters may be in any order, but none may be repeated.
pub fn destination(text: &str) -> Option<u8> {
    let (letters, length) = without_spaces(text)?;
    let mut bits = 0;
    for letter in &letters[..length] {
        let bit = match letter {
            b'M' => 0b001,
            b'D' => 0b010,
            b'A' => 0b100,
            _ => return None,
        };
        if bits & bit != 0 {
            return None;
        }
        bits |= bit;
    }
    if bits == 0 { None } else { Some(bits) }
}

/// Returns the bits of a computation. The operands of `+`, `&` and `|` may be in either order when
/// one of them is D and the other is A or M.
pub fn computation(text: &str) -> Option<u8> {
    let (mut letters, length) = without_spaces(text)?;
    if matches!(letters, [b'A' | b'M', b'+' | b'&' | b'|', b'D']) {
        letters.reverse();
    }
    COMPUTATIONS
        .iter()
        .find(|(name, _)| name.bytes().eq(letters[..length].iter().copied()))
        .map(|&(_, bits)| bits)
}

/// Returns the bits of a jump.
pub fn jump(text: &str) -> Option<u8> {
    let (letters, _) = without_spaces(text)?;
    (1..)
        .zip(JUMPS)
        .find(|(_, name)| name.as_bytes() == letters)
        .map(|(bits, _)| bits)
}

/// Returns the characters of a field without whitespace, and their number. Returns `None` for more
/// than three characters, since no legal field is longer.
fn without_spaces(text: &str) -> Option<([u8; 3], usize)> {
    let mut letters = [0; 3];
    let mut length = 0;
    for c in text.chars().filter(|c| !c.is_whitespace()) {
        *letters.get_mut(length)? = u8::try_from(c).ok()?;
        length += 1;
    }
    Some((letters, length))
}
