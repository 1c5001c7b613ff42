//! What is wrong with a text, and where. Parsers point at slices of their input; lines and columns come last.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::limits::{DIAGNOSTICS, LINE_BYTES, SOURCE_BYTES, SUGGESTED_NAME_BYTES};
use super::lines::{lines, offset_in};
use crate::text::{nearest, printable, visible};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// The class of a diagnostic, for callers that treat some problems differently from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DiagnosticKind {
    /// The source uses an extension of hackbuild's, and only standard assembly was allowed.
    NotStandard,
    /// Any other problem.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// From 1.
    pub line: u32,
    /// From 1, in characters. One past the end of the line when something is missing there.
    pub column: u32,
    /// In characters, at least 1.
    pub width: u32,
    pub message: String,
    pub hint: Option<String>,
    /// As written, without trailing spaces. Unlike the message and the hint, it may hold control characters.
    pub source_line: String,
    pub fix: Option<Fix>,
}

impl Diagnostic {
    /// Creates an error that has no hint and no fix.
    pub fn error(line: u32, column: u32, width: u32, message: String, source_line: String) -> Self {
        Self {
            severity: Severity::Error,
            line,
            column,
            width,
            message,
            hint: None,
            source_line,
            fix: None,
        }
    }

    /// Returns the class of the problem. Callers use this rather than the wording of the message.
    pub fn kind(&self) -> DiagnosticKind {
        if self.message.starts_with(crate::asm::NOT_STANDARD) {
            DiagnosticKind::NotStandard
        } else {
            DiagnosticKind::Other
        }
    }
}

/// New text for a span, which keeps what the old text was meant to do. Places are counted as in a [`Diagnostic`], and
/// the end is the first character that stays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    pub text: String,
}

impl Fix {
    /// The bytes of `text` that it replaces.
    pub fn span(&self, text: &str) -> Range<usize> {
        let offset = |line: u32, column: u32| {
            let line = lines(text)
                .nth(line as usize - 1)
                .unwrap_or(&text[text.len()..]);
            offset_in(text, line)
                + line
                    .char_indices()
                    .nth(column as usize - 1)
                    .map_or(line.len(), |(index, _)| index)
        };
        offset(self.line, self.column)..offset(self.end_line, self.end_column)
    }
}

pub const NOT_TEXT_HINT: &str =
    "it may be in UTF-16 with no byte order mark, or in UTF-32; save it as UTF-8";

/// What is wrong with a slice of the text being read. It becomes a `Diagnostic` once its line is known.
#[derive(Debug)]
pub(super) struct Complaint<'a> {
    at: &'a str,
    message: String,
    hint: Option<String>,
    fix: Option<(&'a str, String)>,
}

impl<'a> Complaint<'a> {
    pub fn new(at: &'a str, message: impl Into<String>) -> Self {
        Self {
            at,
            message: message.into(),
            hint: None,
            fix: None,
        }
    }

    /// About the first NUL in `part`. Text in UTF-16 or UTF-32 that is read as UTF-8 is full of them.
    pub fn not_text(part: &'a str) -> Self {
        let at = part.matches('\0').next().unwrap_or(part);
        Self::new(at, "the file holds a NUL byte, so it is not read as text").hint(NOT_TEXT_HINT)
    }

    /// The text that the complaint points at.
    pub fn subject(&self) -> &'a str {
        self.at
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Offers `new` in place of `old`. It must do what `old` was meant to.
    pub fn fix(self, old: &'a str, new: impl Into<String>) -> Self {
        Self {
            fix: Some((old, new.into())),
            ..self
        }
    }

    /// Hints at the candidate that the offending text misspells, if there is one. That is a guess, and so no fix,
    /// unless they differ only in letter case.
    pub fn suggest<'c>(self, candidates: impl IntoIterator<Item = &'c str>) -> Self {
        let Some(name) = similar(self.at, candidates) else {
            return self;
        };
        let (at, hinted) = (
            self.at,
            self.hint(format!("did you mean {}?", quoted(name))),
        );
        if name.eq_ignore_ascii_case(at) {
            hinted.fix(at, name)
        } else {
            hinted
        }
    }

    /// The same complaint about `text`, of which `scanned` is a copy with some bytes blanked.
    pub fn moved<'t>(self, scanned: &str, text: &'t str) -> Complaint<'t> {
        let moved = |part: &str| {
            let start = offset_in(scanned, part);
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + part.len())]
        };
        let Self {
            at,
            message,
            hint,
            fix,
        } = self;
        Complaint {
            at: moved(at),
            message,
            hint,
            fix: fix.map(|(old, new)| (moved(old), new)),
        }
    }

    /// This complaint as a warning about `text`.
    pub fn warning(self, text: &str) -> Diagnostic {
        Complaints(vec![self])
            .locate(Severity::Warning, text)
            .remove(0)
    }

    /// This complaint as the only error of `text`.
    pub fn alone(self, text: &str) -> Vec<Diagnostic> {
        Complaints(vec![self]).locate(Severity::Error, text)
    }
}

/// The complaints of one text. It keeps one more than it shows, to know where the rest begin.
#[derive(Default)]
pub(super) struct Complaints<'a>(Vec<Complaint<'a>>);

impl<'a> Complaints<'a> {
    pub fn push(&mut self, complaint: Complaint<'a>) {
        if !self.is_full() {
            self.0.push(complaint);
        }
    }

    /// Takes no more of `more` than there is room for.
    pub fn extend(&mut self, more: impl IntoIterator<Item = Complaint<'a>>) {
        let room = (DIAGNOSTICS + 1).saturating_sub(self.0.len());
        self.0.extend(more.into_iter().take(room));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > DIAGNOSTICS
    }

    /// Adds the findings of another pass. Each pass has its own cap, so the earliest of both are the ones shown.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// See [`Complaint::moved`].
    pub fn moved<'t>(self, scanned: &str, text: &'t str) -> Complaints<'t> {
        Complaints(
            self.0
                .into_iter()
                .map(|complaint| complaint.moved(scanned, text))
                .collect(),
        )
    }

    /// Diagnostics in the order of `text`. If it is no text, one says so, and the rest would be noise.
    pub fn locate(mut self, severity: Severity, text: &str) -> Vec<Diagnostic> {
        self.0
            .sort_by_key(|complaint| offset_in(text, complaint.at));
        if let Some(first) = self.0.iter().find(|complaint| complaint.at.contains('\0')) {
            self.0 = vec![Complaint::not_text(first.at)];
        }
        if let Some(first_left_out) = self.0.get(DIAGNOSTICS) {
            let kind = if severity == Severity::Error {
                "errors"
            } else {
                "warnings"
            };
            let message =
                format!("more than {DIAGNOSTICS} {kind}; those from here on are not shown");
            let last = Complaint::new(first_left_out.at, message);
            self.0.splice(DIAGNOSTICS.., [last]);
        }
        let mut rest = (1..).zip(lines(text)).peekable();
        let mut current = (1, &text[..0]);
        let place = |complaint: Complaint| {
            let offset = offset_in(text, complaint.at);
            while let Some(next) = rest.next_if(|(_, line)| offset_in(text, line) <= offset) {
                current = next;
            }
            let line = current.1.trim_end();
            let start = line.floor_char_boundary(offset - offset_in(text, line));
            let line = &line[..line.floor_char_boundary(start + LINE_BYTES)];
            let end = line.floor_char_boundary(start + complaint.at.len());
            Diagnostic {
                severity,
                line: current.0,
                column: line[..start].chars().count() as u32 + 1,
                width: line[start..end].chars().count().max(1) as u32,
                message: complaint.message,
                hint: complaint.hint,
                source_line: line.to_owned(),
                fix: complaint.fix.map(|(old, new)| fix(text, current, old, new)),
            }
        };
        self.0.into_iter().map(place).collect()
    }
}

/// `near` is a line of `text`, with its number, that is not far from `old`.
fn fix(text: &str, (number, near): (u32, &str), old: &str, new: String) -> Fix {
    let place = |offset: usize| {
        let (known, start) = (
            offset_in(text, near),
            text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1),
        );
        let between = lines(&text[start.min(known)..start.max(known)]).count() as u32;
        (
            if start < known {
                number - between
            } else {
                number + between
            },
            text[start..offset].chars().count() as u32 + 1,
        )
    };
    let (line, column) = place(offset_in(text, old));
    let (end_line, end_column) = place(offset_in(text, old) + old.len());
    Fix {
        line,
        column,
        end_line,
        end_column,
        text: new,
    }
}

/// The bytes of `text` that each diagnostic is about. They must be in line order.
pub fn spans(text: &str, diagnostics: &[Diagnostic]) -> Vec<Range<usize>> {
    let mut rest = (1..).zip(lines(text)).peekable();
    let mut line = &text[..0];
    let span = |diagnostic: &Diagnostic| {
        while let Some((_, next)) = rest.next_if(|&(number, _)| number <= diagnostic.line) {
            line = next.trim_end();
        }
        let offset = |column: u32| {
            let within = line
                .char_indices()
                .nth(column as usize - 1)
                .map_or(line.len(), |(index, _)| index);
            offset_in(text, line) + within
        };
        offset(diagnostic.column)..offset(diagnostic.column + diagnostic.width)
    };
    diagnostics.iter().map(span).collect()
}

pub(super) fn check_size(text: &str) -> Result<(), Vec<Diagnostic>> {
    if text.len() <= SOURCE_BYTES {
        return Ok(());
    }
    Err(Complaint::new(
        &text[..0],
        format!("the file is larger than {} MiB", SOURCE_BYTES >> 20),
    )
    .alone(text))
}

pub(super) fn check_length(line: &str) -> Result<(), Complaint<'_>> {
    if line.len() <= LINE_BYTES || line.trim_end().len() <= LINE_BYTES {
        return Ok(());
    }
    Err(Complaint::new(
        &line[..0],
        format!("the line is longer than {LINE_BYTES} bytes"),
    ))
}

/// The candidate that `name` misspells, at a bounded cost for each.
pub(super) fn similar<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    let short = |name: &&str| name.len() <= SUGGESTED_NAME_BYTES;
    nearest(
        Some(name).filter(short)?,
        candidates.into_iter().filter(short),
    )
}

/// A user's text, fit to stand in a message.
pub(super) fn quoted(text: &str) -> String {
    format!(
        "`{}`",
        excerpt(&visible(&text[..text.ceil_char_boundary(81)]), 80)
    )
}

/// `text` made printable and cut to `bytes`, with `...` where it was cut.
pub(super) fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    let shown = printable(&text[..text.ceil_char_boundary(bytes + 1)]);
    if shown.len() <= bytes {
        return shown;
    }
    format!(
        "{}...",
        &shown[..shown.floor_char_boundary(bytes.saturating_sub(3))]
    )
    .into()
}
