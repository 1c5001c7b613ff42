//! One case over a large range.

use anyhow::Result;

use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs;
use crate::report::{Measured, Target};
use crate::samples::Samples;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let project = lab.sides.own.project("cases", 0)?;
    project.write(
        "Product.cases",
        ".case R0 in 0..180, R1 in 0..180, R2 = -1 => R2 == old(R0) * old(R1)\n",
    )?;
    let (mut own, mut by_floor) = (Vec::new(), Vec::new());
    for _ in 0..lab.sizes.fast {
        project.write(
            "Product.asm",
            &format!("@{}\n{}", lab.new_revision()?, programs::product().body),
        )?;
        own.push(project.test(&["Product.cases"], 1)?.seconds);
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    let measured = Measured::seconds("a case of 32,761 runs", Samples::own(own));
    Ok(vec![measured.against(
        "floor",
        by_floor,
        Target::AtMost(3.0),
    )])
}
