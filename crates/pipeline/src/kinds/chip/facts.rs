//! What a report can say about a chip.

use hackbuild_chips::{Counterexample, Explanation};
use serde::{Deserialize, Serialize};

use crate::result::Location;

/// The cause of a chip's failure. The cached computations do not see source positions, so the
/// locations are added afterwards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChipCause {
    /// The heading of the chip.
    pub heading: Location,
    pub explanation: Option<Explanation>,
    /// The location of each part that the explanation lists as a driver.
    pub drivers: Vec<Location>,
    pub faulty_part: Option<FaultyPart>,
}

/// A part that is itself wrong, with the heading in its own file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultyPart {
    pub name: String,
    pub heading: Location,
    pub is_skeleton: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChipFailure {
    pub counterexample: Counterexample,
    pub cause: ChipCause,
}

/// The evidence that a chip meets its specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChipEvidence {
    Proved,
    /// A random simulation of this many clock cycles found no fault.
    Tested(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChipError {
    /// The chip with this heading has too many gates.
    TooLarge(Location, Option<FaultyPart>),
    /// The chip with this heading lacks the course's pin of this name and width.
    WrongPin(Location, String, usize),
    /// The Memory with this heading has no screen.
    NoScreen(Location),
}
