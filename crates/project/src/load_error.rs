//! Why a test cannot run. Loading finds this out without building anything.

use serde::{Deserialize, Serialize};

use crate::problem::Problem;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoadError {
    /// The test does not apply, which is nobody's fault.
    Skipped(SkipReason),
    /// The test's files have errors. There is at least one problem.
    Invalid(Vec<Problem>),
    /// The program that the test loads does not exist, and no file has a similar name. The problem
    /// points at the line that loads the program.
    MissingProgram(Box<Problem>),
    /// The program that the test is about is still the course's skeleton.
    EmptyProgram(Box<Problem>),
    /// The test's own file cannot be read, or cannot be used in this project. The text says why.
    Unreadable(String),
    /// The program was to be supplied from outside the project, and its supplier has none to give.
    NotSupplied {
        /// The supplier's explanation, on one line.
        message: String,
        /// Further lines of the explanation.
        notes: Vec<String>,
        not_begun: Option<NotBegun>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SkipReason {
    /// The file runs only on the profiles with these names.
    OtherProfiles(Vec<String>),
    /// The script is not one that hackbuild runs. The text is the script parser's explanation.
    UnsupportedScript(String),
    /// The file would be a test of the user's assembler, but has no instructions.
    NothingToAssemble,
}

/// The evidence that work on a program has not begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NotBegun {
    /// The program's file does not exist.
    Missing,
    /// The program's file has no instructions.
    Empty,
}

impl From<Problem> for LoadError {
    fn from(problem: Problem) -> Self {
        Self::Invalid(vec![problem])
    }
}
