//! Steps per second of the runner and of the chain's executable, each timed as a whole process.

use anyhow::{Result, ensure};

use super::alternate;
use crate::lab::Lab;
use crate::peers::{Floor, Interpreter};
use crate::process::{bare, run};
use crate::programs;
use crate::report::{Row, Target};

pub fn measure(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let (project, interpreter, steps) = (lab.project("steps", 0)?, Interpreter::new(lab)?, lab.sizes.steps);
    let write = || project.write("programs/busy.asm", &programs::busy(steps, lab.new_revision()?));
    write()?;
    let built = project.test(&["--profile", "hack16"], 1)?;
    let interpret = |state| {
        run(&mut project.command(&["assemble", "busy", "--plain", "-o", "busy.words"]))?;
        interpreter.time(&project.root.join("busy.words"), steps, &state)
    };
    interpret(built.event("verdict")?["state"].clone())?;
    let [runner, plain, chain] = alternate(lab.sizes.slow, || {
        write()?;
        let quick = project.test(&["--quick", "--profile", "hack16"], 1)?.ran_only_the_runner(1)?;
        let plain = interpret(quick.event("verdict")?["state"].clone())?;
        let chain = run(&mut bare(project.root.join(".build/hack16/asm/busy/busy"), &project.root))?;
        ensure!(chain.stdout.starts_with("ASSERT PASS"), "the published executable printed {}", chain.stdout);
        Ok([quick.seconds, plain, chain.seconds].map(|seconds| steps as f64 / seconds))
    })?;
    let row = |title, own| Row::rate(title, own).against("C interpreter", plain.clone(), Target::AtLeast(0.5));
    Ok(vec![row("steps per second, runner", runner), row("steps per second, chain", chain)])
}
