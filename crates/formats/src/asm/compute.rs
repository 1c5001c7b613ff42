//! Reads `dest=comp;jump`.

use crate::encoding::{COMPUTATIONS, Compute, JUMPS};
use crate::lines::trim;

/// The three fields as written, trimmed.
pub struct Fields<'a> {
    pub destination: Option<&'a str>,
    pub computation: &'a str,
    pub jump: Option<&'a str>,
}

pub fn parse(code: &str) -> Option<Compute> {
    of_fields(&Fields::of(code))
}

/// Stands for a word of unknown meaning. It may store, so what was loaded for it is not taken to be only read.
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

/// An instruction with another mark in place of its `;`, and that mark. The course's desktop assembler passes over
/// one character there, if nothing is stored.
pub fn parse_with_stray_mark(code: &str) -> Option<(Compute, &str)> {
    let (at, mark) = code
        .match_indices([',', '#', '*', '?', '~', '^', '<', '>', '%', '\\', '\'', '`'])
        .next()?;
    let (computation, jump) = (computation(&code[..at])?, jump(&code[at + mark.len()..])?);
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

pub fn destination(text: &str) -> Option<u8> {
    let (letters, length) = squeeze(text)?;
    let bits = letters[..length].iter().try_fold(0, |bits, letter| {
        let bit = 1 << b"MDA".iter().position(|known| known == letter)?;
        (bits & bit == 0).then_some(bits | bit)
    });
    bits.filter(|&bits| bits != 0)
}

pub fn computation(text: &str) -> Option<u8> {
    let (mut letters, length) = squeeze(text)?;
    if matches!(letters, [b'A' | b'M', b'+' | b'&' | b'|', b'D']) {
        letters.reverse();
    }
    COMPUTATIONS
        .iter()
        .find(|(name, _)| name.bytes().eq(letters[..length].iter().copied()))
        .map(|&(_, bits)| bits)
}

pub fn jump(text: &str) -> Option<u8> {
    let (letters, _) = squeeze(text)?;
    (1..)
        .zip(JUMPS)
        .find(|(_, name)| name.as_bytes() == letters)
        .map(|(bits, _)| bits)
}

/// A field without its spaces, and its length. No legal one is longer than three.
fn squeeze(text: &str) -> Option<([u8; 3], usize)> {
    let (mut letters, mut length) = ([0; 3], 0);
    for c in text.chars().filter(|c| !c.is_whitespace()) {
        *letters.get_mut(length)? = u8::try_from(c).ok()?;
        length += 1;
    }
    Some((letters, length))
}
