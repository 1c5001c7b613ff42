//! Cases. A case gives inputs to set before a program runs, and checks that must hold when the
//! program stops.

mod expression;
mod parse;
mod runs;
mod sample;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use expression::Expression;
pub(crate) use expression::Read;
pub(super) use parse::{input, parse, split_name};
pub use runs::{Mismatch, Runs, Values, cells};

use super::manifest::{Op, Reading, Target};

pub struct Case {
    /// If two inputs set the same cell, the later input wins.
    pub inputs: Vec<Input>,
    pub checks: Vec<Check>,
}

/// A target, and the values that it is given in the runs of a case.
pub struct Input {
    pub target: Target,
    /// The target as it is written.
    pub name: String,
    pub values: RangeInclusive<i64>,
}

/// A comparison that must hold when the program stops.
pub struct Check {
    pub written: String,
    /// The left side of the comparison, or `None` if that is `steps`.
    target: Option<Target>,
    /// The target as it is written, without `signed(…)` or `unsigned(…)`.
    pub name: String,
    reading: Reading,
    pub op: Op,
    pub(crate) expected: Expression,
}

impl Check {
    /// Returns the message for a run in which the expression cannot be computed. `with` names the
    /// inputs of that run.
    pub fn has_no_value(&self, with: &str) -> String {
        format!(
            "`{}` has no value{with}: it divides by zero, or is too large",
            self.written
        )
    }
}
