//! The course's VM language. This module parses `.vm` files and links them into a program for the
//! VM's model. What a command does is said in `sail/vm/vm.sail` alone.

mod link;
mod operand;
mod parse;
mod program;
#[cfg(test)]
mod tests;

use std::fmt;

pub use link::{File, LinkError, Linked, NO_LIBRARY_HINT, check_alone, link, needed_classes};
pub use operand::{read_assignment, read_condition, read_side};
pub use parse::{Class, Statement, parse};
pub use program::{Frame, Placed, Program};
use serde::{Deserialize, Serialize};

/// The function with which a program starts, if the program has it.
pub const SYS_INIT: &str = "Sys.init";

/// The function that the OS calls to report an error. Its argument is the error's code.
pub const SYS_ERROR: &str = "Sys.error";

/// The names of the cells at the addresses 0 to 4.
pub const POINTERS: [&str; 5] = ["SP", "LCL", "ARG", "THIS", "THAT"];

/// The address of `temp 0`, and the number of temporary cells.
pub const TEMP: u16 = 5;
pub const TEMP_CELLS: u16 = 8;

/// The address of the first static cell.
pub const FIRST_STATIC: u16 = 16;

/// The number of cells that `call` pushes. The return address is the first.
pub const FRAME_CELLS: u16 = 5;

/// A segment of the VM's memory. The order must match the model's `decode_segment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Constant,
    Local,
    Argument,
    This,
    That,
    Pointer,
    Temp,
    Static,
}

/// The commands that have no operand, apart from `return`. The order must match the model's
/// `decode_command`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Sub,
    Neg,
    Eq,
    Gt,
    Lt,
    And,
    Or,
    Not,
}

pub const SEGMENTS: [(&str, Segment); 8] = [
    ("constant", Segment::Constant),
    ("local", Segment::Local),
    ("argument", Segment::Argument),
    ("this", Segment::This),
    ("that", Segment::That),
    ("pointer", Segment::Pointer),
    ("temp", Segment::Temp),
    ("static", Segment::Static),
];

pub const OPERATIONS: [(&str, Operation); 9] = [
    ("add", Operation::Add),
    ("sub", Operation::Sub),
    ("neg", Operation::Neg),
    ("eq", Operation::Eq),
    ("gt", Operation::Gt),
    ("lt", Operation::Lt),
    ("and", Operation::And),
    ("or", Operation::Or),
    ("not", Operation::Not),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Arithmetic(Operation),
    Push(Segment, u16),
    Pop(Segment, u16),
    Label(String),
    Goto(String),
    IfGoto(String),
    /// The function's name, and the number of its locals.
    Function(String, u16),
    /// The function's name, and the number of arguments.
    Call(String, u16),
    Return,
}

impl Command {
    /// Returns whether the course introduces this command in project 8.
    pub fn is_of_project_8(&self) -> bool {
        !matches!(self, Self::Arithmetic(_) | Self::Push(..) | Self::Pop(..))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let segment = |segment: &Segment| SEGMENTS[*segment as usize].0;
        match self {
            Self::Arithmetic(operation) => f.write_str(OPERATIONS[*operation as usize].0),
            Self::Push(part, index) => write!(f, "push {} {index}", segment(part)),
            Self::Pop(part, index) => write!(f, "pop {} {index}", segment(part)),
            Self::Label(name) => write!(f, "label {name}"),
            Self::Goto(name) => write!(f, "goto {name}"),
            Self::IfGoto(name) => write!(f, "if-goto {name}"),
            Self::Function(name, locals) => write!(f, "function {name} {locals}"),
            Self::Call(name, arguments) => write!(f, "call {name} {arguments}"),
            Self::Return => f.write_str("return"),
        }
    }
}

/// The reason why the model refused a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    NoMoreCommands,
    StackOverflow,
    OutsideSegment,
    ThisOutsideHeap,
    ThatOutsideMemory,
    MissingReturn,
    NoClassFile,
    NowhereToReturn,
    BadFrame,
    BadReturnAddress,
    PopToConstant,
}

impl FaultKind {
    /// Decodes the number that `runner_code_of` in `sail/harness/vm.sail` gives a fault.
    pub fn of(code: u32) -> Option<Self> {
        const ALL: [FaultKind; 11] = [
            FaultKind::NoMoreCommands,
            FaultKind::StackOverflow,
            FaultKind::OutsideSegment,
            FaultKind::ThisOutsideHeap,
            FaultKind::ThatOutsideMemory,
            FaultKind::MissingReturn,
            FaultKind::NoClassFile,
            FaultKind::NowhereToReturn,
            FaultKind::BadFrame,
            FaultKind::BadReturnAddress,
            FaultKind::PopToConstant,
        ];
        ALL.get(code as usize).copied()
    }
}

/// Returns the class of a function, which is the part of its name before the first dot.
pub fn class_of(function: &str) -> &str {
    function.split('.').next().unwrap_or_default()
}
