//! A build from nothing: the runtime and the z3 memos are part of it, on both sides.

use anyhow::Result;

use super::alternate;
use crate::hackbuild::TOOL_STAGES;
use crate::lab::Lab;
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Row, Target, counted};

pub fn measure(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let (count, tests) = (lab.sizes.few, lab.sizes.few * PROFILES.len());
    let (project, ninja) = (lab.project("empty", count)?, Ninja::new(lab, "empty", count, Compiler::Direct)?);
    let time = |jobs| {
        project.forget_everything()?;
        anyhow::Ok(project.test(&[jobs], tests)?.ran(&TOOL_STAGES, tests)?.ran(&["memo"], PROFILES.len())?.seconds)
    };
    // Both sides run the same tools and differ by less than one sample does from the next, so this takes more of them.
    let [two_jobs, by_ninja, one_job] = alternate(lab.sizes.slow * lab.sizes.slowest, || {
        ninja.forget_everything()?;
        Ok([time("-j2")?, ninja.time(&["-j2"], &TOOL_STAGES, tests)?, time("-j1")?])
    })?;
    PROFILES.iter().try_for_each(|profile| ninja.check_driver(&project, profile, count - 1))?;
    let row = Row::seconds(format!("empty cache, {}, two jobs", counted(count, "program")), two_jobs);
    Ok(vec![
        row.clone().against("ninja", by_ninja, Target::AtMost(1.0)),
        row.against("one job", one_job, Target::AsFast(1.8)),
    ])
}
