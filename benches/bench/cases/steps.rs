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
    let mut rows = of_program(lab, "", 1.5, &programs::busy)?;
    rows.extend(of_program(lab, " on a tight loop", 1.5, &programs::tight)?);
    if let Some(source) = &lab.pong {
        let pong = |steps, revision| programs::pong(source, steps, revision);
        rows.extend(of_program(lab, " on Pong", 2.0, &pong)?);
    }
    Ok(rows)
}

/// `program` is given the steps and a revision. The runner should be `least_ratio` times as fast as
/// the C interpreter.
fn of_program(
    lab: &Lab,
    on: &str,
    least_ratio: f64,
    program: &dyn Fn(u64, u16) -> String,
) -> Result<Vec<Measured>> {
    let projects = lab.projects("steps", 0)?;
    let interpreter = lab.peer(|| Interpreter::new(lab))?;
    let steps = lab.sizes.steps;
    let test = |project: &Project, options: &[&str]| {
        project.write("programs/busy.asm", &program(steps, lab.new_revision()?))?;
        project.test(&[options, &["--profile", "hack16"]].concat(), 1)
    };
    let interpret = |tested: &Tested| {
        let Some(interpreter) = &interpreter else {
            return Ok(None);
        };
        run(&mut projects
            .own
            .command(&["assemble", "busy", "--plain", "-o", "busy.words"]))?;
        interpreter
            .time(
                &projects.own.root.join("busy.words"),
                steps,
                &tested.event("verdict")?["state"],
            )
            .map(Some)
    };
    interpret(&projects.each(|project| test(project, &[]))?.own)?;

    let rate = |seconds: f64| steps as f64 / seconds;
    let (mut runner, mut chain, mut plain) = (Samples::default(), Samples::default(), Vec::new());
    for sample in 0..lab.sizes.slow {
        runner.take(&projects, |project| {
            test(project, &["--quick"])?.ran_only_the_runner(1)
        })?;
        plain.extend(interpret(&runner.own[sample])?.map(rate));
        chain.take(&projects, |project| {
            let chain = run(&mut bare(
                project.root.join(".build/hack16/asm/busy/busy"),
                &project.root,
            ))?;
            ensure!(
                chain.stdout.starts_with("ASSERT PASS"),
                "the published executable printed {}",
                chain.stdout
            );
            Ok(rate(chain.seconds))
        })?;
    }
    let row = |engine: &str, own, least| {
        let measured = Measured::rate(format!("steps per second{on}, {engine}"), own);
        measured.against("C interpreter", plain.clone(), Target::AtLeast(least))
    };
    let runner = runner.figures(|tested| rate(tested.seconds));
    Ok(vec![
        row("runner", runner, least_ratio),
        row("chain", chain, 0.5),
    ])
}
