//! Writes the report for `--format json`, as one object on each line of standard output.

use std::io::{self, Write};

use hackbuild_formats::text::is_unsafe_to_print;
use serde::Serialize;

use super::{Event, Sink};

pub struct Json;

impl Json {
    /// Prints all the values in a single write, so that no other output comes between them.
    pub fn print<T: Serialize>(values: impl IntoIterator<Item = T>) -> io::Result<()> {
        let mut lines = Vec::new();
        for value in values {
            value.serialize(&mut serde_json::Serializer::with_formatter(
                &mut lines,
                TerminalSafe,
            ))?;
            lines.push(b'\n');
        }
        io::stdout().lock().write_all(&lines)
    }
}

impl Sink for Json {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        // These events only drive the terminal's display, and are not part of the JSON format.
        Self::print(events.iter().filter(|event| {
            !matches!(
                event,
                Event::Stale { .. } | Event::Started { .. } | Event::Wrote { .. }
            )
        }))
    }
}

/// A JSON formatter that escapes more than JSON requires. It also escapes the characters that a
/// terminal would obey, and those that a reader might take for the end of a line.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        for piece in fragment.split_inclusive(is_unsafe_to_print) {
            match piece.char_indices().next_back() {
                Some((at, last)) if is_unsafe_to_print(last) => {
                    write!(writer, "{}\\u{:04x}", &piece[..at], u32::from(last))?
                }
                _ => writer.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
