//! `hackbuild test` when nothing has changed.

use anyhow::{Result, ensure};

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::{Floor, Ninja};
use crate::process::run;
use crate::programs::PROFILES;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

pub fn few(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let count = lab.sizes.few;
    let projects = lab.built_projects(count)?;
    let (mut own, mut by_floor) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        own.take(&projects, |project| time(project, count))?;
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    Ok(vec![Measured::seconds(title(count), own).against(
        "floor",
        by_floor,
        Target::Fraction(25),
    )])
}

pub fn many(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let count = lab.sizes.many;
    let projects = lab.built_projects(count)?;
    let ninja = lab.peer(|| Ninja::built(lab, count))?;
    let (mut own, mut by_ninja) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        own.take(&projects, |project| time(project, count))?;
        by_ninja.extend(ninja.as_ref().map(Ninja::time_doing_nothing).transpose()?);
    }
    Ok(vec![Measured::seconds(title(count), own).against(
        "ninja",
        by_ninja,
        Target::AtMost(0.4),
    )])
}

fn title(count: usize) -> String {
    format!("nothing changed, {}", counted(count, "program"))
}

/// Times `hackbuild test` in the default format, because JSON would add a line for every cached node.
fn time(project: &Project, count: usize) -> Result<f64> {
    let (finished, tests) = (
        run(&mut project.command(&["test"]))?,
        count * PROFILES.len(),
    );
    let last = finished.stdout.lines().next_back().unwrap_or_default();
    let is_all_cached = last.starts_with(&format!("{tests} passed"))
        && last.contains(&format!(" {tests} from cache"));
    ensure!(
        is_all_cached,
        "{tests} tests should pass from the cache: {last}"
    );
    Ok(finished.seconds)
}
