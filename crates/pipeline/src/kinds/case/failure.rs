//! The ways in which a case can fail.

use hackbuild_formats::manifest::Op;
use serde::{Deserialize, Serialize};

use crate::result::{Cause, Location, Operand};

/// The first of a case's runs that failed, in the order of their inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseFailure {
    /// The line of the case.
    pub location: Location,
    pub invocation: CaseInvocation,
    /// The name and the value of each input of the run. A range of cells that are all set to one
    /// value is left out.
    pub inputs: Vec<(String, i64)>,
    pub fault: CaseFault,
    pub counts: RunCounts,
    /// This is `None` until the run has been repeated.
    pub cause: Option<Cause>,
}

/// What `hackbuild run` must be told to run a case again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseInvocation {
    /// The position of the case in its file, starting at 1.
    pub number: usize,
    /// The name of the profile, unless it is the course's.
    pub profile: Option<String>,
    /// The argument of `--max-steps`.
    pub max_steps: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaseFault {
    /// The program ended properly, and at least one check does not hold.
    Checks(Vec<FailedCheck>),
    StepLimit {
        steps: u64,
    },
    LeftImage,
    Illegal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCheck {
    /// The check as it is written in the case.
    pub written: String,
    pub operand: Operand,
    pub op: Op,
    pub found: i128,
    /// This is `None` if the expected value cannot be computed, which is an error in the case.
    pub expected: Option<i128>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunCounts {
    /// How many inputs were to be run.
    pub planned: u64,
    /// This is less than `planned` if so many runs met the step limit that the rest were left out.
    pub ran: u64,
    pub failed: u64,
}

/// The inputs that were run for a case that has too many to run them all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputSample {
    pub size: u64,
    /// How many inputs the case has. This is `None` if there are too many to count.
    pub population: Option<u128>,
    /// Whether the sample has every combination of 0, 1, -1 and the ends of each input's range.
    pub has_every_edge_combination: bool,
}
