//! Names for parts of the machine's state, which scripts, cases and the debugger all refer to.

use crate::manifest::{Op, Target};

/// A register, a cell of memory or the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Variable {
    A,
    D,
    Pc,
    Ram(u16),
    Rom(u16),
    /// The number of ticks since the last `load`. A script cannot set this variable.
    Time,
    /// These four are the cells of the VM's segments, at an index from the segment's pointer.
    Local(u16),
    Argument(u16),
    This(u16),
    That(u16),
    /// These two are the VM's current function and command, and are shown as text.
    CurrentFunction,
    Line,
    /// A chip's pin, or the state of one of its parts, by its position in `Script::names`.
    Named(u16),
}

impl Variable {
    /// Returns the variable for `target`. For a range, that is the first cell.
    pub fn first_of(target: Target) -> Self {
        match target {
            Target::A => Self::A,
            Target::D => Self::D,
            Target::Pc => Self::Pc,
            Target::Ram(address) | Target::Range(address, _) => Self::Ram(address),
        }
    }
}

/// One side of a [`Condition`].
#[derive(Clone, Copy)]
pub enum Side {
    Variable(Variable),
    Number(i64),
}

/// A comparison of signed numbers.
#[derive(Clone, Copy)]
pub struct Condition(pub Side, pub Op, pub Side);

/// A cell of RAM whose writes are recorded.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Watchpoint {
    pub address: u16,
    /// The signed value that the cell should have had, if there is a single such value.
    pub expected: Option<i64>,
}
