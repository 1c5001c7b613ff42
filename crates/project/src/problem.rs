//! A diagnostic together with the file that it is about.

use hackbuild_formats::diagnostic::{Diagnostic, Severity};
use serde::{Deserialize, Serialize};

/// An error or a warning at a place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The file's path as reports show it, which is normally relative to the project root.
    pub file: String,
    pub diagnostic: Diagnostic,
}

impl Problem {
    pub fn all_in(file: &str, diagnostics: Vec<Diagnostic>) -> Vec<Self> {
        diagnostics
            .into_iter()
            .map(|diagnostic| Self {
                file: file.into(),
                diagnostic,
            })
            .collect()
    }

    /// Returns an error that marks the code on one line of `file`, without its indentation and
    /// comment.
    pub fn on_line(file: &str, line: u32, source_line: &str, message: String) -> Self {
        let diagnostic = Diagnostic::on_line(line, source_line, message);
        Self {
            file: file.into(),
            diagnostic,
        }
    }

    /// Returns an error that marks `width` characters of `text`, starting at the byte `offset`.
    pub fn at_byte(file: &str, text: &str, offset: usize, width: usize, message: String) -> Self {
        let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
        let line = text[..start].matches('\n').count() as u32 + 1;
        let mut problem = Self::on_line(
            file,
            line,
            text[start..].lines().next().unwrap_or_default(),
            message,
        );
        problem.diagnostic.column = text[start..offset].chars().count() as u32 + 1;
        problem.diagnostic.width = width as u32;
        problem
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.diagnostic.hint = Some(hint.into());
        self
    }

    pub fn warning(mut self) -> Self {
        self.diagnostic.severity = Severity::Warning;
        self
    }

    pub fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    pub fn summary(&self) -> String {
        format!(
            "{}:{}:{}: {}",
            self.file, self.diagnostic.line, self.diagnostic.column, self.diagnostic.message
        )
    }
}
