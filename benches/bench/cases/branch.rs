//! Measures a switch back to a branch that was built before. Every program of the project differs
//! between the two branches.

use anyhow::{Result, ensure};

use crate::hackbuild::{TOOL_STAGES, write_programs};
use crate::lab::Lab;
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let (count, tests) = (lab.sizes.switched, lab.sizes.switched * PROFILES.len());
    let projects = lab.projects("branch", count)?;
    let ninja = lab.peer(|| Ninja::new(lab, "branch", count, Compiler::Ccache))?;
    for branch in [0, 1] {
        lab.say(&format!("building branch {branch} on every side"));
        projects.each(|project| project.write_programs(count, branch))?;
        projects.each(|project| project.test(&[], tests))?;
        if let Some(ninja) = &ninja {
            write_programs(&ninja.root, count, branch)?;
            ninja.build(&[])?;
        }
    }
    let (mut own, mut by_ninja) = (Samples::default(), Vec::new());
    for (sample, branch) in [0, 1]
        .into_iter()
        .cycle()
        .take(lab.sizes.fast.max(lab.sizes.slowest))
        .enumerate()
    {
        own.take(&projects, |project| {
            project.write_programs(count, branch)?;
            Ok(project
                .test(&[], tests)?
                .started_no_process()?
                .published(tests)?
                .seconds)
        })?;
        if let Some(ninja) = ninja.as_ref().filter(|_| sample < lab.sizes.slowest) {
            write_programs(&ninja.root, count, branch)?;
            let before = ninja.ccache_hits()?;
            by_ninja.push(ninja.time(&[], &TOOL_STAGES, tests)?);
            let hits = ninja.ccache_hits()? - before;
            ensure!(hits == tests, "ccache hit {hits} times, not {tests}");
        }
    }
    let title = format!(
        "back to a built branch, {} changed",
        counted(count, "program")
    );
    Ok(vec![Measured::seconds(title, own).against(
        "ninja with ccache",
        by_ninja,
        Target::AsFast(20.0),
    )])
}
