//! Reports the coverage of a model, as lcov records and as a list of what was never reached.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use hackbuild_formats::text::printable;
use hackbuild_pipeline::Branches;
use serde::Serialize;

use super::Details;
use super::coverage::lcov_header;

/// What the tests did not reach in one file of the model.
#[derive(Serialize)]
pub struct Unreached<'a> {
    file: &'a str,
    /// How many functions and arms of branches the file has.
    branches: usize,
    /// The line and the column of each function or arm that was never reached.
    never_reached: Vec<[u32; 2]>,
}

impl<'a> Unreached<'a> {
    /// `arms` is one file's entry in [`Branches`].
    pub fn of(file: &'a str, arms: &BTreeMap<[u32; 4], bool>) -> Self {
        let mut never_reached = Vec::new();
        for (&[line, column, ..], &is_reached) in arms {
            if !is_reached {
                // Sail counts columns from 0, and editors count them from 1.
                never_reached.push([line, column + 1]);
            }
        }
        Self {
            file,
            branches: arms.len(),
            never_reached,
        }
    }

    pub(super) fn text(&self, details: &Details) -> String {
        let file = printable(&details.path_to(self.file)).into_owned();
        let total = self.branches;
        let reached = total - self.never_reached.len();
        let mut text = format!("coverage of {file}: {reached} of {total} branches\n");
        for [line, column] in &self.never_reached {
            let _ = writeln!(text, "  {file}:{line}:{column}: never reached");
        }
        text
    }
}

/// Returns one lcov record for each file of the model. A line counts as run if any function or arm
/// that starts on that line was reached.
pub fn lcov_of_model(branches: &Branches, root: &Path) -> String {
    let mut text = String::new();
    for (file, arms) in &branches.0 {
        text += &lcov_header(root, file);
        let mut lines = BTreeMap::<u32, bool>::new();
        for (number, (&[line, ..], &is_reached)) in arms.iter().enumerate() {
            let _ = writeln!(text, "BRDA:{line},0,{number},{}", u8::from(is_reached));
            *lines.entry(line).or_default() |= is_reached;
        }
        for (line, has_run) in lines {
            let _ = writeln!(text, "DA:{line},{}", u8::from(has_run));
        }
        text += "end_of_record\n";
    }
    text
}
