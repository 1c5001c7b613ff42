//! Splits HDL into words and symbols.

/// As in the course's simulator, a lone `/` starts a comment too, and a `/*` that is never closed
/// runs to the end of the file.
fn skip_blanks(mut rest: &str) -> &str {
    loop {
        rest = rest.trim_start_matches(|c: char| c <= ' ' || c == '\u{a0}');
        let end = if let Some(inside) = rest.strip_prefix("/*") {
            inside.find("*/").map(|end| end + "/**/".len())
        } else if rest.starts_with('/') {
            rest.find(['\n', '\r'])
        } else {
            return rest;
        };
        rest = &rest[end.unwrap_or(rest.len())..];
    }
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

fn is_word_character(c: char) -> bool {
    (c.is_ascii_alphanumeric() || "._-".contains(c) || !c.is_ascii()) && c != '\u{a0}'
}

/// Returns the first token of `rest`, and the text after that token. At the end of the text, the token
/// is empty.
pub(super) fn split_token(rest: &str) -> (&str, &str) {
    let rest = skip_blanks(rest);
    let length = if is_word(rest) {
        rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
    } else {
        // Any other token is a single ASCII character.
        rest.len().min(1)
    };
    rest.split_at(length)
}
