//! The one definition of a line, so that every line number means the same thing.

/// The lines of `text` without their ends. LF, CRLF and a lone CR each end a line, and the last line needs no end.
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

/// `text` up to its first line end.
pub(super) fn rest_of_line(text: &str) -> &str {
    &text[..memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())]
}

/// `str::trim`, but quick when there is nothing to trim, as on most lines of a large program.
#[inline]
pub(super) fn trim(text: &str) -> &str {
    let is_solid = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_solid(text.as_bytes().first()) && is_solid(text.as_bytes().last()) {
        text
    } else {
        text.trim()
    }
}

/// Where `part`, a slice of `whole`, starts in it.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    let offset = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    debug_assert!(offset <= whole.len(), "{part:?} is a slice of another text");
    offset.min(whole.len())
}

/// What starts a new line like that of `code`, a slice of `text`: the file's line end, and the same indentation.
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
