//! The runs of a case: which inputs each run gets, which cells are read from it, and whether their
//! values pass the checks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::expression::Read;
use super::sample::Sample;
use super::{Case, Check, Input};
use crate::limits::{CASE_COMBINATIONS, CASE_SAMPLE, CASE_VALUES};
use crate::manifest::{Op, Reading, Target};
use crate::profile::Profile;
use crate::state::Variable;

/// The largest number of inputs that a message lists.
const NAMED_INPUTS: usize = 8;

/// One register or cell that a case sets.
pub struct Cell {
    pub variable: Variable,
    pub name: String,
    pub values: RangeInclusive<i64>,
    /// Whether the cell is part of a range of cells that all get the same value. Messages do not
    /// list such cells.
    pub is_filler: bool,
}

/// A case that is ready to run.
pub struct Runs {
    pub cells: Vec<Cell>,
    pub checks: Vec<Check>,
    /// The variables that are read at the start of each run (`before`) and when it stops (`after`).
    /// Both lists are sorted.
    pub before: Vec<Variable>,
    pub after: Vec<Variable>,
    pub count: u64,
    /// The number of combinations of the inputs, or `None` if that number overflows.
    pub combinations: Option<u128>,
    /// The sample of combinations that is run, or `None` if every combination is run.
    sample: Option<Sample>,
    profile: Profile,
}

/// The values that one run gave for [`Runs::before`] and [`Runs::after`], as signed numbers.
pub struct Values<'a> {
    pub before: &'a [i64],
    pub steps: u64,
    pub after: &'a [i64],
}

/// A check that does not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    pub check: usize,
    /// The address of the cell, if the check is about RAM.
    pub address: Option<u16>,
    pub found: i128,
    /// The value of the expression, or `None` if the expression cannot be computed.
    pub expected: Option<i128>,
}

fn variables(target: Target) -> impl Iterator<Item = Variable> {
    let rest = if let Target::Range(first, last) = target {
        first + 1..last + 1
    } else {
        0..0
    };
    [Variable::first_of(target)]
        .into_iter()
        .chain(rest.map(Variable::Ram))
}

/// Returns each cell that `inputs` set. A cell that is set twice keeps its first position in the
/// list, and gets the later values.
pub fn cells(inputs: &[Input]) -> Vec<Cell> {
    let mut places = BTreeMap::new();
    let mut cells = BTreeMap::new();
    for Input {
        target,
        name,
        values,
    } in inputs
    {
        let is_range = matches!(target, Target::Range(..));
        for variable in variables(*target) {
            let name = match variable {
                Variable::Ram(address) if is_range => format!("RAM[{address}]"),
                _ => name.clone(),
            };
            let place = *places.entry(variable).or_insert(cells.len());
            let is_filler = is_range && values.start() == values.end();
            cells.insert(
                place,
                Cell {
                    variable,
                    name,
                    values: values.clone(),
                    is_filler,
                },
            );
        }
    }
    cells.into_values().collect()
}

impl Cell {
    /// Returns the number of values that the cell can be given.
    fn choices(&self) -> u64 {
        self.values.end().abs_diff(*self.values.start()) + 1
    }
}

impl Runs {
    /// Plans the runs of a case. The error says which limit the case exceeds.
    pub fn new(Case { inputs, checks }: Case, profile: Profile) -> Result<Self, String> {
        let cells = cells(&inputs);
        let reads = || checks.iter().flat_map(|check| check.expected.reads());
        let before: BTreeSet<_> = reads()
            .filter(|read| read.is_old)
            .map(|read| read.variable)
            .collect();
        let mut after: BTreeSet<_> = reads()
            .filter(|read| !read.is_old)
            .map(|read| read.variable)
            .collect();
        after.extend(
            checks
                .iter()
                .filter_map(|check| check.target)
                .flat_map(variables),
        );

        let combinations = cells.iter().try_fold(1, |product: u128, cell| {
            product.checked_mul(cell.choices().into())
        });
        let width = (cells.len() + before.len() + after.len()).max(1) as u64;
        let count = match combinations.filter(|&all| all <= CASE_COMBINATIONS.into()) {
            Some(all) => all as u64,
            None => CASE_SAMPLE.min(CASE_VALUES / width),
        };
        if count * width > CASE_VALUES {
            return Err(format!(
                "{count} runs of {width} cells each are more than the limit of {CASE_VALUES} values"
            ));
        }
        let before = Vec::from_iter(before);
        let after = Vec::from_iter(after);
        let sample = if combinations == Some(count.into()) {
            None
        } else {
            Some(Sample::new(&cells, count, profile))
        };
        Ok(Self {
            cells,
            checks,
            before,
            after,
            count,
            combinations,
            sample,
            profile,
        })
    }

    /// Returns the total number of values that all the runs set and read.
    pub fn values(&self) -> u64 {
        self.count * (self.cells.len() + self.before.len() + self.after.len()) as u64
    }

    /// Returns the value of each of the cells in the run numbered `run`. When every combination is
    /// run, the last cell changes fastest.
    pub fn inputs(&self, run: u64) -> Vec<i64> {
        if let Some(sample) = &self.sample {
            return sample.inputs(&self.cells, run);
        }
        let mut rest = run;
        let digit = |cell: &Cell| {
            let offset = rest % cell.choices();
            rest /= cell.choices();
            cell.values.start() + offset as i64
        };
        let mut values: Vec<_> = self.cells.iter().rev().map(digit).collect();
        values.reverse();
        values
    }

    /// Names the inputs of a run for a message, such as ` with R0 = 3, R1 = 4`.
    pub fn with_inputs(&self, inputs: &[i64]) -> String {
        let mut named = Vec::new();
        for (cell, value) in self.cells.iter().zip(inputs) {
            if cell.is_filler {
                continue;
            }
            if named.len() == NAMED_INPUTS {
                named.push("…".to_owned());
                break;
            }
            named.push(format!("{} = {value}", cell.name));
        }
        if named.is_empty() {
            String::new()
        } else {
            format!(" with {}", named.join(", "))
        }
    }

    /// Returns whether the sample covers every combination of the inputs' boundary values. Returns
    /// `None` if there is no sample, because every combination of the inputs is run.
    pub fn sample_has_every_combination(&self) -> Option<bool> {
        Some(self.sample.as_ref()?.has_every_combination)
    }

    /// Returns a mismatch for each check that fails. For a range of cells, the mismatch is about
    /// the first cell that fails.
    pub fn mismatches(&self, values: &Values) -> Vec<Mismatch> {
        (0..self.checks.len())
            .filter_map(|index| self.first_mismatch(index, values))
            .collect()
    }

    /// Returns the first failure of the check at `index`.
    fn first_mismatch(&self, index: usize, values: &Values) -> Option<Mismatch> {
        let check = &self.checks[index];
        let evaluated = check
            .expected
            .evaluate(Some(values.steps), |read| Some(self.read(read, values)));
        let mut expected = evaluated.unwrap_or(None);
        // Equality compares bits, so the expected value is reduced to the word that would hold
        // it.
        if check.reading == Reading::Bits
            && let Some(value) = expected
        {
            let word = value as u32 & self.profile.word_mask();
            expected = Some(self.profile.signed(word).into());
        }
        let compare = |address, found| match expected {
            Some(expected) if holds(found, check.op, expected) => None,
            _ => Some(Mismatch {
                check: index,
                address,
                found,
                expected,
            }),
        };
        let Some(target) = check.target else {
            return compare(None, values.steps.into());
        };
        variables(target).find_map(|variable| {
            let read = Read {
                variable,
                is_old: false,
                is_unsigned: check.reading == Reading::Unsigned,
            };
            let address = match variable {
                Variable::Ram(address) => Some(address),
                _ => None,
            };
            compare(address, self.read(read, values).into())
        })
    }

    fn read(&self, read: Read, values: &Values) -> i64 {
        let (variables, values) = if read.is_old {
            (&self.before, values.before)
        } else {
            (&self.after, values.after)
        };
        let value = values[variables
            .binary_search(&read.variable)
            .expect("each one that is read is listed")];
        if read.is_unsigned {
            value & i64::from(self.profile.word_mask())
        } else {
            value
        }
    }
}

fn holds(found: i128, op: Op, expected: i128) -> bool {
    match op {
        Op::Eq => found == expected,
        Op::Ne => found != expected,
        Op::Lt => found < expected,
        Op::Le => found <= expected,
        Op::Gt => found > expected,
        Op::Ge => found >= expected,
    }
}
