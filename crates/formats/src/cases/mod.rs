//! A case: inputs to set, and what must then hold at the program's stop.

mod expression;
mod parse;
mod runs;
mod sample;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use crate::asm::{InitialState, faults_without_program}; // TEMPORARY ALIAS
use expression::Expression;
pub(crate) use expression::Read;
pub(super) use parse::{input, parse, split_name};
pub use runs::{Mismatch, Runs, Values, cells};

use super::manifest::{Op, Reading, Target};

pub struct Case {
    /// Where two set one cell, the later counts.
    pub inputs: Vec<Input>,
    pub checks: Vec<Check>,
}

pub struct Input {
    pub target: Target,
    /// As written.
    pub name: String,
    pub values: RangeInclusive<i64>,
}

pub struct Check {
    pub written: String,
    /// `None` for `steps`.
    target: Option<Target>,
    /// The target as written, without its wrapper.
    pub name: String,
    reading: Reading,
    pub op: Op,
    pub(crate) expected: Expression,
}

impl Check {
    /// The message for a run in which the expression cannot be computed. `with` names the inputs of that run.
    pub fn has_no_value(&self, with: &str) -> String {
        format!(
            "`{}` has no value{with}: it divides by zero, or is too large",
            self.written
        )
    }
}
