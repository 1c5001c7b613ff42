//! The chips of nand2tetris. This crate takes text and returns values; it opens no file.
//!
//! [`link`] reads and checks the HDL of a chip and of its parts, and gives a [`Design`]. A design is
//! flattened into a netlist of AND gates and storage cells. [`run_script`] simulates that netlist
//! under a course script, and [`check`] proves it equal to the chip's specification.

pub mod built_in;
pub mod circuit;
mod design;
mod explain;
mod flatten;
pub mod hdl;
pub mod netlist;
pub mod sat;
mod script;
mod simulator;
mod spec;
pub mod standard;
#[cfg(test)]
mod tests;
mod waveform;

pub use design::{Design, Linked, Rules, link};
pub use explain::{Driver, Explanation, Value};
pub use script::{
    Ending, Roms, ScriptError, ScriptTrace, explain_row, run_script, waveform_of_script,
};
pub use spec::{Counterexample, Finding, check, faulty_part, waveform_of_counterexample};

/// The most gates and storage cells in a flattened chip.
pub const MOST_GATES: usize = 1_000_000;
/// How deeply parts may be nested.
const MOST_DEPTH: usize = 64;
/// The most parts in one chip.
const MOST_PARTS: usize = 10_000;

/// Why a piece of work was not finished.
#[derive(Debug, PartialEq)]
pub enum Unfinished {
    /// The chip of this name has more than [`MOST_GATES`].
    TooLarge(String),
    /// The caller's [`ShouldContinue`] has returned false.
    Stopped,
}

/// A long computation calls this function from time to time, and stops if it returns false.
pub type ShouldContinue<'a> = &'a dyn Fn() -> bool;
