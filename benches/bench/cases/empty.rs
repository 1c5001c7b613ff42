//! Measures a build from an empty cache, which includes the runtime and the z3 memos on every side.

use anyhow::Result;

use crate::hackbuild::{Project, TOOL_STAGES};
use crate::lab::Lab;
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let (count, tests) = (lab.sizes.few, lab.sizes.few * PROFILES.len());
    let projects = lab.projects("empty", count)?;
    let ninja = lab.peer(|| Ninja::new(lab, "empty", count, Compiler::Direct))?;
    let time = |project: &Project, jobs| {
        project.forget_everything()?;
        Ok(project
            .test(&[jobs], tests)?
            .ran(&TOOL_STAGES, tests)?
            .ran(&["memo"], PROFILES.len())?
            .seconds)
    };
    let (mut two_jobs, mut one_job, mut by_ninja) = (Samples::default(), Vec::new(), Vec::new());
    // All sides run the same tools, so they differ by less than the noise between samples. This case
    // therefore takes more samples.
    for _ in 0..lab.sizes.slow * lab.sizes.slowest {
        two_jobs.take(&projects, |project| time(project, "-j2"))?;
        if let Some(ninja) = &ninja {
            ninja.forget_everything()?;
            by_ninja.push(ninja.time(&["-j2"], &TOOL_STAGES, tests)?);
            PROFILES
                .iter()
                .try_for_each(|profile| ninja.check_driver(&projects.own, profile, count - 1))?;
        }
        one_job.push(time(&projects.own, "-j1")?);
    }
    let measured = Measured::seconds(
        format!("empty cache, {}, two jobs", counted(count, "program")),
        two_jobs,
    );
    Ok(vec![
        measured
            .against("ninja", by_ninja, Target::AtMost(1.0))
            .against("one job", one_job, Target::AsFast(1.8)),
    ])
}
