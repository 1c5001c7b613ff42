//! Splits text into lines. Every reader uses this definition of a line, so that line numbers agree
//! everywhere.

/// Returns the lines of `text` without their line endings. LF, CRLF and a lone CR each end a line.
/// The last line does not need an ending.
pub fn lines(text: &str) -> Lines<'_> {
    Lines { rest: text }
}

#[derive(Clone, Debug)]
pub struct Lines<'a> {
    rest: &'a str,
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let (line, rest) = self.rest.split_at(rest_of_line(self.rest).len());
        let rest = rest.strip_prefix('\r').unwrap_or(rest);
        self.rest = rest.strip_prefix('\n').unwrap_or(rest);
        Some(line)
    }
}

/// Returns `text` up to its first line ending.
pub(super) fn rest_of_line(text: &str) -> &str {
    &text[..memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())]
}

/// Does the same as `str::trim`, but is faster when there is nothing to trim, as on most lines of a
/// large program.
#[inline]
pub(super) fn trim(text: &str) -> &str {
    let is_solid = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_solid(text.as_bytes().first()) && is_solid(text.as_bytes().last()) {
        text
    } else {
        text.trim()
    }
}

/// Returns the offset of `part` in `whole`. `part` must be a slice of `whole`.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    let offset = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    debug_assert!(offset <= whole.len(), "{part:?} is a slice of another text");
    offset.min(whole.len())
}

/// Returns the text that starts a new line in the style of `code`, which is a slice of `text`. That
/// is the file's line ending, followed by the indentation of `code`.
pub(super) fn line_break(text: &str, code: &str) -> String {
    let before = &text[..offset_in(text, code)];
    let line = &before[before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..];
    let end = if text[rest_of_line(text).len()..].starts_with("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    [end, &line[..line.len() - line.trim_start().len()]].concat()
}
