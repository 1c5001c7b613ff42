//! Large programs through the chain, on hack16, with the runtime and the z3 memo built.

use anyhow::{Result, ensure};

use crate::hackbuild::{Project, TOOL_STAGES, Tested};
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::programs;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

pub fn full_rom(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let [words, tenth] = [32768, 3277].map(|words| words / lab.sizes.shrink);
    let projects = lab.projects("large", 0)?;
    let (mut full, mut base) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.slowest {
        full.take(&projects, |project| chain(lab, project, words, None))?;
        base.push(chain(lab, &projects.own, tenth, None)?.seconds);
    }
    let seconds = full.figures(|tested| tested.seconds);
    let bytes = full.figures(|tested| tested.bytes);
    let title = format!("{} through the chain", counted(words, "word"));
    Ok(vec![
        Measured::seconds(&title, seconds).against(&counted(tenth, "word"), base, Target::AtMost(12.0)).against(
            "floor",
            Floor::samples(floor, 3)?,
            Target::AtMost(8.0),
        ),
        Measured::bytes(format!("largest process, {title}"), bytes).under(150e6),
    ])
}

pub fn long_run(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let words = 27483 / lab.sizes.shrink;
    let projects = lab.projects("large", 0)?;
    let mut seconds = Samples::default();
    for _ in 0..lab.sizes.slowest {
        seconds.take(&projects, |project| Ok(chain(lab, project, words, Some(20_000_000))?.seconds))?;
    }
    let title = format!("{}, 20 million steps, through the chain", counted(words, "word"));
    Ok(vec![Measured::seconds(title, seconds).against("floor", Floor::samples(floor, 3)?, Target::AtMost(8.0))])
}

fn chain(lab: &Lab, project: &Project, words: usize, steps: Option<u64>) -> Result<Tested> {
    project.write("programs/large.asm", &programs::large(words, steps, lab.new_revision()?))?;
    let tested = project.test_watching(&["--profile", "hack16"], 1, Memory::LargestProcess)?.ran(&TOOL_STAGES, 1)?;
    // The two words of a HALT are not executed.
    let (state, steps) = (&tested.event("verdict")?["state"], steps.unwrap_or(words as u64 - 2));
    ensure!(state["steps"] == steps, "the program should take {steps} steps: {state}");
    Ok(tested)
}
