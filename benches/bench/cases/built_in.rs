//! Measures the built-in runner: a first run with nothing installed, and its speed compared with a
//! runner that was compiled on this machine.

use anyhow::Result;

use crate::hackbuild::Project;
use crate::lab::{Lab, MODEL_CORE, remove};
use crate::peers::Floor;
use crate::process::run;
use crate::programs::{self, Scripted};
use crate::report::{Measured, Target};
use crate::samples::Samples;

/// A baseline is left out, since it may have no such runner.
pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    Ok(vec![first_run(lab, floor)?, speed(lab)?])
}

fn first_run(lab: &Lab, floor: Option<&Floor>) -> Result<Measured> {
    let (project, home) = (
        lab.sides.own.project("first-run", 0)?,
        lab.root.join("empty-home"),
    );
    let Scripted {
        name,
        body,
        script,
        comparison,
    } = programs::product();
    project.write(&format!("{name}.asm"), &format!("@0\n{body}"))?;
    project.write(&format!("{name}.tst"), &script)?;
    project.write(&format!("{name}.cmp"), &comparison)?;
    let (mut samples, mut by_floor) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        project.forget_everything()?;
        remove(&home)?;
        fs_err::create_dir(&home)?;
        let mut command = project.command(&["test", &format!("{name}.tst")]);
        samples
            .own
            .push(run(command.env_clear().env("HOME", &home).env("PATH", &home))?.seconds);
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    Ok(
        Measured::seconds("first run of a script, nothing installed", samples).against(
            "floor",
            by_floor,
            Target::Fraction(10),
        ),
    )
}

fn speed(lab: &Lab) -> Result<Measured> {
    let [built_in, compiled] = ["built-in", "compiled"].map(|name| lab.sides.own.project(name, 0));
    let (built_in, compiled) = (built_in?, compiled?);
    // Any edit makes hackbuild compile a runner.
    compiled.write(
        MODEL_CORE,
        &(fs_err::read_to_string(compiled.root.join(MODEL_CORE))? + "\n"),
    )?;
    let rate = |project: &Project| {
        project.write(
            "programs/busy.asm",
            &programs::busy(lab.sizes.steps, lab.new_revision()?),
        )?;
        let tested = project
            .test(&["--quick", "--profile", "hack16"], 1)?
            .ran(&["runner"], 1)?;
        anyhow::Ok(lab.sizes.steps as f64 / tested.seconds)
    };
    rate(&compiled)?;
    let (mut samples, mut by_compiled) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.slow {
        samples.own.push(rate(&built_in)?);
        by_compiled.push(rate(&compiled)?);
    }
    let row = Measured::rate("steps per second, built-in runner", samples);
    Ok(row.against("compiled runner", by_compiled, Target::AtLeast(1.0)))
}
