//! What a report can say about a run of VM code, on the VM or as a translator made it.

use hackbuild_formats::vm::FaultKind;
use serde::{Deserialize, Serialize};

use crate::result::{Cell, Location, Site};

/// A command of a VM program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmSite {
    pub file: String,
    pub line: u32,
    /// The command, in its usual spelling. It is empty past the end of the program.
    pub command: String,
    pub function: Option<String>,
}

/// A command that the VM's model refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmFault {
    pub kind: FaultKind,
    /// The value or the address at fault, for those kinds that have one.
    pub value: i16,
    pub location: Location,
    pub site: VmSite,
}

/// A way in which the library differs from the desktop emulator's built-in OS, and which a failed run
/// has met.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LibraryDifference {
    /// The program calls the library's `Output` here. That class takes many steps, and calls the
    /// program's other classes.
    Output(Location),
    /// The model refused this command of the library, which a built-in class does not have.
    Fault(Location),
}

/// The failure of a VM program that has no script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmFailure {
    pub reason: VmEnding,
    /// This is `None` until the run has been repeated.
    pub cause: Option<VmCause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VmEnding {
    Fault(Box<VmFault>),
    /// The program was still running, at this place, after this many steps.
    StepLimit(Location, u64),
    /// The program ended in `Sys.error`, which got this code. The place is the innermost call in the
    /// program's own files.
    SysError(Location, i64),
}

/// What repeating a failed run on the VM found out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmCause {
    /// The first wrong cell of a script's row, if the row shows a cell of RAM.
    pub wrong_cell: Option<Cell>,
    /// The last writes to the wrong cell, or else the last writes of the run. The oldest is first.
    pub writes: Vec<VmWrite>,
    /// The last write to the wrong cell.
    pub culprit: Option<Location>,
    /// The innermost calls at the culprit, or else at the end of the run.
    pub call_stack: Vec<VmSite>,
    pub omitted_calls: usize,
    /// The argument of `Sys.error`, if the run ended inside that function.
    pub error_code: Option<i64>,
    /// SP, LCL, ARG, THIS and THAT at the end of the run.
    pub pointers: Vec<i64>,
    /// How many more steps would have made a script's wrong row right.
    pub missing_steps: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmWrite {
    pub step: u64,
    pub cell: Cell,
    pub value: i32,
    pub site: VmSite,
}

/// The first VM command whose effect the translated code did not have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrongCommand {
    pub location: Location,
    pub site: VmSite,
    pub effect: WrongEffect,
    /// The path of the assembly, and the line that it had reached at about the start of the command.
    pub assembly: (String, u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WrongEffect {
    /// These cells differ from the model's after the command. There is at least one.
    Cells(Vec<CellDifference>),
    /// The code jumped to the label of the same name in this other function.
    LabelOfOtherFunction(String),
    /// The code did not go where the model went, which is this command.
    MissedTarget(VmSite),
    /// The code did not go to this return address. It went to the second address, if that is known.
    MissedReturn(u16, Option<u16>),
    /// The call pushed the address of this instruction, which does not follow the call.
    WrongReturnAddress(Site),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellDifference {
    /// The cell, at the address that it has in the translated code.
    pub cell: Cell,
    pub expected: i16,
    /// This is `None` for a static cell that the translated code never wrote.
    pub found: Option<i16>,
}
