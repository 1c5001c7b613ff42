//! Coverage of a model as lcov records, and as what is worth telling of it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use super::Details;
use hackbuild_formats::text::printable;
use hackbuild_pipeline::Branches;

/// What the tests did not reach in one file of the model.
#[derive(Serialize)]
pub struct Unreached<'a> {
    file: &'a str,
    /// How many functions and arms it has.
    branches: usize,
    /// The line and the column of each.
    never_reached: Vec<[u32; 2]>,
}

impl<'a> Unreached<'a> {
    pub fn of(file: &'a str, arms: &BTreeMap<[u32; 4], bool>) -> Self {
        let unreached = arms.iter().filter(|(_, is_reached)| !**is_reached);
        Self {
            file,
            branches: arms.len(),
            never_reached: unreached.map(|(span, _)| [span[0], span[1] + 1]).collect(),
        }
    }

    pub(super) fn text(&self, details: &Details) -> String {
        let file = printable(&details.path_to(self.file)).into_owned();
        let reached = self.branches - self.never_reached.len();
        let mut text = format!(
            "coverage of {file}: {reached} of {} branches\n",
            self.branches
        );
        self.never_reached.iter().for_each(|[line, column]| {
            _ = writeln!(text, "  {file}:{line}:{column}: never reached")
        });
        text
    }
}

/// A line counts as run if anything that starts on it was reached.
pub fn lcov_of_model(branches: &Branches, root: &Path) -> String {
    let mut text = String::new();
    for (file, arms) in &branches.0 {
        let _ = writeln!(
            text,
            "TN:\nSF:{}",
            printable(&root.join(file).to_string_lossy())
        );
        let mut lines = BTreeMap::<u32, bool>::new();
        for (number, (&[line, ..], &is_reached)) in arms.iter().enumerate() {
            let _ = writeln!(text, "BRDA:{line},0,{number},{}", u8::from(is_reached));
            *lines.entry(line).or_default() |= is_reached;
        }
        lines
            .iter()
            .for_each(|(line, &is_run)| _ = writeln!(text, "DA:{line},{}", u8::from(is_run)));
        text += "end_of_record\n";
    }
    text
}
