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
        full.take(&projects, |project| to_its_halt(lab, project, words))?;
        base.push(to_its_halt(lab, &projects.own, tenth)?.seconds);
    }
    let seconds = full.figures(|tested| tested.seconds);
    let bytes = full.figures(|tested| tested.bytes);
    let title = format!("{} through the chain", counted(words, "word"));
    Ok(vec![
        Measured::seconds(&title, seconds)
            .against(&counted(tenth, "word"), base, Target::AtMost(12.0))
            .against("floor", Floor::samples(floor, 3)?, Target::AtMost(8.0)),
        Measured::bytes(format!("largest process, {title}"), bytes).under(150e6),
    ])
}

pub fn long_run(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    const STEPS: u64 = 20_000_000;
    let words = 27483 / lab.sizes.shrink;
    let program = |revision| match &lab.pong {
        Some(source) => programs::pong(source, STEPS, revision),
        None => programs::large(words, Some(STEPS), revision),
    };
    let projects = lab.projects("large", 0)?;
    let mut seconds = Samples::default();
    for _ in 0..lab.sizes.slowest {
        seconds.take(&projects, |project| {
            Ok(chain(project, &program(lab.new_revision()?), STEPS)?.seconds)
        })?;
    }
    let name = if lab.pong.is_some() {
        "Pong".into()
    } else {
        counted(words, "word")
    };
    let title = format!("{name}, 20 million steps, through the chain");
    Ok(vec![Measured::seconds(title, seconds).against(
        "floor",
        Floor::samples(floor, 3)?,
        Target::AtMost(8.0),
    )])
}

fn to_its_halt(lab: &Lab, project: &Project, words: usize) -> Result<Tested> {
    // The two words of a HALT are not executed.
    chain(
        project,
        &programs::large(words, None, lab.new_revision()?),
        words as u64 - 2,
    )
}

fn chain(project: &Project, program: &str, steps: u64) -> Result<Tested> {
    project.write("programs/large.asm", program)?;
    let tested = project
        .test_watching(&["--profile", "hack16"], 1, Memory::LargestProcess)?
        .ran(&TOOL_STAGES, 1)?;
    let state = &tested.event("verdict")?["state"];
    ensure!(
        state["steps"] == steps,
        "the program should take {steps} steps: {state}"
    );
    Ok(tested)
}
