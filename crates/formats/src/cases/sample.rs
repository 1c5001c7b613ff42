//! Chooses the inputs of a case that has too many combinations to run them all.
//!
//! Programs go wrong most often at the *boundary values* of an input: the two ends of its range,
//! and 0, 1 and -1 where the range includes them. The first runs of a sample combine only such
//! values. A quarter of the remaining runs mix them with random values, and the others are wholly
//! random. The random generator of each run is seeded with the run's number.

use super::runs::Cell;
use crate::profile::Profile;

/// The largest number of boundary values that one input can have, if no word occurs in its range as
/// both a signed and an unsigned number.
const USUAL_BOUNDARIES: u64 = 5;

pub struct Sample {
    /// The boundary values of each cell, in ascending order.
    boundaries: Vec<Vec<i64>>,
    /// The number of runs at the start of the sample that use only boundary values.
    boundary_runs: u64,
    /// Whether those runs cover every combination of the boundary values. They may take up to half
    /// of the sample.
    pub has_every_combination: bool,
}

impl Sample {
    pub fn new(cells: &[Cell], runs: u64, profile: Profile) -> Self {
        let mut boundaries = Vec::new();
        let mut combinations: u64 = 1;
        for cell in cells {
            // In a range of unsigned numbers, the word -1 appears as the largest number.
            let mut values = vec![
                *cell.values.start(),
                *cell.values.end(),
                -1,
                0,
                1,
                profile.word_mask().into(),
            ];
            values.retain(|value| cell.values.contains(value));
            values.sort_unstable();
            values.dedup();
            combinations = combinations.saturating_mul(values.len() as u64);
            boundaries.push(values);
        }
        let boundary_runs = combinations.min(runs / 2);
        Self {
            boundaries,
            boundary_runs,
            has_every_combination: boundary_runs == combinations,
        }
    }

    /// Returns the value of each of `cells` in the run numbered `run`.
    pub fn inputs(&self, cells: &[Cell], run: u64) -> Vec<i64> {
        let mut random = fastrand::Rng::with_seed(run);
        let mut remaining_digits = run;
        let mut inputs = Vec::with_capacity(cells.len());
        for (cell, boundaries) in cells.iter().zip(&self.boundaries) {
            let count = boundaries.len() as u64;
            let value = if run >= self.boundary_runs {
                let takes_boundary = run.is_multiple_of(4) && random.bool();
                if takes_boundary {
                    boundaries[random.u64(..count) as usize]
                } else {
                    random.i64(cell.values.clone())
                }
            } else if self.has_every_combination {
                let digit = remaining_digits % count;
                remaining_digits /= count;
                boundaries[digit as usize]
            } else if run < USUAL_BOUNDARIES {
                // In these runs, every input gets the same kind of boundary value, or the nearest
                // value in its range.
                let first = *cell.values.start();
                let last = *cell.values.end();
                [first, last, 0, 1, -1][run as usize].clamp(first, last)
            } else {
                boundaries[random.u64(..count) as usize]
            };
            inputs.push(value);
        }
        inputs
    }
}
