//! `--coverage` of a project's own model: the same runs again, on C that tells which branches it takes.

use std::collections::{BTreeMap, HashSet};

use super::case::Part;
use super::program::on_runner;
use super::rerun::FollowUp;
use super::sail_unit::MODEL;
use super::{Context, Product, Products, Stopped, conformance, sail, sail_messages};
use crate::exec::STDOUT;
use hackbuild_engine::digest::Blob;
use hackbuild_formats::runner_input::Look;
use hackbuild_project::sail_outline;

/// Whether each function and each arm of a branch was reached. By file, then by its first and last line and column.
#[derive(Clone, Default)]
pub struct Branches(pub BTreeMap<String, BTreeMap<[u32; 4], bool>>);

impl Branches {
    pub fn add(&mut self, other: &Self) {
        for (file, arms) in &other.0 {
            let own = self.0.entry(file.clone()).or_default();
            arms.iter().for_each(|(&span, &is_reached)| *own.entry(span).or_default() |= is_reached);
        }
    }
}

/// `result` is that of a program's run, with the part of it if it is a case. A conformance test has none.
pub(super) fn run(
    result: Option<&(FollowUp, Option<Part>)>,
    inputs: &Products,
    context: &dyn Context,
) -> Result<Product, Stopped> {
    let outcome = match result {
        Some((result, part)) => on_runner(result.rerun().input(*part, &Look::default()), inputs, context)?,
        None => conformance::outcome(inputs, context)?,
    };
    let (all, printed, units) = (inputs.file(sail::BRANCHES)?.text(), outcome.output(STDOUT)?.text(), inputs.units());
    let reached: HashSet<_> = printed.lines().filter(|line| line.starts_with("R \"")).filter_map(place).collect();

    let texts: Vec<_> = units[0].sources.values().map(Blob::text).collect();
    let bound: Vec<_> = texts.iter().flat_map(|text| sail_outline::bound_functions(text)).collect();
    let can_run = |line: &&str| {
        line.starts_with('T')
            || (line.starts_with('F') && line.split('"').nth(1).is_some_and(|name| !bound.contains(&name)))
    };
    let mut branches = Branches::default();
    for place in all.lines().filter(can_run).filter_map(place).filter(|(file, _)| file.starts_with(MODEL)) {
        let arms = branches.0.entry(sail_messages::shown(&place.0, &units)).or_default();
        arms.insert(place.1, reached.contains(&place));
    }
    Ok(Product::Branches(branches))
}

/// From a line that ends `"file", 1, 2, 3, 4`.
fn place(line: &str) -> Option<(String, [u32; 4])> {
    let (rest, numbers) = line.rsplit_once("\", ")?;
    let numbers: Vec<_> = numbers.split(", ").filter_map(|number| number.parse().ok()).collect();
    Some((sail_messages::staged(rest.rsplit_once('"')?.1)?, numbers.try_into().ok()?))
}
