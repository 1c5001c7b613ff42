//! What repeating a failed run found out about why it failed.

use serde::{Deserialize, Serialize};

use super::{BadEnding, Cell, CellValue, Location, Operand, Registers, Site, WrongCommand};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The path of the program that was running. Every [`Site`] here is in that file.
    pub program: String,
    pub stray_jump: Option<StrayJump>,
    /// The program's last write to the keyboard's cell, if the script had put a key there.
    pub overwritten_key: Option<Write>,
    /// The histories of the first few wrong cells.
    pub histories: Vec<CellHistory>,
    /// Whether the first history is that of the first wrong cell. It is not if the script set that
    /// cell itself, after the program's last tick.
    pub explains_first_cell: bool,
    /// The line of the program to blame, if the failed check is in another file. It is the last
    /// write to the first wrong cell, or else the misplaced write, or else where the program was.
    /// This is `None` if a script's `set ROM[n]` replaces that instruction.
    pub culprit: Option<Location>,
    pub memory: Memory,
    /// For a case, the registers at the end of its failing run.
    pub registers: Option<Registers>,
    /// For a case whose failing run did not end properly, the details of that ending.
    pub ending: Option<BadEnding>,
    /// For a script, what it set before the last tick of the wrong row.
    pub row_inputs: Vec<(Operand, i16)>,
    /// For a script, how many more ticks would have made the wrong row right.
    pub missing_ticks: Option<u64>,
    /// For translated code, the first VM command that was translated wrongly, if that is known.
    pub wrong_command: Option<WrongCommand>,
}

/// A jump to an address that has no label. An overwritten return address shows up as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StrayJump {
    pub step: u64,
    pub site: Site,
    pub target: u16,
}

/// A step that wrote a cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub step: u64,
    pub cell: Cell,
    pub value: i32,
    pub site: Site,
}

/// How a wrong cell came by its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellHistory {
    pub cell: Cell,
    /// The last few writes to the cell, oldest first.
    pub writes: Vec<Write>,
    /// Whether the history only goes back to a script's `load` or `resetRam`.
    pub starts_at_reset: bool,
    /// Whether the history only goes back to a script's `set` of the cell.
    pub starts_at_set: bool,
    /// The last write of the expected value to another cell, if it came after all of `writes`.
    pub misplaced: Option<Write>,
}

/// The part of RAM that the program has names for, at the moment of the failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// The first few variables, by address.
    pub variables: Vec<CellValue>,
    pub omitted_variables: usize,
    /// The named cells below address 16. They are given only for a script's wrong row, since other
    /// failures have R0 to R7 among their registers.
    pub pointers: Vec<CellValue>,
    pub stack: Option<StackTop>,
}

/// The last few words on the VM's stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackTop {
    /// The topmost word is last.
    pub words: Vec<i64>,
    pub top_address: i64,
}
