//! The VM's runner: a set of scripts from an empty cache, and its speed beside the CPU's runner.

use anyhow::Result;

use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs;
use crate::report::{Measured, Target};
use crate::samples::Samples;

/// The course has this many VM scripts in projects 7 and 8.
const SCRIPTS: usize = 11;
const LEAST_RATE: f64 = 100e6;

/// A loop that calls a function, in which there is a little of each kind of command.
const LOOP: &str = "function Sys.init 0\nlabel AGAIN\npush static 0\ncall Sys.next 1\npop static 0\n\
    goto AGAIN\nfunction Sys.next 1\npush argument 0\npush constant 3\nadd\npop local 0\npush local 0\n\
    push constant 0\nlt\nif-goto WRAP\npush local 0\nreturn\nlabel WRAP\npush constant 0\nreturn\n";

/// A baseline is left out, since it may not run VM scripts.
pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    Ok(vec![scripts(lab, floor)?, speed(lab)?])
}

fn script(steps: u64) -> String {
    format!(
        "load, compare-to T.cmp, repeat {steps} {{ vmstep; }} output-list RAM[3]%D1.6.1; output;"
    )
}

const COMPARISON: &str = "| RAM[3] |\n|      0 |\n";

fn scripts(lab: &Lab, floor: Option<&Floor>) -> Result<Measured> {
    let project = lab.sides.own.project("vm-scripts", 0)?;
    for index in 0..SCRIPTS {
        let program = LOOP.replace("constant 3", &format!("constant {index}"));
        project.write(&format!("vm/{index}/Sys.vm"), &program)?;
        project.write(&format!("vm/{index}/T.tst"), &script(100))?;
        project.write(&format!("vm/{index}/T.cmp"), COMPARISON)?;
    }
    let (mut samples, mut by_floor) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        project.forget_everything()?;
        let tested = project.test(&["vm"], SCRIPTS)?.ran(&["runner"], SCRIPTS)?;
        samples.own.push(tested.seconds);
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    let row = Measured::seconds("11 VM scripts, empty cache", samples);
    Ok(row.against("floor", by_floor, Target::Fraction(4)))
}

fn speed(lab: &Lab) -> Result<Measured> {
    let project = lab.sides.own.project("vm-speed", 0)?;
    let steps = lab.sizes.steps;
    project.write("vm/T.tst", &script(steps))?;
    project.write("vm/T.cmp", COMPARISON)?;
    let rate = |arguments: &[&str]| {
        let tested = project.test(arguments, 1)?.ran(&["runner"], 1)?;
        anyhow::Ok(steps as f64 / tested.seconds)
    };
    let (mut samples, mut least) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.slow {
        let revision = lab.new_revision()?;
        project.write("vm/Sys.vm", &format!("{LOOP}push constant {revision}\n"))?;
        project.write("programs/busy.asm", &programs::busy(steps, revision))?;
        samples.own.push(rate(&["vm"])?);
        let of_cpu = rate(&["busy", "--quick", "--profile", "hack16"])?;
        least.push(LEAST_RATE.min(of_cpu / 2.0));
    }
    let row = Measured::rate("VM commands per second", samples);
    Ok(row.against(
        "100 M/s, or half the CPU's runner",
        least,
        Target::AtLeast(1.0),
    ))
}
