//! The ways in which a program can fail its own assertions.

use serde::{Deserialize, Serialize};

use crate::result::{BadEnding, Cause, Location, Operand, Registers, Word};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramFailure {
    pub fault: ProgramFault,
    /// What the program's own executable prints for a failed assertion or at the step limit. These
    /// words are part of hackbuild's interface, so reports for other tools pass them on.
    pub driver_message: Option<String>,
    pub registers: Registers,
    /// This is `None` until the run has been repeated.
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramFault {
    /// The program ended properly, and at least one assertion does not hold.
    Assertions(Vec<FailedAssertion>),
    Ending(BadEnding),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedAssertion {
    pub location: Location,
    /// The assertion as it is written in the source, or as the image records it.
    pub written: String,
    pub operand: Operand,
    /// The value that was found. It is signed or unsigned, as the assertion reads it.
    pub found: i64,
    /// The same value, if the assertion is written in hexadecimal or in binary.
    pub found_bits: Option<Word>,
}
