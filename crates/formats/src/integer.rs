//! Parses the integers in directives. An integer is decimal or starts with `0x`, `0b` or `0o`. It
//! may have a sign, and `_` between its digits.

use std::ops::RangeInclusive;

use super::diagnostic::{RawDiagnostic, quoted};
use super::profile::Profile;

/// Parses `text` as an integer in `range`. `what` names the integer in an error message.
pub fn parse<'a>(
    text: &'a str,
    range: RangeInclusive<i64>,
    what: &str,
) -> Result<i64, RawDiagnostic<'a>> {
    if text.is_empty() {
        return Err(RawDiagnostic::new(text, format!("{what} is missing")));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let radix = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    };
    let grouped = if radix == 10 {
        unsigned
    } else {
        unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..])
    };
    let Some(magnitude) =
        digits(&grouped.replace('_', ""), radix).filter(|_| !grouped.split('_').any(str::is_empty))
    else {
        let diagnostic = RawDiagnostic::new(text, format!("{} is not an integer", quoted(text)));
        return Err(diagnostic.hint("integers look like 42, -7, 1_000, 0x2A, 0b101 or 0o17"));
    };
    if radix == 10 && grouped.starts_with('0') && magnitude != 0 {
        let diagnostic = RawDiagnostic::new(text, format!("{} has a leading zero", quoted(text)));
        return Err(diagnostic.hint("drop the zero for decimal, or write `0o` for octal"));
    }
    let value = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    i64::try_from(value)
        .ok()
        .filter(|value| range.contains(value))
        .ok_or_else(|| {
            RawDiagnostic::new(
                text,
                format!(
                    "{} is out of range: {what} must be in {}..{}",
                    quoted(text),
                    range.start(),
                    range.end()
                ),
            )
        })
}

/// Parses unsigned digits. The result saturates, so that a huge number is reported as out of range
/// rather than as malformed.
pub fn digits(text: &str, radix: u32) -> Option<i128> {
    if text.is_empty() {
        return None;
    }
    let mut value: i128 = 0;
    for c in text.chars() {
        let digit = c.to_digit(radix)?;
        value = value
            .saturating_mul(radix.into())
            .saturating_add(digit.into());
    }
    Some(value)
}

/// Returns the range of integers that denote a word, whether the word is read as signed or as
/// unsigned.
pub fn word_range(profile: Profile) -> RangeInclusive<i64> {
    -(1 << (profile.word_bits() - 1))..=profile.word_mask().into()
}
