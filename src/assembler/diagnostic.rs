//! Errors and warnings as the library shows them.

use std::fmt;
use std::ops::Range;

use hackbuild_formats::diagnostic as internal;

/// An error or a warning. It is displayed as `LINE:COLUMN: error: MESSAGE`.
///
/// ```
/// use hackbuild::assembler::{Options, Severity, assemble};
///
/// let source = "@0\n@Screen";
/// let warning = &assemble(source, &Options::default()).diagnostics[0];
/// assert_eq!((warning.severity, warning.line, warning.column), (Severity::Warning, 2, 2));
/// assert_eq!(&source[warning.span.clone()], "Screen");
/// assert_eq!(warning.hint.as_deref(), Some("did you mean `SCREEN`?"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it keeps the source from being assembled.
    pub severity: Severity,
    /// What it is about. It is empty where something is missing at the end of a line.
    pub span: Range<usize>,
    /// From 1. LF, CRLF and a lone CR each end a line.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// What is wrong. It is for people, and its wording may change.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// An edit that mends it, if one is sure to keep what the line was meant to do.
    pub fix: Option<Fix>,
}

/// New text for a part of the source.
///
/// ```
/// use hackbuild::assembler::{Options, assemble};
///
/// let mut source = String::from("@0\nM=7\n");
/// let fix = assemble(&source, &Options::default()).diagnostics[0].fix.clone().unwrap();
/// source.replace_range(fix.span, &fix.text);
/// assert_eq!(source, "@7\nD=A\n@0\nM=D\n");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    /// What goes. It may take in the line before that of the diagnostic.
    pub span: Range<usize>,
    /// What comes in its place.
    pub text: String,
}

/// How grave a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// There is no image.
    Error,
    /// It assembles, and probably not to what was meant.
    Warning,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(
            f,
            "{}:{}: {severity}: {}",
            self.line, self.column, self.message
        )
    }
}

impl std::error::Error for Diagnostic {}

pub(super) fn all(source: &str, mut found: Vec<internal::Diagnostic>) -> Vec<Diagnostic> {
    found.sort_by_key(|each| (each.line, each.column));
    let spans = internal::spans(source, &found);
    let publish = |(each, span): (internal::Diagnostic, _)| Diagnostic {
        severity: match each.severity {
            internal::Severity::Error => Severity::Error,
            internal::Severity::Warning => Severity::Warning,
        },
        span,
        line: each.line as usize,
        column: each.column as usize,
        message: each.message,
        hint: each.hint,
        fix: each.fix.map(|fix| Fix {
            span: fix.span(source),
            text: fix.text,
        }),
    };
    found.into_iter().zip(spans).map(publish).collect()
}
