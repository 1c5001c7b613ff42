//! Why a student's test is an `error`.

use hackbuild_project::{LoadError, NotBegun};

use super::decision::Remedy;

/// The reason that reports give for an `error`. It decides between 0 points and review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is certain that the program was not handed in.
    Missing,
    /// Several different files could be the program.
    Ambiguous,
    /// Part of the hand-in cannot be read, and the work may be in that part.
    Unreadable,
    /// No file has the expected name, but another file may be the work.
    Misnamed,
    /// A row of the roster has no hand-in, but the student may have handed something in.
    Unmatched,
    /// A program or a package that the student's tool needs is not installed on this machine.
    NotInstalled,
    /// The hand-in has a tool, and there is no known or permitted way to run that tool.
    NotRunnable,
    /// The program uses Hack+ or a bare directive.
    NotStandard,
    /// The program does not assemble, or the student's tool failed.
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
            Self::NotRunnable => "not-runnable",
            Self::NotStandard => "not-standard",
            Self::Build => "build",
        }
    }

    /// Returns whether the error is no evidence that the student's work is at fault.
    pub fn needs_review(self) -> bool {
        !matches!(self, Self::Missing | Self::NotStandard | Self::Build)
    }
}

/// The reason why a hand-in supplies no program for a test.
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    /// Further lines for the report.
    pub notes: Vec<String>,
    pub not_begun: Option<NotBegun>,
    pub remedy: Option<Remedy>,
}

impl Refusal {
    pub fn new(reason: Reason, message: &str) -> Self {
        Self {
            reason,
            message: message.into(),
            notes: Vec::new(),
            not_begun: None,
            remedy: None,
        }
    }

    pub fn unreadable(message: &str) -> Self {
        Self::new(Reason::Unreadable, message)
    }
}

impl From<Refusal> for LoadError {
    fn from(refusal: Refusal) -> Self {
        Self::NotSupplied {
            message: refusal.message,
            notes: refusal.notes,
            not_begun: refusal.not_begun,
        }
    }
}
