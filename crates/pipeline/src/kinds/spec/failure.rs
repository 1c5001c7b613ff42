//! The ways in which a tool can break a rule of the specification.

use serde::{Deserialize, Serialize};

use crate::result::{CellDifference, Location, WrongCommand};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokenRule {
    /// The rule, as a sentence.
    pub statement: String,
    /// The folder that holds the test's program and whatever the tool made of it.
    pub folder: String,
}

/// A translation whose results differ from those of the VM's model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecFailure {
    pub wrong_command: Option<WrongCommand>,
    /// The first result that differs, with the command that stores it on the VM. If no command
    /// stores into that cell, the location is that of the instruction which does so in the assembly.
    /// This is `None` if the translated program did not reach its end.
    pub wrong_result: Option<(CellDifference, Location)>,
    /// The first line of the program.
    pub start: Location,
}
