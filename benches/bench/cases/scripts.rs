//! A whole `hackbuild test X.tst`, with the runner built and a program that is not in the cache.

use anyhow::Result;

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs::{self, Scripted};
use crate::report::{Measured, Target};
use crate::samples::Samples;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let projects = lab.projects("scripts", 0)?;
    let row = |title: &str,
               Scripted {
                   name,
                   body,
                   script,
                   comparison,
               },
               target| {
        let path = format!("{name}.tst");
        let test = |project: &Project| {
            project.write(
                &format!("{name}.asm"),
                &format!("@{}\n{body}", lab.new_revision()?),
            )?;
            project.test(&[&path], 1)
        };
        projects.each(|project| {
            project.write(&path, &script)?;
            project.write(&format!("{name}.cmp"), &comparison)?;
            test(project)
        })?;
        let (mut own, mut by_floor) = (Samples::default(), Vec::new());
        for _ in 0..lab.sizes.fast {
            own.take(&projects, |project| {
                Ok(test(project)?.ran_only_the_runner(1)?.seconds)
            })?;
            by_floor.extend(floor.map(Floor::sample).transpose()?);
        }
        anyhow::Ok(Measured::seconds(title, own).against("floor", by_floor, target))
    };
    Ok(vec![
        row(
            "script like `Mult.tst`",
            programs::product(),
            Target::Fraction(15),
        )?,
        row(
            "script like `FillAutomatic.tst`",
            programs::paint(),
            Target::Fraction(5),
        )?,
    ])
}
