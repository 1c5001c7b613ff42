//! What a report can say about a property that has not been proved.

use serde::{Deserialize, Serialize};

use super::undecided::Construct;
use crate::result::{Failure, Location, TestError, TestResult, ToolOutput};

/// A counterexample that has been run, and on which the property really fails.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofFailure {
    pub property: String,
    /// The property's definition, if it could be found.
    pub location: Option<Location>,
    pub inputs: SolverInputs,
    /// What Sail's runtime printed, if the property stopped instead of returning false.
    pub runtime_failure: Option<String>,
    /// Whether the property stopped because an `assert` failed.
    pub is_failed_assertion: bool,
}

/// The values that the solver chose, each written as Sail code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SolverInputs {
    /// The property's parameters as they are written. A pattern can cover several arguments, so
    /// these do not always correspond to `arguments`.
    pub parameters: Vec<String>,
    pub arguments: Vec<String>,
    /// Assignments such as `RAM[5] = 0x0001`. A register that is left out makes no difference.
    pub registers: Vec<String>,
}

/// A property that could be neither proved nor refuted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofError {
    pub property: String,
    /// The definition of the function that is responsible, if there is one in the user's files.
    pub location: Option<Location>,
    pub reason: UndecidedReason,
    /// Sail's errors, if there was a counterexample and Sail refused to compile it.
    pub replay_errors: Option<ToolOutput>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UndecidedReason {
    /// The property reaches something that hackbuild cannot translate exactly.
    Untranslatable {
        construct: Construct,
        /// The Sail function that contains the construct.
        function: String,
        /// If the construct is C code, the Sail function that is bound to that code.
        binding: Option<String>,
    },
    /// The solver found a counterexample, but running it did not show that the property fails.
    Unconfirmed {
        cause: Unconfirmed,
        /// The counterexample, unless the solver's answer was incomplete.
        suggested: Option<SolverInputs>,
    },
    /// Sail did not compile the property at all.
    NotCompiled,
    /// The solver printed something other than an answer.
    NoAnswer(ToolOutput),
}

/// The reason why a counterexample could not be confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unconfirmed {
    /// The solver did not give a value for every input.
    IncompleteModel,
    /// The file that defines the property was not found, so the replay could not be added to it.
    DefinitionNotFound,
    RejectedBySail,
    Crashed,
    /// The model's initialisation failed, so the property was never called.
    StoppedBeforeProperty,
    PropertyHeld,
    /// The replay exited without reporting either success or failure.
    NoResult,
}

impl From<ProofError> for TestResult {
    fn from(error: ProofError) -> Self {
        TestError::Proof(error).into()
    }
}

impl From<ProofFailure> for TestResult {
    fn from(failure: ProofFailure) -> Self {
        Failure::Proof(failure).into()
    }
}
