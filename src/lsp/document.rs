//! A file's text, and the protocol's names for files and for places in them.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use hackbuild_formats as hack;
use hackbuild_formats::asm;
use hackbuild_project::Profiles;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// What the characters of a position count.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first of those that the client offers.
    pub fn chosen(offered: &Value) -> Self {
        let known = |name: &Value| {
            [Self::Utf8, Self::Utf16, Self::Utf32]
                .into_iter()
                .find(|known| name == known.name())
        };
        offered
            .as_array()
            .into_iter()
            .flatten()
            .find_map(known)
            .unwrap_or(Self::Utf16)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    fn units(self, c: char) -> usize {
        match self {
            Self::Utf8 => c.len_utf8(),
            Self::Utf16 => c.len_utf16(),
            Self::Utf32 => 1,
        }
    }

    /// The position at `column` of the line `number`, which has that `text`. Both count from 1, and the column in characters.
    pub fn position(self, number: u32, text: &str, column: u32) -> Value {
        let units: usize = text
            .chars()
            .take(column.saturating_sub(1) as usize)
            .map(|c| self.units(c))
            .sum();
        json!({"line": number.saturating_sub(1), "character": units})
    }
}

pub struct Document {
    /// Those of its project.
    pub profiles: Profiles,
    pub uri: String,
    pub path: PathBuf,
    /// `None` if it is not open.
    pub version: Option<i64>,
    text: String,
    encoding: Encoding,
    starts: OnceCell<Vec<usize>>,
}

impl Document {
    pub fn new(
        uri: String,
        path: PathBuf,
        text: String,
        encoding: Encoding,
        profiles: Profiles,
    ) -> Self {
        Self {
            profiles,
            uri,
            path,
            version: None,
            text,
            encoding,
            starts: OnceCell::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// In lower case.
    pub fn extension(&self) -> String {
        self.path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    }

    /// `None` unless it is assembly that can be read at all.
    pub fn analysis(&self) -> Option<asm::Analysis<'_>> {
        let options = asm::Options::plain(self.profiles.for_source(&self.text));
        (self.extension() == "asm").then(|| asm::analyze(&self.text, &options).ok())?
    }

    pub fn apply(&mut self, change: &Value) {
        let range = change.get("range").filter(|range| !range.is_null());
        let bytes = range.map_or(0..self.text.len(), |range| self.bytes(range));
        self.text
            .replace_range(bytes, change["text"].as_str().unwrap_or_default());
        self.starts.take();
    }

    /// Where each line starts. After a last line end there is one more.
    fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            [0].into_iter().chain(ends.map(|at| at + 1)).collect()
        })
    }

    /// From 1, without its end.
    pub fn line(&self, number: u32) -> &str {
        let start = self
            .starts()
            .get(number.saturating_sub(1) as usize)
            .map_or(self.text.len(), |&start| start);
        hack::lines(&self.text[start..]).next().unwrap_or_default()
    }

    /// A position past the end of a line is at that end.
    pub fn offset(&self, position: &Value) -> usize {
        let [line, mut units] =
            ["line", "character"].map(|field| position[field].as_u64().unwrap_or(0) as usize);
        let Some(&start) = self.starts().get(line) else {
            return self.text.len();
        };
        let fits = |c: &char| {
            units
                .checked_sub(self.encoding.units(*c))
                .map(|left| units = left)
                .is_some()
        };
        start
            + self
                .line(line as u32 + 1)
                .chars()
                .take_while(fits)
                .map(char::len_utf8)
                .sum::<usize>()
    }

    pub fn bytes(&self, range: &Value) -> Range<usize> {
        let [start, end] = ["start", "end"].map(|side| self.offset(&range[side]));
        start.min(end)..start.max(end)
    }

    pub fn position(&self, offset: usize) -> Value {
        let line = self.starts().partition_point(|&start| start <= offset) - 1;
        self.encoding.position(
            line as u32 + 1,
            &self.text[self.starts()[line]..offset],
            u32::MAX,
        )
    }

    pub fn range(&self, bytes: Range<usize>) -> Value {
        json!({"start": self.position(bytes.start), "end": self.position(bytes.end)})
    }

    pub fn location(&self, bytes: Range<usize>) -> Value {
        json!({"uri": self.uri, "range": self.range(bytes)})
    }
}

/// `None` for a buffer that is no file.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest))
        .decode_utf8()
        .ok()?;
    Some(if cfg!(windows) {
        path.trim_start_matches('/').into()
    } else {
        path.as_ref().into()
    })
}

/// With no link in it, as far as it exists.
pub fn real_path_of(uri: &str) -> Option<PathBuf> {
    let path = path_of(uri)?;
    path.ancestors().find_map(|above| {
        Some(
            dunce::canonicalize(above)
                .ok()?
                .join(path.strip_prefix(above).ok()?)
                .components()
                .collect(),
        )
    })
}

pub fn uri_of(path: &Path) -> String {
    let path = path
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    format!(
        "file:///{}",
        utf8_percent_encode(path.trim_start_matches('/'), ESCAPED)
    )
}
