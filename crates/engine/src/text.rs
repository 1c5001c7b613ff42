//! Turns the bytes of a file or of a process's output into text.

use std::borrow::Cow;

/// Decodes `bytes` as UTF-8, or in the encoding that a byte order mark names. An invalid byte
/// becomes U+FFFD. The Ctrl-Z with which DOS ends a file is dropped.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut text = encoding_rs::UTF_8.decode(bytes).0;
    if let Some(end) = text
        .trim_end()
        .strip_suffix('\x1a')
        .map(|rest| rest.trim_end_matches('\x1a').len())
    {
        text.to_mut().truncate(end);
    }
    text
}

/// Returns the last lines of a tool's output, for appending to a message about that tool. Each line
/// is preceded by a newline.
pub fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .rev()
        .take(20)
        .collect();
    lines
        .iter()
        .rev()
        .flat_map(|line| ["\n", &line[..line.floor_char_boundary(400)]])
        .collect()
}
