//! Advice for lines that would be correct except for one character: either a character that looks
//! like another, or the wrong mark for a comment.

use crate::asm::line_parser::refuses;
use crate::diagnostic::{Complaint, quoted, similar};
use crate::encoding::JUMPS;
use crate::profile::Profile;
use crate::text::is_invisible;

/// Pairs each Cyrillic or Greek capital with the Latin letter that it looks like.
const LETTERS: [(char, char); 4] = [
    ('\u{410}', 'A'),
    ('\u{391}', 'A'),
    ('\u{41c}', 'M'),
    ('\u{39c}', 'M'),
];

/// The distance in code points from an ASCII character to its full-width form, which East Asian
/// keyboards type.
const FULL_WIDTH: u32 = 0xFEE0;

/// If `c` is easily mistaken for something else, returns a description of `c` and the ASCII
/// character that was probably meant. An invisible character stands for no character at all.
fn imitation(c: char) -> Option<(&'static str, Option<char>)> {
    Some(match c {
        '\u{2013}' => ("an en dash", Some('-')),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a dash", Some('-')),
        '\u{37e}' => ("a Greek question mark", Some(';')),
        '\u{ff01}'..='\u{ff5e}' => (
            "a full-width character",
            char::from_u32(u32::from(c) - FULL_WIDTH),
        ),
        _ if is_invisible(c) && !c.is_whitespace() => ("a character with no width", None),
        _ => (
            "a letter of another alphabet",
            Some(LETTERS.iter().find(|(other, _)| *other == c)?.1),
        ),
    })
}

/// Returns an error about the first character in `code` that only looks like an ASCII character.
/// The error has a fix if replacing all such characters makes the line legal.
pub fn look_alike(code: &str, profile: Profile) -> Option<Complaint<'_>> {
    let (at, c, (what, meant)) = code
        .char_indices()
        .find_map(|(at, c)| Some((at, c, imitation(c)?)))?;
    let plain: String = code
        .chars()
        .filter_map(|c| imitation(c).map_or(Some(c), |(_, meant)| meant))
        .collect();
    let instead = meant
        .map(|meant| format!(", not `{meant}`"))
        .unwrap_or_default();
    let message = format!("this is U+{:04X}, {what}{instead}", u32::from(c));
    let complaint = Complaint::new(&code[at..at + c.len_utf8()], message);
    let (rest, _) = crate::asm::comments::split(&plain);
    if rest.is_empty() {
        Some(
            complaint
                .hint("delete it, or type it again")
                .fix(code, plain),
        )
    } else if !refuses(rest, profile) {
        Some(
            complaint
                .hint(format!("write {}", quoted(&plain)))
                .fix(code, plain),
        )
    } else {
        (!c.is_alphabetic()).then(|| complaint.hint("delete it, or type it again"))
    }
}

/// Returns an error if `code` is correct up to a mark with which another language starts a comment.
pub fn comment(code: &str, profile: Profile) -> Option<Complaint<'_>> {
    // A correct line has at most one `;` and one `-` before its comment, so only the first few
    // marks need to be tried.
    let starts = code.match_indices([';', '#', '\\', '/', '-']).take(4);
    starts.into_iter().find_map(|(at, mark)| {
        let (before, rest) = (code[..at].trim_end(), code[at..].trim_start_matches(mark));
        let marks = &code[at..code.len() - rest.len()];
        let is_comment = starts_comment(marks, before, rest, profile)
            && (before.is_empty() || !refuses(before, profile));
        is_comment.then(|| {
            let complaint =
                Complaint::new(marks, format!("{} does not start a comment", quoted(marks)));
            complaint.hint("comments start with `//`").fix(marks, "//")
        })
    })
}

/// Guesses whether `marks` was meant to start a comment, given the code `before` the marks and the
/// `rest` of the line.
fn starts_comment(marks: &str, before: &str, rest: &str, profile: Profile) -> bool {
    let first = rest.split_whitespace().next().unwrap_or_default();
    let is_prose = rest.split_whitespace().nth(1).is_some()
        && first.len() > 1
        && first.chars().all(char::is_alphabetic);
    let is_code = first.len() == rest.trim().len()
        && (first.split(';').any(|part| JUMPS.contains(&part)) || first.contains(['+', '=']));
    match &marks[..1] {
        _ if is_code && !before.is_empty() => false,
        // In a line such as `#5`, the `#` may have been meant as an `@`.
        "#" if before.is_empty() && !rest.is_empty() && !rest.contains(char::is_whitespace) => {
            false
        }
        ";" => {
            let awaits_jump = !before.is_empty() && !before.contains(['=', ';', '@', '(', ' ']);
            let is_alone = first.len() == rest.trim().len();
            let is_short_capitals =
                is_alone && first.len() <= 4 && first.bytes().all(|byte| byte.is_ascii_uppercase());
            let is_like_jump = is_short_capitals || similar(first, JUMPS).is_some();
            let is_instruction =
                !refuses(rest.split(';').next().unwrap_or_default().trim(), profile);
            first.is_empty()
                || !(awaits_jump || is_instruction || (is_like_jump && !before.contains(';')))
        }
        "#" => !["define", "include"]
            .iter()
            .any(|word| rest.starts_with(word)),
        "\\" => true,
        "/" => is_prose || before.is_empty(),
        _ => marks.len() > 1 && rest.starts_with(' ') && (is_prose || before.is_empty()),
    }
}
