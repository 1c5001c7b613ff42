//! Large programs through the chain, on hack16, with the runtime and the z3 memo built.

use anyhow::{Result, ensure};

use super::alternate;
use crate::hackbuild::{TOOL_STAGES, Tested};
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::programs;
use crate::report::{Row, Target, counted};

pub fn full_rom(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let [words, tenth] = [32768, 3277].map(|words| words / lab.sizes.shrink);
    let [seconds, bytes, base] = alternate(lab.sizes.slowest, || {
        let full = chain(lab, words, None)?;
        Ok([full.seconds, full.bytes, chain(lab, tenth, None)?.seconds])
    })?;
    let title = format!("{} through the chain", counted(words, "word"));
    Ok(vec![
        Row::seconds(&title, seconds).against(&counted(tenth, "word"), base, Target::AtMost(12.0)),
        Row::bytes(format!("largest process, {title}"), bytes).under(600e6),
    ])
}

pub fn long_run(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let words = 27483 / lab.sizes.shrink;
    let [seconds] = alternate(lab.sizes.slowest, || Ok([chain(lab, words, Some(20_000_000))?.seconds]))?;
    let title = format!("{}, 20 million steps, through the chain", counted(words, "word"));
    Ok(vec![Row::seconds(title, seconds).under(15.0)])
}

fn chain(lab: &Lab, words: usize, steps: Option<u64>) -> Result<Tested> {
    let project = lab.project("large", 0)?;
    project.write("programs/large.asm", &programs::large(words, steps, lab.new_revision()?))?;
    let tested = project.test_watching(&["--profile", "hack16"], 1, Memory::LargestProcess)?.ran(&TOOL_STAGES, 1)?;
    // The two words of a HALT are not executed.
    let (state, steps) = (&tested.event("verdict")?["state"], steps.unwrap_or(words as u64 - 2));
    ensure!(state["steps"] == steps, "the program should take {steps} steps: {state}");
    Ok(tested)
}
