//! The reasons why a program cannot be used for a test.

use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_project::Problem;
use serde::{Deserialize, Serialize};

use crate::result::{Location, Provenance, TestError, TestResult};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AssemblyError {
    /// The assembler rejected the source.
    Rejected {
        /// The assembler's errors. There is at least one.
        errors: Vec<Problem>,
        provenance: Provenance,
    },
    /// The source assembles, but lacks something that this test requires of it.
    Incomplete {
        missing: Vec<Requirement>,
        first_line: Location,
        warnings: Vec<Problem>,
    },
    /// The argument of a `--set` option is not a valid input for the program.
    InvalidSet {
        argument: String,
        error: Box<Diagnostic>,
    },
    /// The program has no instructions, so it is probably a template that nobody has filled in.
    NoInstructions {
        /// The path of the program.
        program: String,
        /// The line of the script or the case that loads the program.
        loaded_at: Location,
    },
}

/// Something that a program may be required to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Requirement {
    Description,
    Assertion,
}

impl From<AssemblyError> for TestResult {
    fn from(error: AssemblyError) -> Self {
        TestError::Assembly(error).into()
    }
}
