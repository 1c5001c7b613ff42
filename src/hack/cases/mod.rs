//! A case: inputs to set, and what must then hold at the program's stop.

mod expression;
mod parse;
mod runs;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use expression::Expression;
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
    expected: Expression,
}
