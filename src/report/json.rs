//! `--format json`: one object on each line of standard output.

use std::io::{self, Write};

use serde::Serialize;

use super::{Event, Sink};

pub struct Json;

impl Json {
    pub fn print<T: Serialize>(values: impl IntoIterator<Item = T>) -> io::Result<()> {
        let mut lines = Vec::new();
        for value in values {
            value.serialize(&mut serde_json::Serializer::with_formatter(
                &mut lines, Inert,
            ))?;
            lines.push(b'\n');
        }
        io::stdout().lock().write_all(&lines)
    }
}

impl Sink for Json {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        Self::print(events.iter().filter(|event| {
            !matches!(
                event,
                Event::Stale { .. } | Event::Started { .. } | Event::Wrote { .. }
            )
        }))
    }
}

/// Also escapes what JSON allows but a terminal obeys, or a reader takes for the end of a line.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        for piece in fragment.split_inclusive(hackbuild_formats::text::steers) {
            match piece
                .char_indices()
                .next_back()
                .filter(|&(_, last)| hackbuild_formats::text::steers(last))
            {
                Some((at, last)) => write!(writer, "{}\\u{:04x}", &piece[..at], u32::from(last))?,
                None => writer.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
