//! A large class, from an empty cache and then with nothing changed.

use anyhow::{Result, ensure};

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::{Memory, run_watching};
use crate::programs::{self, Scripted};
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

/// Besides the one that paints the screen, as the course has.
const SHORT_SCRIPTS: usize = 12;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let (project, students) = (
        Project::at(
            &lab.root.join("grade"),
            crate::hackbuild::EXECUTABLE.as_ref(),
        ),
        lab.sizes.many,
    );
    for test in 0..=SHORT_SCRIPTS {
        let Scripted {
            name,
            body,
            script,
            comparison,
        } = if test == 0 {
            programs::paint()
        } else {
            programs::product()
        };
        let own = format!("{name}{test}");
        project.write(&format!("suite/{own}.tst"), &script.replace(name, &own))?;
        project.write(&format!("suite/{own}.cmp"), &comparison)?;
        // The course's translated programs have about 300 words. These never run.
        let rest = "@SP\nAM=M-1\nD=M\n".repeat(if test > 1 { 100 } else { 0 });
        for student in 0..students {
            let program = format!("@{}\n{body}{rest}", student * (SHORT_SCRIPTS + 1) + test);
            project.write(&format!("class/{student}/{own}.asm"), &program)?;
        }
    }
    let grade = |memory, cached: usize| {
        let finished = run_watching(
            &mut project.command(&["grade", "suite", "class", "--csv", "marks.csv"]),
            memory,
        )?;
        let tests = students * (SHORT_SCRIPTS + 1);
        let summary = format!(
            "{tests} passed, 0 failed ({tests} expected, {} from cache)\n",
            cached * tests
        );
        ensure!(
            finished.stdout.ends_with(&summary),
            "it should end in {summary}"
        );
        Ok(finished)
    };
    let (mut empty, mut memory, mut again, mut by_floor) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..lab.sizes.slow {
        project.forget_everything()?;
        let first = grade(Memory::Own, 0)?;
        empty.push(first.seconds);
        memory.push(first.bytes);
        for _ in 0..3 {
            by_floor.extend(floor.map(Floor::sample).transpose()?);
            again.push(grade(Memory::Ignored, 1)?.seconds);
        }
    }
    let title = |what: &str| {
        format!(
            "`grade`, {} × 13 scripts, {what}",
            counted(students, "hand-in")
        )
    };
    Ok(vec![
        Measured::seconds(title("empty cache"), Samples::own(empty)).against(
            "floor",
            by_floor.clone(),
            Target::AtMost(60.0),
        ),
        Measured::bytes(title("own memory"), Samples::own(memory)).under(200e6),
        Measured::seconds(title("nothing changed"), Samples::own(again)).against(
            "floor",
            by_floor,
            Target::AtMost(3.0),
        ),
    ])
}
