//! Advice for lines that would be correct except for one character: either a character that looks
//! like another, or the wrong mark for a comment.

use crate::asm::line_parser::is_invalid_line;
use crate::diagnostic::{RawDiagnostic, quoted, similar};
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
pub fn look_alike(code: &str, profile: Profile) -> Option<RawDiagnostic<'_>> {
    let (at, c, (what, meant)) = code
        .char_indices()
        .find_map(|(at, c)| Some((at, c, imitation(c)?)))?;
    let mut plain = String::new();
    for c in code.chars() {
        match imitation(c) {
            Some((_, meant)) => plain.extend(meant),
            None => plain.push(c),
        }
    }
    let instead = match meant {
        Some(meant) => format!(", not `{meant}`"),
        None => String::new(),
    };
    let message = format!("this is U+{:04X}, {what}{instead}", u32::from(c));
    let diagnostic = RawDiagnostic::new(&code[at..at + c.len_utf8()], message);
    let (rest, _) = crate::asm::comments::split(&plain);
    if rest.is_empty() {
        Some(
            diagnostic
                .hint("delete it, or type it again")
                .fix(code, plain),
        )
    } else if !is_invalid_line(rest, profile) {
        let hint = format!("write {}", quoted(&plain));
        Some(diagnostic.hint(hint).fix(code, plain))
    } else if c.is_alphabetic() {
        None
    } else {
        Some(diagnostic.hint("delete it, or type it again"))
    }
}

/// Returns an error if `code` is correct up to a mark with which another language starts a comment.
pub fn comment(code: &str, profile: Profile) -> Option<RawDiagnostic<'_>> {
    // A correct line has at most one `;` and one `-` before its comment, so only the first few
    // marks need to be tried.
    for (at, mark) in code.match_indices([';', '#', '\\', '/', '-']).take(4) {
        let before = code[..at].trim_end();
        let rest = code[at..].trim_start_matches(mark);
        let marks = &code[at..code.len() - rest.len()];
        if starts_comment(marks, before, rest, profile)
            && (before.is_empty() || !is_invalid_line(before, profile))
        {
            let message = format!("{} does not start a comment", quoted(marks));
            let diagnostic = RawDiagnostic::new(marks, message);
            return Some(diagnostic.hint("comments start with `//`").fix(marks, "//"));
        }
    }
    None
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
                !is_invalid_line(rest.split(';').next().unwrap_or_default().trim(), profile);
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
