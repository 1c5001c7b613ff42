//! Facts about a program's run that the failures of programs, cases and scripts have in common.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Location;

/// A cell of RAM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub address: u16,
    /// The program's own name for the cell, if it has one.
    pub name: Option<String>,
}

/// Writes a cell as `RAM[17]`, or as `sum (RAM[17])` if it has a name.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} (RAM[{}])", self.address),
            None => write!(f, "RAM[{}]", self.address),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellValue {
    pub cell: Cell,
    pub value: i64,
}

/// The thing whose value a test set or checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operand {
    /// A cell that the test refers to by its address.
    Cell(Cell),
    /// A register, a variable or a counter, spelled as the test spells it.
    Named(String),
}

/// The registers of a stopped machine, as signed numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers {
    pub a: i32,
    pub d: i32,
    pub pc: u16,
    /// How many instructions had run. This is `None` if the model stopped before it could count.
    pub steps: Option<u64>,
    /// R0 to R7.
    pub first_cells: Vec<CellValue>,
}

/// A line of a program, without its indentation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub number: u32,
    pub text: String,
}

/// The place in a program's source that an instruction comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub line: u32,
    /// The text of that line, without its indentation.
    pub source: String,
    /// The last label before the instruction.
    pub label: Option<String>,
    /// The comment on the instruction's line, or else the nearest one above it in the same block of
    /// code. In the output of a VM translator, this is the nearest comment line above.
    pub comment: Option<String>,
    /// In the output of a VM translator, the nearest comment that is a VM command. This is `None`
    /// if that comment is `comment` itself.
    pub vm_command: Option<String>,
}

impl Site {
    /// Quotes the VM command and the comment as they stand in the source, each cut to 60 bytes.
    pub fn comments(&self) -> String {
        let mut quoted = Vec::new();
        for text in self.vm_command.iter().chain(&self.comment) {
            quoted.push(format!("// {}", &text[..text.floor_char_boundary(60)]));
        }
        quoted.join(" ")
    }
}

/// A run that did not reach a proper end of its program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadEnding {
    pub reason: EndingReason,
    /// The instruction to blame. For a run that was in a loop, this is the start of the loop.
    pub location: Location,
    pub trail: Trail,
    /// The assembly language of the program, which decides how it should have ended.
    pub dialect: Dialect,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EndingReason {
    StepLimit {
        steps: u64,
        setting: LimitSetting,
        /// Whether the assembler found a `HALT` or an end loop in the program.
        has_halt: bool,
        has_assertions: bool,
    },
    /// The program counter went to `pc`, which is outside an image of `words` words.
    LeftImage {
        pc: u16,
        words: usize,
        steps: u64,
    },
    Illegal(IllegalInstruction),
}

/// A word that the model refused to execute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IllegalInstruction {
    pub word: Word,
    pub address: u16,
}

/// The bits of a machine word, with the width that says how many digits to show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word {
    pub bits: u32,
    pub width: u32,
}

/// The lines that a run went through just before it stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trail {
    /// The last lines that were executed, oldest first.
    LastLines(Vec<SourceLine>),
    /// The first lines of the loop that the run was in, and how many more lines the loop has.
    Loop {
        lines: Vec<SourceLine>,
        omitted: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// The course's assembly language, in which directives are written in `//!` comments.
    Standard,
    /// The extended language, which has `HALT`. An image counts as this.
    Extended,
}

/// Where the step limit of a run can be changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LimitSetting {
    /// With `--max-steps`. Either that option was given, and overrides every file, or the program
    /// is an image, which has no directives.
    CommandLine,
    /// With a directive in the program.
    Directive,
    /// In the `.cases` file with this path, which overrides the program's directive.
    CasesFile(String),
    /// Nowhere, because the program's directives are ignored and there is no `--max-steps`.
    Fixed,
}
