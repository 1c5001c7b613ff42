//! Measures the debug adapter 100 million steps into a run.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::lab::Lab;
use crate::peer::Peer;
use crate::peers::Floor;
use crate::process::size_under;
use crate::programs;
use crate::report::{Measured, Target};
use crate::samples::Samples;

/// Each pass of the busy program takes about 1,530 steps.
const PASSES: u16 = 65_500;
const STEPS: u64 = 100_000_000;

pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let project = lab.sides.own.project("debug", 0)?;
    let (mut forward, mut runner, mut back, mut memory) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..lab.sizes.slow {
        project.write("busy.asm", &programs::busy(2 * STEPS, lab.new_revision()?))?;
        runner.push(
            2.0 * STEPS as f64
                / project
                    .test(&["busy.asm", "--quick", "--profile", "hack16"], 1)?
                    .seconds,
        );
        let mut adapter = Peer::start(project.command(&["dap"]));
        adapter.request("launch", json!({"target": "busy.asm", "profile": "hack16"}));
        let breakpoint =
            json!({"line": 26, "condition": format!("R5 == {}", PASSES.cast_signed())});
        adapter.request(
            "setBreakpoints",
            json!({"source": {"path": project.root.join("busy.asm")}, "breakpoints": [breakpoint]}),
        );
        let started = Instant::now();
        ensure!(
            adapter.stop_after("configurationDone", json!({})) == "breakpoint",
            "the run did not reach the breakpoint"
        );
        let seconds = started.elapsed().as_secs_f64();
        let registers = adapter.request("variables", json!({"variablesReference": 1}));
        let steps: f64 = registers["variables"][5]["value"]
            .as_str()
            .unwrap_or_default()
            .parse()?;
        ensure!(
            steps >= STEPS as f64,
            "the breakpoint is only {steps} steps into the run"
        );
        forward.push(steps / seconds);
        // The first step back is the slowest, because it replays from a regular checkpoint.
        let started = Instant::now();
        adapter.stop_after("stepBack", json!({}));
        back.push(started.elapsed().as_secs_f64());
        memory.push(size_under(adapter.child.id()));
    }
    Ok(vec![
        Measured::rate("steps per second to a breakpoint", Samples::own(forward)).against(
            "runner",
            runner,
            Target::AtLeast(0.5),
        ),
        Measured::seconds("a step back, 100 million steps in", Samples::own(back)).under(0.05),
        Measured::bytes("all processes of that debugger", Samples::own(memory)).under(200e6),
    ])
}
