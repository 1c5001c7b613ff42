//! Errors and warnings in the form that the public API returns.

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
    /// Whether the problem prevents the source from being assembled.
    pub severity: Severity,
    /// The offending text. The span is empty if something is missing at the end of a line.
    pub span: Range<usize>,
    /// The line number, starting at 1. LF, CRLF and a lone CR each end a line.
    pub line: usize,
    /// The column in characters, starting at 1.
    pub column: usize,
    /// What is wrong. The message is meant for people, and its wording may change.
    pub message: String,
    /// What to do about the problem.
    pub hint: Option<String>,
    /// An edit that corrects the problem, if there is an edit that is sure to preserve what the
    /// line was meant to do.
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
    /// The text to remove. It may include the line before the line of the diagnostic.
    pub span: Range<usize>,
    /// The text to insert in its place.
    pub text: String,
}

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The source cannot be assembled, so there is no image.
    Error,
    /// The source assembles, but probably not to what was meant.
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
