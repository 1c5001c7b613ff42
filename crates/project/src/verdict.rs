//! What became of one test, with everything a report needs to explain it.

use serde::{Deserialize, Serialize};

pub use crate::{NotBegun, Problem}; // TEMPORARY ALIAS
use hackbuild_engine::graph::Fault;
use hackbuild_formats::record::State;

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

    pub fn is_bad(self) -> bool {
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

/// A step that wrote a wrong cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub step: u64,
    pub value: i32,
    pub file: String,
    pub line: u32,
    /// The last label before that line, and the last comment above it.
    pub label: Option<String>,
    pub comment: Option<String>,
}

/// The arguments with which `hackbuild run` repeats one input of a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeat {
    /// From the project root.
    pub target: String,
    pub options: Vec<String>,
    pub sets: Vec<String>,
}

/// Why a hand-in's test is an `error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Missing,
    Ambiguous,
    /// Part of the hand-in cannot be read, and the work may be in that part.
    Unreadable,
    /// No file has the expected name, but another file may be the work.
    Misnamed,
    /// A row of the roster has no hand-in, but the student may have handed something in.
    Unmatched,
    /// The program that a frontend starts is not installed on this machine.
    NotInstalled,
    NotStandard,
    Build,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Ambiguous => "ambiguous",
            Self::Unreadable => "unreadable",
            Self::Misnamed => "misnamed",
            Self::Unmatched => "unmatched",
            Self::NotInstalled => "not-installed",
            Self::NotStandard => "not-standard",
            Self::Build => "build",
        }
    }
}

impl From<Reason> for &'static str {
    fn from(reason: Reason) -> Self {
        reason.name()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// One line. Most passes have none.
    pub message: String,
    pub problems: Vec<Problem>,
    /// Further lines: a table, the source lines last executed, what a tool said.
    pub notes: Vec<String>,
    pub state: Option<State>,
    /// How many instructions ran, if a program did. For a case, in its first failing run or else its longest.
    pub steps: Option<u64>,
    /// If a cell is wrong, the last writes to it, oldest first.
    pub writes: Option<Vec<Write>>,
    /// Where the row or the case stands, if the first problem has moved from there into the program.
    pub check: Option<Problem>,
    pub repeat: Option<Repeat>,
    pub not_begun: Option<NotBegun>,
    /// Whether it is an error of the model, and so of every test that runs on it.
    pub is_in_model: bool,
    /// See [`Self::reason`].
    pub reason: Option<Reason>,
    /// The size of the program that ran.
    pub words: Option<usize>,
    /// How many rows of a script's comparison were right.
    pub right_rows: Option<usize>,
    /// How the program was chosen among the files of a hand-in.
    pub remarks: Vec<String>,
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
            steps: None,
            writes: None,
            check: None,
            repeat: None,
            not_begun: None,
            is_in_model: false,
            reason: None,
            words: None,
            right_rows: None,
            remarks: Vec::new(),
        }
    }

    /// A source that does not build. The message is the first problem, with its place.
    pub fn error(problems: Vec<Problem>) -> Self {
        let message = problems.first().map(Problem::summary).unwrap_or_default();
        Self {
            message,
            problems,
            ..Self::new(Verdict::Error, "")
        }
    }

    /// A run that went wrong. The message is that of the first problem.
    pub fn failure(problems: Vec<Problem>) -> Self {
        let message = problems
            .first()
            .map(|problem| problem.diagnostic.message.clone())
            .unwrap_or_default();
        Self {
            message,
            problems,
            ..Self::new(Verdict::Fail, "")
        }
    }

    /// One line for people. A failure's `message` keeps the words that scripts rely on, and its problem has plainer ones.
    pub fn in_brief(&self) -> &str {
        let first = self
            .problems
            .first()
            .filter(|first| self.verdict == Verdict::Fail && first.is_error());
        first.map_or(&self.message, |first| &first.diagnostic.message)
    }

    /// `None` unless it is an `error`.
    pub fn reason(&self) -> Option<Reason> {
        let usual = if self.not_begun.is_some() {
            Reason::Missing
        } else {
            Reason::Build
        };
        (self.verdict == Verdict::Error).then(|| self.reason.unwrap_or(usual))
    }

    /// The reason under which a report may put it together with others, if it is not worth a line of its own.
    pub fn fold(&self) -> Option<&str> {
        match self.not_begun {
            Some(NotBegun::Missing) => Some("not begun: the program is not there"),
            Some(NotBegun::Empty) => Some("not begun: the program has no instructions"),
            None => (self.verdict == Verdict::Skip).then_some(&self.message),
        }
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
