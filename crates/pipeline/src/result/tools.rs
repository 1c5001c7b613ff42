//! The data of the results that come from the assembler, frontends, Sail, the C compiler and z3.
//!
//! Most of these types are defined beside the stage that produces them, and are gathered here. The
//! only text in them is a tool's own output, or the diagnostic of a parser.

use hackbuild_engine::text::last_lines;
use hackbuild_project::{Problem, Source};
use serde::{Deserialize, Serialize};

use super::{TestError, TestResult};
pub use crate::assemble::error::{AssemblyError, Requirement};
pub use crate::frontend::facts::{
    FailedRun, FrontendError, FrontendErrorKind, MissingThing, Provenance, RunSymptom, StartError,
    TranslationStep,
};
pub use crate::kinds::assembler::{AssemblerFailure, Mismatch};
pub use crate::kinds::conformance::ConformanceFailure;
pub use crate::kinds::proof::facts::{
    ProofError, ProofFailure, SolverInputs, Unconfirmed, UndecidedReason,
};
pub use crate::kinds::proof::undecided::{
    Construct, InputName, MAX_BITS, MAX_CALL_DEPTH, MAX_COMPARED_ELEMENTS, MAX_ITERATIONS,
};
pub use crate::sail::messages::SailError;
pub use crate::sail::model_advice::ModelAdvice;

/// The reason why a model and a test could not be compiled to an executable and published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CompilerError {
    Sail(SailError),
    /// The C compiler rejected the C that Sail generated, or one of the model's C headers.
    InvalidC(ToolOutput),
    /// The `main` function of a conformance test returns a value, which nothing would check.
    MainReturnsValue,
    /// A file that the program would publish has the same name as this C header of the model.
    NameClashesWithHeader(String),
    /// A Sail test has neither a `main` function nor a property.
    NoMain,
}

impl From<CompilerError> for TestResult {
    fn from(error: CompilerError) -> Self {
        TestError::Compiler(error).into()
    }
}

/// The last lines that a tool printed, without blank lines. Very long lines are truncated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolOutput {
    pub lines: Vec<String>,
}

impl ToolOutput {
    /// Keeps the end of `text`, which is where a tool usually says what went wrong.
    pub fn tail_of(text: &str) -> Self {
        // `last_lines` puts a newline before each line, so the first piece is always empty.
        let tail = last_lines(text);
        let lines = tail.split('\n').skip(1).map(str::to_owned).collect();
        Self { lines }
    }
}

/// A span on one line of a user's file, together with the text of that line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub width: u32,
    pub source_line: String,
}

impl Location {
    /// Locates the code on a line of `source`. Lines are numbered from 1.
    pub(crate) fn of_line(source: &Source, line: u32) -> Self {
        Self::of_problem(source.problem(line, String::new()))
    }

    /// Locates the code on a line whose text is already known.
    pub(crate) fn on_line(file: &str, line: u32, source_line: &str) -> Self {
        Self::of_problem(Problem::on_line(file, line, source_line, String::new()))
    }

    /// Locates `width` characters of `text`, starting at the byte `offset`.
    pub(crate) fn of_span(file: &str, text: &str, offset: usize, width: usize) -> Self {
        Self::of_problem(Problem::at_byte(file, text, offset, width, String::new()))
    }

    fn of_problem(problem: Problem) -> Self {
        Self {
            file: problem.file,
            line: problem.diagnostic.line,
            column: problem.diagnostic.column,
            width: problem.diagnostic.width,
            source_line: problem.diagnostic.source_line,
        }
    }

    /// Returns an error that points at this location.
    pub fn error(&self, message: impl Into<String>) -> Problem {
        let mut problem =
            Problem::on_line(&self.file, self.line, &self.source_line, message.into());
        problem.diagnostic.column = self.column;
        problem.diagnostic.width = self.width;
        problem
    }
}
