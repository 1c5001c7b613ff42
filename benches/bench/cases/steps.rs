//! Steps per second of the runner and of the chain's executable, each timed as a whole process.

use anyhow::{Result, ensure};

use crate::hackbuild::{Project, Tested};
use crate::lab::Lab;
use crate::peers::{Floor, Interpreter};
use crate::process::{bare, run};
use crate::programs;
use crate::report::{Measured, Target};
use crate::samples::Samples;

pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let projects = lab.projects("steps", 0)?;
    let interpreter = lab.peer(|| Interpreter::new(lab))?;
    let steps = lab.sizes.steps;
    let test = |project: &Project, options: &[&str]| {
        project.write("programs/busy.asm", &programs::busy(steps, lab.new_revision()?))?;
        project.test(&[options, &["--profile", "hack16"]].concat(), 1)
    };
    let interpret = |tested: &Tested| {
        let Some(interpreter) = &interpreter else { return Ok(None) };
        run(&mut projects.own.command(&["assemble", "busy", "--plain", "-o", "busy.words"]))?;
        interpreter.time(&projects.own.root.join("busy.words"), steps, &tested.event("verdict")?["state"]).map(Some)
    };
    interpret(&projects.each(|project| test(project, &[]))?.own)?;

    let rate = |seconds: f64| steps as f64 / seconds;
    let (mut runner, mut chain, mut plain) = (Samples::default(), Samples::default(), Vec::new());
    for sample in 0..lab.sizes.slow {
        runner.take(&projects, |project| test(project, &["--quick"])?.ran_only_the_runner(1))?;
        plain.extend(interpret(&runner.own[sample])?.map(rate));
        chain.take(&projects, |project| {
            let chain = run(&mut bare(project.root.join(".build/hack16/asm/busy/busy"), &project.root))?;
            ensure!(chain.stdout.starts_with("ASSERT PASS"), "the published executable printed {}", chain.stdout);
            Ok(rate(chain.seconds))
        })?;
    }
    let row =
        |title, own, least| Measured::rate(title, own).against("C interpreter", plain.clone(), Target::AtLeast(least));
    let runner = runner.figures(|tested| rate(tested.seconds));
    Ok(vec![row("steps per second, runner", runner, 1.0), row("steps per second, chain", chain, 0.5)])
}
