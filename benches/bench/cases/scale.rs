//! hackbuild's own memory in a large project, and how time and memory grow with ten times the programs.

use anyhow::Result;

use super::alternate;
use crate::hackbuild::TOOL_STAGES;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::programs::PROFILES;
use crate::report::{Row, Target, counted};

pub fn memory(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let (count, tests) = (lab.sizes.many, lab.sizes.many * PROFILES.len());
    let project = lab.project("shared", count)?;
    project.forget_everything()?;
    lab.say(&format!("hackbuild: building {tests} tests from an empty cache"));
    let tested = project.test_watching(&[], tests, Memory::Own)?.ran(&TOOL_STAGES, tests)?;
    let title = format!("own memory, empty cache, {}", counted(count, "program"));
    Ok(vec![Row::bytes(title, vec![tested.bytes]).under(100e6)])
}

pub fn tenfold(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let quick = |count: usize| {
        let (project, tests) = (lab.project("quick", count)?, count * PROFILES.len());
        lab.reset(&project)?;
        project.write_programs(count, lab.new_revision()?)?;
        let tested = project.test_watching(&["--quick"], tests, Memory::Own)?.ran_only_the_runner(tests)?;
        anyhow::Ok([tested.seconds, tested.bytes])
    };
    let count = lab.sizes.many;
    let [base_seconds, base_bytes, seconds, bytes] = alternate(lab.sizes.slowest, || {
        let ([base_seconds, base_bytes], [seconds, bytes]) = (quick(count)?, quick(count * 10)?);
        Ok([base_seconds, base_bytes, seconds, bytes])
    })?;
    let (base, title) = (counted(count, "program"), format!("`test --quick`, {}", counted(count * 10, "program")));
    Ok(vec![
        Row::seconds(&title, seconds).against(&base, base_seconds, Target::AtMost(11.0)),
        Row::bytes(format!("own memory, {title}"), bytes).against(&base, base_bytes, Target::AtMost(11.0)),
    ])
}
