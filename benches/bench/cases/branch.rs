//! Back to a branch that was built before. Every program of the project differs between the two branches.

use anyhow::{Result, ensure};

use crate::hackbuild::{TOOL_STAGES, write_programs};
use crate::lab::Lab;
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Row, Target, counted};

pub fn measure(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let (count, tests) = (lab.sizes.switched, lab.sizes.switched * PROFILES.len());
    let (project, ninja) = (lab.project("branch", count)?, Ninja::new(lab, "branch", count, Compiler::Ccache)?);
    for branch in [0, 1] {
        lab.say(&format!("building branch {branch} on both sides"));
        project.write_programs(count, branch)?;
        project.test(&[], tests)?;
        write_programs(&ninja.root, count, branch)?;
        ninja.build(&[])?;
    }
    let (mut own, mut by_ninja) = (Vec::new(), Vec::new());
    for (sample, branch) in [0, 1].into_iter().cycle().take(lab.sizes.fast.max(lab.sizes.slowest)).enumerate() {
        project.write_programs(count, branch)?;
        own.push(project.test(&[], tests)?.started_no_process()?.published(tests)?.seconds);
        if sample < lab.sizes.slowest {
            write_programs(&ninja.root, count, branch)?;
            let before = ninja.ccache_hits()?;
            by_ninja.push(ninja.time(&[], &TOOL_STAGES, tests)?);
            let hits = ninja.ccache_hits()? - before;
            ensure!(hits == tests, "ccache hit {hits} times, not {tests}");
        }
    }
    let title = format!("back to a built branch, {} changed", counted(count, "program"));
    Ok(vec![Row::seconds(title, own).against("ninja with ccache", by_ninja, Target::AsFast(20.0))])
}
