//! A whole `hackbuild test X.tst`, with the runner built and a program that it has not seen.

use anyhow::Result;

use super::alternate;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs::{self, Scripted};
use crate::report::{Row, Target};

pub fn measure(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let project = lab.project("scripts", 0)?;
    let row = |title: &str, Scripted { name, body, script, comparison }, target| {
        let path = format!("{name}.tst");
        project.write(&path, &script)?;
        project.write(&format!("{name}.cmp"), &comparison)?;
        let test = || {
            project.write(&format!("{name}.asm"), &format!("@{}\n{body}", lab.new_revision()?))?;
            project.test(&[&path], 1)
        };
        test()?;
        let [own, floor] =
            alternate(lab.sizes.fast, || Ok([test()?.ran_only_the_runner(1)?.seconds, floor.sample()?]))?;
        anyhow::Ok(Row::seconds(title, own).against("floor", floor, target))
    };
    Ok(vec![
        row("script like `Mult.tst`", programs::product(), Target::Fraction(15))?,
        row("script like `FillAutomatic.tst`", programs::paint(), Target::Fraction(5))?,
    ])
}
