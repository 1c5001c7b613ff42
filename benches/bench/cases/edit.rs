//! One instruction of one program changed, through the chain. On one profile, since the floor is one chain.

use anyhow::Result;

use super::alternate;
use crate::hackbuild::{TOOL_STAGES, write_program};
use crate::lab::Lab;
use crate::peers::{Floor, Ninja};
use crate::report::{Row, Target};

pub fn measure(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let count = lab.sizes.few;
    let (project, ninja) = (lab.built_project(count)?, Ninja::built(lab, count)?);
    let [own, by_ninja, floor] = alternate(lab.sizes.fast, || {
        let revision = lab.new_revision()?;
        write_program(&project.root, 0, revision)?;
        let own = project.test(&["--profile", "hack16"], count)?.ran(&TOOL_STAGES, 1)?.published(1)?.seconds;
        write_program(&ninja.root, 0, revision)?;
        let by_ninja = ninja.time(&["hack16"], &TOOL_STAGES, 1)?;
        ninja.check_driver(&project, "hack16", 0)?;
        Ok([own, by_ninja, floor.sample()?])
    })?;
    let row = Row::seconds("one instruction changed", own);
    Ok(vec![
        row.clone().against("floor", floor, Target::AtMost(1.1)),
        row.against("ninja", by_ninja, Target::AtMost(1.0)),
    ])
}
