//! hackbuild's own memory in a large project, and how time and memory grow with ten times the programs.

use anyhow::Result;

use crate::hackbuild::TOOL_STAGES;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::programs::PROFILES;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;
use crate::side::Side;

pub fn memory(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let (count, tests) = (lab.sizes.many, lab.sizes.many * PROFILES.len());
    lab.say(&format!(
        "hackbuild: building {tests} tests from an empty cache"
    ));
    let mut bytes = Samples::default();
    bytes.take(&lab.projects("shared", count)?, |project| {
        project.forget_everything()?;
        Ok(project
            .test_watching(&[], tests, Memory::Own)?
            .ran(&TOOL_STAGES, tests)?
            .bytes)
    })?;
    let title = format!("own memory, empty cache, {}", counted(count, "program"));
    Ok(vec![Measured::bytes(title, bytes).under(100e6)])
}

pub fn tenfold(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let quick = |side: &Side, count: usize| {
        let (project, tests) = (side.project("quick", count)?, count * PROFILES.len());
        side.reset(&project)?;
        project.write_programs(count, lab.new_revision()?)?;
        project
            .test_watching(&["--quick"], tests, Memory::Own)?
            .ran_only_the_runner(tests)
    };
    let count = lab.sizes.many;
    let (mut tenfold, mut base_seconds, mut base_bytes) =
        (Samples::default(), Vec::new(), Vec::new());
    for _ in 0..lab.sizes.slowest {
        let base = quick(&lab.sides.own, count)?;
        base_seconds.push(base.seconds);
        base_bytes.push(base.bytes);
        tenfold.take(&lab.sides, |side| quick(side, count * 10))?;
    }
    let seconds = tenfold.figures(|tested| tested.seconds);
    let bytes = tenfold.figures(|tested| tested.bytes);
    let (base, title) = (
        counted(count, "program"),
        format!("`test --quick`, {}", counted(count * 10, "program")),
    );
    Ok(vec![
        Measured::seconds(&title, seconds)
            .against(&base, base_seconds, Target::AtMost(11.0))
            .against(
                "floor",
                Floor::samples(floor, 3)?,
                Target::AtMost(40.0 * count as f64 / 1000.0),
            ),
        Measured::bytes(format!("own memory, {title}"), bytes).against(
            &base,
            base_bytes,
            Target::AtMost(11.0),
        ),
    ])
}
