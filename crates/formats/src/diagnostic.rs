//! Errors and warnings about a text.
//!
//! A parser reports a `RawDiagnostic`, which points at a slice of the input. Lines and columns are
//! computed at the end, when each raw diagnostic is turned into a [`Diagnostic`].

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
    /// The program does not fit in ROM.
    TooLarge,
    /// Any other problem.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The line number, starting at 1.
    pub line: u32,
    /// The column in characters, starting at 1. If something is missing at the end of the line,
    /// this is one past the last character.
    pub column: u32,
    /// The length of the offending text in characters, which is at least 1.
    pub width: u32,
    pub message: String,
    pub hint: Option<String>,
    /// The line as it is written, without trailing spaces. Unlike the message and the hint, this
    /// text may contain control characters.
    pub source_line: String,
    pub fix: Option<Fix>,
    kind: DiagnosticKind,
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
            kind: DiagnosticKind::Other,
        }
    }

    /// Creates an error that marks the code on one line, without its indentation and comment.
    pub fn on_line(line: u32, source_line: &str, message: String) -> Self {
        let source_line = source_line.trim_end();
        // A `//!` comment holds a directive, so it counts as code.
        let marked = source_line.trim_start();
        let mark = if marked.starts_with("//!") {
            "//!".len()
        } else {
            0
        };
        let code = marked[..marked[mark..]
            .find("//")
            .map_or(marked.len(), |at| mark + at)]
            .trim();
        let column = source_line
            .chars()
            .take_while(|c| c.is_whitespace())
            .count() as u32
            + 1;
        let width = code.chars().count().max(1) as u32;
        Self::error(line, column, width, message, source_line.into())
    }

    /// Returns the class of the problem. Callers use this rather than the wording of the message.
    pub fn kind(&self) -> DiagnosticKind {
        self.kind
    }
}

/// A replacement for a span of the text, which preserves what the old text was meant to do. Lines
/// and columns are counted as in a [`Diagnostic`], and the end is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    pub text: String,
}

impl Fix {
    /// Returns the range of bytes in `text` that the fix replaces.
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

/// A diagnostic that points at a slice of the text being parsed. It becomes a [`Diagnostic`] once
/// its line and column have been computed.
#[derive(Debug)]
pub struct RawDiagnostic<'a> {
    at: &'a str,
    message: String,
    hint: Option<String>,
    fix: Option<(&'a str, String)>,
    kind: DiagnosticKind,
}

impl<'a> RawDiagnostic<'a> {
    pub fn new(at: &'a str, message: impl Into<String>) -> Self {
        Self {
            at,
            message: message.into(),
            hint: None,
            fix: None,
            kind: DiagnosticKind::Other,
        }
    }

    pub fn with_kind(self, kind: DiagnosticKind) -> Self {
        Self { kind, ..self }
    }

    /// Reports the first NUL in `part`. Text in UTF-16 or UTF-32 is full of NULs when it is read as
    /// UTF-8.
    pub fn not_text(part: &'a str) -> Self {
        let at = part.matches('\0').next().unwrap_or(part);
        Self::new(at, "the file holds a NUL byte, so it is not read as text").hint(NOT_TEXT_HINT)
    }

    /// Returns the text that the diagnostic points at.
    pub fn subject(&self) -> &'a str {
        self.at
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Offers `new` as a replacement for `old`. The new text must do what the old text was meant to
    /// do.
    pub fn fix(self, old: &'a str, new: impl Into<String>) -> Self {
        Self {
            fix: Some((old, new.into())),
            ..self
        }
    }

    /// If the offending text looks like a misspelling of one of the `candidates`, suggests that
    /// candidate in the hint. The suggestion is a guess, so it is offered as a fix only if the two
    /// differ in nothing but letter case.
    pub fn suggest<'c>(self, candidates: impl IntoIterator<Item = &'c str>) -> Self {
        let Some(name) = similar(self.at, candidates) else {
            return self;
        };
        let at = self.at;
        let hinted = self.hint(format!("did you mean {}?", quoted(name)));
        if name.eq_ignore_ascii_case(at) {
            hinted.fix(at, name)
        } else {
            hinted
        }
    }

    /// Makes the diagnostic point into `text` instead of into `scanned`, which is a copy of `text`
    /// with the block comments replaced by spaces. A fix whose span contains such a comment is
    /// dropped, because applying the fix would delete the comment.
    pub fn rebase<'t>(self, scanned: &str, text: &'t str) -> RawDiagnostic<'t> {
        let moved = |part: &str| {
            let start = offset_in(scanned, part);
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + part.len())]
        };
        let Self {
            at,
            message,
            hint,
            fix,
            kind,
        } = self;
        let fix = match fix {
            Some((old, new)) if moved(old) == old => Some((moved(old), new)),
            _ => None,
        };
        RawDiagnostic {
            at: moved(at),
            message,
            hint,
            fix,
            kind,
        }
    }

    /// Converts this diagnostic to a warning about `text`.
    pub fn into_warning(self, text: &str) -> Diagnostic {
        RawDiagnostics(vec![self])
            .locate(Severity::Warning, text)
            .remove(0)
    }

    /// Converts this diagnostic to an error about `text`.
    pub fn into_error(self, text: &str) -> Diagnostic {
        RawDiagnostics(vec![self])
            .locate(Severity::Error, text)
            .remove(0)
    }

    /// Converts this diagnostic to a list that holds it as the only error of `text`.
    pub fn into_errors(self, text: &str) -> Vec<Diagnostic> {
        vec![self.into_error(text)]
    }
}

/// The raw diagnostics of one text, up to a limit. The list keeps one more than is shown, to know
/// where the omitted diagnostics begin.
#[derive(Default)]
pub struct RawDiagnostics<'a>(Vec<RawDiagnostic<'a>>);

impl<'a> RawDiagnostics<'a> {
    pub fn push(&mut self, diagnostic: RawDiagnostic<'a>) {
        if !self.is_full() {
            self.0.push(diagnostic);
        }
    }

    /// Adds diagnostics until the list is full. The rest of `more` is not evaluated.
    pub fn extend(&mut self, more: impl IntoIterator<Item = RawDiagnostic<'a>>) {
        let room = (DIAGNOSTICS + 1).saturating_sub(self.0.len());
        self.0.extend(more.into_iter().take(room));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > DIAGNOSTICS
    }

    /// Adds the diagnostics of another pass. Each pass has its own limit, so the diagnostics that
    /// are shown are the earliest of both passes.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Applies [`RawDiagnostic::rebase`] to each diagnostic.
    pub fn rebase<'t>(self, scanned: &str, text: &'t str) -> RawDiagnostics<'t> {
        RawDiagnostics(
            self.0
                .into_iter()
                .map(|diagnostic| diagnostic.rebase(scanned, text))
                .collect(),
        )
    }

    /// Computes the line and the column of each diagnostic, and sorts them by position. If `text`
    /// turns out not to be text at all, one diagnostic says so and the others are dropped.
    pub fn locate(mut self, severity: Severity, text: &str) -> Vec<Diagnostic> {
        self.0
            .sort_by_key(|diagnostic| offset_in(text, diagnostic.at));
        if let Some(first) = self
            .0
            .iter()
            .find(|diagnostic| diagnostic.at.contains('\0'))
        {
            self.0 = vec![RawDiagnostic::not_text(first.at)];
        }
        if let Some(first_left_out) = self.0.get(DIAGNOSTICS) {
            let kind = if severity == Severity::Error {
                "errors"
            } else {
                "warnings"
            };
            let message =
                format!("more than {DIAGNOSTICS} {kind}; those from here on are not shown");
            let last =
                RawDiagnostic::new(first_left_out.at, message).with_kind(first_left_out.kind);
            self.0.splice(DIAGNOSTICS.., [last]);
        }
        let mut rest = (1..).zip(lines(text)).peekable();
        let mut current = (1, &text[..0]);
        let place = |diagnostic: RawDiagnostic| {
            let offset = offset_in(text, diagnostic.at);
            while let Some(next) = rest.next_if(|(_, line)| offset_in(text, line) <= offset) {
                current = next;
            }
            let line = current.1.trim_end();
            let start = line.floor_char_boundary(offset - offset_in(text, line));
            let line = &line[..line.floor_char_boundary(start + LINE_BYTES)];
            let end = line.floor_char_boundary(start + diagnostic.at.len());
            Diagnostic {
                severity,
                line: current.0,
                column: line[..start].chars().count() as u32 + 1,
                width: line[start..end].chars().count().max(1) as u32,
                message: diagnostic.message,
                hint: diagnostic.hint,
                source_line: line.to_owned(),
                kind: diagnostic.kind,
                fix: diagnostic
                    .fix
                    .map(|(old, new)| fix(text, current, old, new)),
            }
        };
        self.0.into_iter().map(place).collect()
    }
}

/// Builds the fix that replaces `old` with `new`. `near` is a line of `text` close to `old`, and
/// `number` is that line's number, so that lines need not be counted from the start.
fn fix(text: &str, (number, near): (u32, &str), old: &str, new: String) -> Fix {
    let near_start = offset_in(text, near);
    let position = |offset: usize| {
        let line_start = text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let line = if line_start < near_start {
            number - lines(&text[line_start..near_start]).count() as u32
        } else {
            number + lines(&text[near_start..line_start]).count() as u32
        };
        let column = text[line_start..offset].chars().count() as u32 + 1;
        (line, column)
    };
    let (line, column) = position(offset_in(text, old));
    let (end_line, end_column) = position(offset_in(text, old) + old.len());
    Fix {
        line,
        column,
        end_line,
        end_column,
        text: new,
    }
}

/// Returns the range of bytes in `text` that each diagnostic is about. The diagnostics must be
/// sorted by line.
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

/// Fails if `text` exceeds the limit on the size of a file.
pub fn check_size(text: &str) -> Result<(), Vec<Diagnostic>> {
    if text.len() <= SOURCE_BYTES {
        return Ok(());
    }
    Err(RawDiagnostic::new(
        &text[..0],
        format!("the file is larger than {} MiB", SOURCE_BYTES >> 20),
    )
    .into_errors(text))
}

/// Fails if `line` exceeds the limit on the length of a line.
pub(super) fn check_length(line: &str) -> Result<(), RawDiagnostic<'_>> {
    if line.len() <= LINE_BYTES || line.trim_end().len() <= LINE_BYTES {
        return Ok(());
    }
    Err(RawDiagnostic::new(
        &line[..0],
        format!("the line is longer than {LINE_BYTES} bytes"),
    ))
}

/// Returns the candidate that `name` probably misspells. Long names are skipped, which bounds the
/// cost of each comparison.
pub(super) fn similar<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    if name.len() > SUGGESTED_NAME_BYTES {
        return None;
    }
    let short_candidates = candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= SUGGESTED_NAME_BYTES);
    nearest(name, short_candidates)
}

/// Puts a user's text in backticks for a message. The text is made visible, and shortened if it is
/// long.
pub fn quoted(text: &str) -> String {
    format!(
        "`{}`",
        excerpt(&visible(&text[..text.ceil_char_boundary(81)]), 80)
    )
}

/// Makes `text` printable and truncates it to `bytes`. A truncated text ends in `...`.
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
