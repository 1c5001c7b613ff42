//! Chips: a RAM16K that is made of the project's own parts, a CPU's proof, and a save under `watch`.

#[path = "../../../crates/chips/src/tests/generated.rs"]
mod generated;

use std::time::Duration;

use anyhow::{Result, ensure};
use hackbuild_chips as chips;

use self::generated::{hdl_of, ram_of, reference};
use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::report::{Measured, Target};
use crate::samples::Samples;
use crate::watcher::Watcher;

/// Each RAM, the chip that it is made of, and the address bits that choose among those parts.
const RAMS: [(&str, &str, usize); 5] = [
    ("RAM8", "Register", 3),
    ("RAM64", "RAM8", 3),
    ("RAM512", "RAM64", 3),
    ("RAM4K", "RAM512", 3),
    ("RAM16K", "RAM4K", 2),
];
/// The course's scripts for the RAMs have about this many clock cycles.
const CYCLES: usize = 160;

/// A baseline is left out, since it may not simulate chips.
pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let rams = lab.sides.own.project("chips-rams", 0)?;
    let ram_tests = write_rams(&rams)?;
    let cpu = lab.sides.own.project("chips-cpu", 0)?;
    cpu.write("chips/CPU.hdl", &hdl_of("CPU", &reference("CPU")))?;

    let (mut times, mut memory, mut proofs) = <(Samples, Samples, Samples)>::default();
    let mut by_floor = Vec::new();
    for _ in 0..lab.sizes.fast {
        rams.forget_everything()?;
        let tested = rams.test_watching(&["chips"], ram_tests, Memory::Own)?;
        memory.own.push(tested.bytes);
        times
            .own
            .push(tested.ran(&["simulate"], RAMS.len())?.seconds);
        cpu.forget_everything()?;
        let tested = cpu.test(&["chips"], 1)?.ran(&["prove"], 1)?;
        proofs.own.push(tested.seconds);
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    let against_floor = |title, samples, target| {
        Measured::seconds(title, samples).against("floor", by_floor.clone(), target)
    };
    let title = "RAM16K and its parts, scripts and proofs, empty cache";
    Ok(vec![
        against_floor(title, times, Target::AtMost(4.0)),
        Measured::bytes("own memory, RAM16K and its parts", memory).under(200e6),
        against_floor(
            "the proof of a CPU, empty cache",
            proofs,
            Target::AtMost(1.0),
        ),
        against_floor("save to verdict, a chip", saves(lab)?, Target::Fraction(25)),
    ])
}

/// Writes the chips and a script for each RAM, and returns the number of tests.
fn write_rams(project: &Project) -> Result<usize> {
    let register = hdl_of("Register", &reference("Register"));
    project.write("chips/Register.hdl", &register)?;
    for (name, part, bits) in RAMS {
        let mut script = format!("compare-to {name}.cmp, output-list out%D1.3.1; set load 1,\n");
        let mut rows = "| out |\n".to_owned();
        for cycle in 0..CYCLES {
            script += &format!(
                "set in {cycle}, set address {}, tick, tock, output;\n",
                cycle % 8
            );
            rows += &format!("| {cycle:3} |\n");
        }
        project.write(&format!("chips/{name}.hdl"), &ram_of(name, part, bits))?;
        project.write(&format!("chips/{name}.tst"), &script)?;
        project.write(&format!("chips/{name}.cmp"), &rows)?;
    }
    Ok(2 * RAMS.len() + 1)
}

/// Each save adds a gate to a chip that has a script and no specification.
fn saves(lab: &Lab) -> Result<Samples> {
    let project = lab.sides.own.project("chips-watch", 0)?;
    let mut text = hdl_of("ALU", &reference("ALU")).replace("CHIP ALU", "CHIP Own");
    project.write("Own.hdl", &text)?;
    project.write(
        "Own.tst",
        "load Own.hdl, compare-to Own.cmp, output-list zr; eval, output;",
    )?;
    project.write("Own.cmp", "|zr |\n| 1 |\n")?;
    let watcher = Watcher::start(&project)?;
    watcher.finish_round(1)?;
    let mut samples = Samples::default();
    for _ in 0..lab.sizes.fast {
        let part = format!("Nand(a=f, b=no, out=extra{}); }}", lab.new_revision()?);
        text = text.replace('}', &part);
        std::thread::sleep(Duration::from_millis(200));
        let (seconds, verdict) = watcher.first_verdict_on(&project.root.join("Own.hdl"), &text)?;
        ensure!(
            verdict["cached"] == false,
            "the save was not simulated: {verdict}"
        );
        watcher.finish_round(1)?;
        samples.own.push(seconds);
    }
    Ok(samples)
}
