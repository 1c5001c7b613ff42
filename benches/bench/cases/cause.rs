//! What it costs to explain a failure.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::Memory;
use crate::programs::{self, Scripted};
use crate::report::{Measured, Target};
use crate::samples::Samples;
use crate::watcher::Watcher;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let project = lab.sides.own.project("cause", 0)?;
    let Scripted {
        name,
        body,
        script,
        comparison,
    } = programs::product();
    let (path, source) = (format!("{name}.tst"), format!("{name}.asm"));
    project.write(&path, &script)?;
    project.write(&format!("{name}.cmp"), &comparison)?;
    let program = |sum: &str| {
        anyhow::Ok(format!(
            "@{}\n{}",
            lab.new_revision()?,
            body.replace("M=D+M", sum)
        ))
    };

    let (mut failing, mut passing) = (Vec::new(), Vec::new());
    for _ in 0..lab.sizes.fast {
        project.write(&source, &program("M=D|M")?)?;
        failing.push(project.fail(&[&path], Memory::Ignored)?.seconds);
        project.write(&source, &program("M=D+M")?)?;
        passing.push(project.test(&[&path], 1)?.seconds);
    }

    let (watcher, mut saves, mut by_floor) = (Watcher::start(&project)?, Vec::new(), Vec::new());
    for _ in 0..lab.sizes.fast {
        watcher.next("summary")?;
        by_floor.extend(floor.map(Floor::sample).transpose()?);
        std::thread::sleep(Duration::from_millis(200));
        let (seconds, verdict) =
            watcher.first_verdict_on(&project.root.join(&source), &program("M=D|M")?)?;
        ensure!(
            verdict["writes"].is_array(),
            "the failure has no cause: {verdict}"
        );
        saves.push(seconds);
    }
    drop(watcher);

    let memory = |steps| {
        project.write(
            "busy.asm",
            &(programs::busy(steps, lab.new_revision()?) + ".assert R1 == 1\n"),
        )?;
        anyhow::Ok(vec![
            project
                .fail(
                    &["busy.asm", "--quick", "--profile", "hack16"],
                    Memory::LargestProcess,
                )?
                .bytes,
        ])
    };
    let long = lab.sizes.steps / 3;
    Ok(vec![
        Measured::seconds("a failing script with its cause", Samples::own(failing)).against(
            "a passing one",
            passing,
            Target::AtMost(2.0),
        ),
        Measured::seconds("save to a failure with its cause", Samples::own(saves)).against(
            "floor",
            by_floor,
            Target::Fraction(25),
        ),
        Measured::bytes(
            "largest process, the cause of a long run",
            Samples::own(memory(long)?),
        )
        .against(
            "a tenth of the steps",
            memory(long / 10)?,
            Target::AtMost(1.1),
        ),
    ])
}
