//! The text of a file, with conversions between byte offsets and the protocol's positions.

use std::cell::OnceCell;
use std::ops;
use std::path::{Path, PathBuf};

use gen_lsp_types::{
    Location, Position, PositionEncodingKind, Range, TextDocumentContentChangeEvent, Uri,
};
use hackbuild_formats::asm;
use hackbuild_project::Profiles;

/// The unit in which a position counts the characters of its line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// Returns the first known encoding that the client offers. Every client supports UTF-16.
    pub fn negotiate(offered: &[PositionEncodingKind]) -> Self {
        for kind in offered {
            match kind {
                PositionEncodingKind::UTF8 => return Self::Utf8,
                PositionEncodingKind::UTF16 => return Self::Utf16,
                PositionEncodingKind::UTF32 => return Self::Utf32,
                PositionEncodingKind::Custom(_) => {}
            }
        }
        Self::Utf16
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn code_units(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }

    /// Converts one of hackbuild's positions, whose line and column start at 1 and whose column
    /// counts characters. A column past the end of `line_text` gives the end of the line.
    pub fn position(self, line: u32, line_text: &str, column: u32) -> Position {
        let preceding = line_text.chars().take(column.saturating_sub(1) as usize);
        Position {
            line: line.saturating_sub(1),
            character: preceding.map(|character| self.code_units(character)).sum(),
        }
    }

    /// Returns the position after `line_text` on the given line, which is numbered from 1.
    pub fn end_of_line(self, line: u32, line_text: &str) -> Position {
        self.position(line, line_text, u32::MAX)
    }
}

pub struct Document {
    pub uri: Uri,
    /// The file's path, with symbolic links resolved.
    pub path: PathBuf,
    /// The profiles of the project that the file belongs to.
    pub profiles: Profiles,
    /// The client's version of the text, or `None` if the file is not open in the editor.
    pub version: Option<i32>,
    text: String,
    encoding: Encoding,
    line_starts: OnceCell<Vec<usize>>,
}

impl Document {
    pub fn new(
        uri: Uri,
        path: PathBuf,
        text: String,
        encoding: Encoding,
        profiles: Profiles,
    ) -> Self {
        Self {
            uri,
            path,
            profiles,
            version: None,
            text,
            encoding,
            line_starts: OnceCell::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the file's extension in lower case.
    pub fn extension(&self) -> String {
        extension_of(&self.path)
    }

    /// Returns the file's name without its extension, which is the name of a chip or a class.
    pub fn stem(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default();
        stem.to_string_lossy().into_owned()
    }

    /// Analyses the text as assembly, which succeeds even if some lines have errors. Returns `None`
    /// if this is not an `.asm` file, or if the text cannot be analysed at all.
    pub fn analysis(&self) -> Option<asm::Analysis<'_>> {
        if self.extension() != "asm" {
            return None;
        }
        let options = asm::Options::plain(self.profiles.for_source(&self.text));
        asm::analyze(&self.text, &options).ok()
    }

    pub fn apply(&mut self, change: TextDocumentContentChangeEvent) {
        use TextDocumentContentChangeEvent as Change;
        match change {
            Change::TextDocumentContentChangePartial(change) => {
                let start = self.offset(change.range.start);
                let end = self.offset(change.range.end);
                let span = start.min(end)..start.max(end);
                self.text.replace_range(span, &change.text);
            }
            Change::TextDocumentContentChangeWholeDocument(change) => self.text = change.text,
        }
        self.line_starts.take();
    }

    /// Returns the byte offset of each line. A final line ending is followed by an empty line.
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let mut starts = vec![0];
            for offset in memchr::memchr2_iter(b'\n', b'\r', bytes) {
                if !bytes[offset..].starts_with(b"\r\n") {
                    starts.push(offset + 1);
                }
            }
            starts
        })
    }

    /// Returns the text of a line, without its line ending. Lines are numbered from 1.
    pub fn line(&self, number: u32) -> &str {
        let Some(&start) = self.line_starts().get(number.saturating_sub(1) as usize) else {
            return "";
        };
        let mut lines = hackbuild_formats::lines(&self.text[start..]);
        lines.next().unwrap_or_default()
    }

    /// Returns the byte offset of `position`. A position past the end of its line, or of the text,
    /// is moved back to that end. A position inside a character is moved to the character's start.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts().get(position.line as usize) else {
            return self.text.len();
        };
        let line = self.line(position.line + 1);
        let mut code_units = 0;
        for (index, character) in line.char_indices() {
            code_units += self.encoding.code_units(character);
            if code_units > position.character {
                return start + index;
            }
        }
        start + line.len()
    }

    fn position(&self, offset: usize) -> Position {
        let starts = self.line_starts();
        let index = starts.partition_point(|&start| start <= offset) - 1;
        let preceding = &self.text[starts[index]..offset];
        self.encoding.end_of_line(index as u32 + 1, preceding)
    }

    /// Returns the number of the line that holds `offset`. Lines are numbered from 1.
    pub fn line_number(&self, offset: usize) -> u32 {
        self.position(offset).line + 1
    }

    pub fn range(&self, span: ops::Range<usize>) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub fn location(&self, span: ops::Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.range(span))
    }
}

/// Returns the extension of `path` in lower case.
pub fn extension_of(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// Whether a cursor at `offset` is on `span`. A cursor just after the last character counts.
pub fn touches(span: &ops::Range<usize>, offset: usize) -> bool {
    span.start <= offset && offset <= span.end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(text: &str, encoding: Encoding) -> Document {
        let uri = "file:///p.asm".into();
        Document::new(
            uri,
            "p.asm".into(),
            text.into(),
            encoding,
            Profiles::default(),
        )
    }

    #[test]
    fn positions_count_the_units_of_the_encoding() {
        let text = "a\r\nb\ré😀x\n";
        let offset = text.find('x').unwrap();
        for (encoding, character) in [
            (Encoding::Utf8, 6),
            (Encoding::Utf16, 3),
            (Encoding::Utf32, 2),
        ] {
            let document = document(text, encoding);
            assert_eq!(document.position(offset), Position::new(2, character));
            assert_eq!(document.offset(Position::new(2, character)), offset);
        }
    }

    #[test]
    fn an_invalid_position_moves_back_to_a_valid_offset() {
        let document = document("😀\r\nb", Encoding::Utf16);
        assert_eq!(document.offset(Position::new(0, 1)), 0);
        assert_eq!(document.offset(Position::new(0, u32::MAX)), 4);
        assert_eq!(document.offset(Position::new(u32::MAX, 0)), 7);
    }
}
