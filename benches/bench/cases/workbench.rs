//! What someone who edits the model waits for: the first verdict after a save, and the bundled proofs.

use anyhow::Result;

use super::model;
use crate::hackbuild::{EXECUTABLE, Project};
use crate::lab::{Lab, MODEL_CORE};
use crate::peers::Floor;
use crate::process::run;
use crate::report::{Measured, Target};
use crate::samples::Samples;
use crate::watcher::Watcher;

/// The number of proofs that `init --model` writes for each profile.
const PROOFS: usize = 5;
const TESTS: usize = PROOFS + 5;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let project = Project::at(&lab.root.join("workbench"), EXECUTABLE.as_ref());
    project.write(MODEL_CORE, &model::edited(lab, lab.model())?)?;
    run(&mut project.command(&["init", "--model"]))?;

    let (mut proofs, mut saves, mut by_floor) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..lab.sizes.slow {
        project.forget_everything()?;
        let files = [
            "tests/sail/hack16/proofs.sail",
            "tests/sail/hack32/proofs.sail",
        ];
        proofs.push(
            project
                .test(&files, 2 * PROOFS)?
                .ran(&["prove"], 2 * PROOFS)?
                .seconds,
        );
        by_floor.extend(Floor::samples(floor, 2)?);
    }
    let watcher = Watcher::start(&project)?;
    watcher.finish_round(2 * TESTS)?;
    for _ in 0..lab.sizes.slow {
        // The runners are compiled once the round has ended.
        std::thread::sleep(std::time::Duration::from_secs(5));
        saves.push(
            watcher
                .first_verdict_on(
                    &project.root.join(MODEL_CORE),
                    &model::edited(lab, lab.model())?,
                )?
                .0,
        );
        watcher.finish_round(2 * TESTS)?;
    }
    let row = |title, own, most| {
        Measured::seconds(title, Samples::own(own)).against(
            "floor",
            by_floor.clone(),
            Target::AtMost(most),
        )
    };
    Ok(vec![
        row("save in the model to the first verdict", saves, 3.0),
        row("the bundled proofs, empty cache", proofs, 25.0),
    ])
}
