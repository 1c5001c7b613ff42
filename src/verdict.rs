//! What became of one test, with everything a report needs to explain it.

use serde::{Deserialize, Serialize};

use crate::graph::Fault;
use crate::hack::diagnostic::{Diagnostic, Severity};
use crate::hack::record::State;

/// The manual's page on commands says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Pass,
    Fail,
    Error,
    Crash,
    Timeout,
    Skip,
    Lost,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Skip => "skip",
            Self::Lost => "lost",
        }
    }

    pub(crate) fn is_bad(self) -> bool {
        !matches!(self, Self::Pass | Self::Skip)
    }
}

/// The executable that gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Driver,
    Runner,
}

/// Each test's name, and the engine whose verdict counts.
pub type Roster = std::sync::Arc<[(String, Engine)]>;

/// Something wrong at a place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// Relative to the project root.
    pub file: String,
    pub diagnostic: Diagnostic,
}

impl Problem {
    pub fn all_in(file: &str, diagnostics: Vec<Diagnostic>) -> Vec<Self> {
        diagnostics.into_iter().map(|diagnostic| Self { file: file.into(), diagnostic }).collect()
    }

    /// An error about the code on one line of `file`.
    pub fn on_line(file: &str, line: u32, source_line: &str, message: String) -> Self {
        let source_line = source_line.trim_end();
        let code = source_line.split("//").next().unwrap_or_default().trim();
        let column = source_line.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        let width = code.chars().count().max(1) as u32;
        let source_line = source_line.into();
        let diagnostic =
            Diagnostic { severity: Severity::Error, line, column, width, message, hint: None, source_line };
        Self { file: file.into(), diagnostic }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.diagnostic.hint = Some(hint.into());
        self
    }

    pub fn warning(mut self) -> Self {
        self.diagnostic.severity = Severity::Warning;
        self
    }

    fn summary(&self) -> String {
        format!("{}:{}:{}: {}", self.file, self.diagnostic.line, self.diagnostic.column, self.diagnostic.message)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// One line; empty for a pass.
    pub message: String,
    pub problems: Vec<Problem>,
    /// Further lines: a table, the source lines last executed, what a tool said.
    pub notes: Vec<String>,
    pub state: Option<State>,
}

impl Judgement {
    /// The first line of `text` becomes the message, and the others notes.
    pub fn new(verdict: Verdict, text: &str) -> Self {
        let mut lines = text.lines().map(str::to_owned);
        Self {
            verdict,
            message: lines.next().unwrap_or_default(),
            problems: Vec::new(),
            notes: lines.collect(),
            state: None,
        }
    }

    /// A source that does not build. The message is the first problem, with its place.
    pub fn error(problems: Vec<Problem>) -> Self {
        let message = problems.first().map(Problem::summary).unwrap_or_default();
        Self { message, problems, ..Self::new(Verdict::Error, "") }
    }

    /// A run that went wrong. The message is that of the first problem.
    pub fn failure(problems: Vec<Problem>) -> Self {
        let message = problems.first().map(|problem| problem.diagnostic.message.clone()).unwrap_or_default();
        Self { message, problems, ..Self::new(Verdict::Fail, "") }
    }

    /// The message, less the place that an error puts before it.
    pub fn cause(&self) -> &str {
        let first = self.problems.first().filter(|first| first.summary() == self.message);
        first.map_or(&self.message, |first| &first.diagnostic.message)
    }

    /// `None` if the test was stopped before it had a verdict.
    pub fn of_fault(fault: &Fault) -> Option<Self> {
        let verdict = match fault {
            Fault::Cancelled | Fault::Unbuilt => return None,
            Fault::Timeout { .. } => Verdict::Timeout,
            Fault::Crash(_) => Verdict::Crash,
            Fault::Broken(_) => Verdict::Lost,
        };
        Some(Self::new(verdict, &fault.to_string()))
    }
}
