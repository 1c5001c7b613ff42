//! The ways in which a script can fail, or turn out to be wrong itself once it runs.

use serde::{Deserialize, Serialize};

use crate::result::{
    Cause, Cell, ChipCause, IllegalInstruction, Location, Registers, Site, VmCause, VmFault,
};

/// A failed script. It has a difference, a fault, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptFailure {
    /// The first difference between the script's output and its comparison files.
    pub difference: Option<OutputDifference>,
    /// The reason why the script did not reach its end.
    pub fault: Option<ScriptFault>,
    /// This is `None` until the run has been repeated.
    pub cause: Option<Cause>,
    /// For a script of the VM, this takes the place of `cause`.
    pub vm_cause: Option<VmCause>,
    /// For a chip's script, this takes the place of `cause`.
    pub chip_cause: Option<ChipCause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputDifference {
    WrongLine(Box<WrongOutputLine>),
    /// The script ended without emitting this line of a comparison file.
    NeverEmitted(Location),
}

/// A line of output that the comparison file does not accept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrongOutputLine {
    /// The command that emitted the line.
    pub location: Location,
    /// Whether the line is the heading that `output-list` emits, rather than a row of values.
    pub is_heading: bool,
    /// The path of the comparison file.
    pub file: String,
    /// The line of the comparison file. This is `None` if the file has no line left.
    pub line: Option<u32>,
    /// Each column that the emitted line or the expected line has. At least one of them differs.
    pub columns: Vec<Column>,
    /// The cell in the first column that differs, if the program has a name for it.
    pub named_cell: Option<Cell>,
    /// Whether the expected line has a NUL byte, which suggests that the file is not text.
    pub expects_nul: bool,
    /// The jump by which the program had left its code when the line was emitted.
    pub escape: Option<JumpPastEnd>,
    /// How many rows of values were compared in the whole run, and how many of them differed.
    pub rows: usize,
    pub wrong_rows: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name in the `output-list`.
    pub name: Option<String>,
    pub expected: Option<String>,
    pub found: Option<String>,
    pub differs: bool,
}

/// A jump to `target`, in a program that has only `words` words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JumpPastEnd {
    pub location: Location,
    pub site: Site,
    pub target: u16,
    pub words: usize,
}

/// A run that stopped before the end of its script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptFault {
    /// The command of the script that was running.
    pub command: Location,
    pub reason: FaultReason,
    /// This is `None` if no program had been loaded.
    pub registers: Option<Registers>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultReason {
    /// An instruction used M while A was outside the memory map.
    BadMemoryAddress(BadAddress),
    /// An instruction jumped while A was negative.
    BadJumpAddress(BadAddress),
    Illegal(Location, IllegalInstruction),
    /// The script's `while` loops used up their steps.
    StepLimit {
        steps: u64,
        /// Whether the limit cannot be raised.
        is_fixed: bool,
    },
    JumpPastEnd(JumpPastEnd),
    /// The program ran on from its last instruction, which is at this place, to the end of ROM.
    RanOffEnd(Location),
    Vm(Box<VmFault>),
    /// A `while` loop of a chip's script had not ended after this many rounds.
    EndlessChipLoop(u64),
    /// The ticks failed before any program had been loaded.
    NoProgram,
}

/// An instruction, and the value of A with which it could not be executed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadAddress {
    pub location: Location,
    pub site: Site,
    pub address: i32,
}

/// An error in a script that shows only when the script runs. Each has the command at fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScriptError {
    /// An `output` ran before any `output-list` had.
    NoOutputList(Location),
    TooManyBytes(Location),
    TooManyValues(Location),
}
