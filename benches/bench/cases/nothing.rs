//! `hackbuild test` when nothing has changed.

use anyhow::{Result, ensure};

use super::alternate;
use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::{Floor, Ninja};
use crate::process::run;
use crate::programs::PROFILES;
use crate::report::{Row, Target, counted};

pub fn few(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let (count, project) = (lab.sizes.few, lab.built_project(lab.sizes.few)?);
    let [own, floor] = alternate(lab.sizes.fast, || Ok([time(&project, count)?, floor.sample()?]))?;
    Ok(vec![Row::seconds(title(count), own).against("floor", floor, Target::Fraction(25))])
}

pub fn many(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let count = lab.sizes.many;
    let (project, ninja) = (lab.built_project(count)?, Ninja::built(lab, count)?);
    let [own, ninja] = alternate(lab.sizes.fast, || Ok([time(&project, count)?, ninja.time_doing_nothing()?]))?;
    Ok(vec![Row::seconds(title(count), own).against("ninja", ninja, Target::AtMost(0.5))])
}

fn title(count: usize) -> String {
    format!("nothing changed, {}", counted(count, "program"))
}

/// In the default format, as a user would run it: JSON has a line for every cached node.
fn time(project: &Project, count: usize) -> Result<f64> {
    let (finished, tests) = (run(&mut project.command(&["test"]))?, count * PROFILES.len());
    let last = finished.stdout.lines().next_back().unwrap_or_default();
    let is_all_cached = last.starts_with(&format!("{tests} passed")) && last.contains(&format!(" {tests} from cache"));
    ensure!(is_all_cached, "{tests} tests should pass from the cache: {last}");
    Ok(finished.seconds)
}
