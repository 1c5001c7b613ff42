//! Measures the full build after one instruction of one program has changed. Only one profile is
//! built, because the floor is the time of a single full build.

use anyhow::Result;

use crate::hackbuild::{TOOL_STAGES, write_program};
use crate::lab::Lab;
use crate::peers::{Floor, Ninja};
use crate::report::{Measured, Target};
use crate::samples::Samples;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let count = lab.sizes.few;
    let projects = lab.built_projects(count)?;
    let ninja = lab.peer(|| Ninja::built(lab, count))?;
    let (mut own, mut by_ninja, mut by_floor) = (Samples::default(), Vec::new(), Vec::new());
    let uncached = floor
        .into_iter()
        .flat_map(|floor| (0..lab.sizes.slow).map(|_| floor.without_cache()));
    let uncached = uncached.collect::<Result<_>>()?;
    for _ in 0..lab.sizes.fast {
        let revision = lab.new_revision()?;
        own.take(&projects, |project| {
            write_program(&project.root, 0, revision)?;
            Ok(project
                .test(&["--profile", "hack16"], count)?
                .ran(&TOOL_STAGES, 1)?
                .published(1)?
                .seconds)
        })?;
        if let Some(ninja) = &ninja {
            write_program(&ninja.root, 0, revision)?;
            by_ninja.push(ninja.time(&["hack16"], &TOOL_STAGES, 1)?);
            ninja.check_driver(&projects.own, "hack16", 0)?;
        }
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    let measured = Measured::seconds("one instruction changed", own).against(
        "floor",
        by_floor,
        Target::AtMost(1.1),
    );
    let measured = measured.against("ninja", by_ninja, Target::AtMost(1.0));
    Ok(vec![measured.against(
        "no cache",
        uncached,
        Target::AtMost(1.0),
    )])
}
