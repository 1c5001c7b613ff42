//! From a save to the first verdict of `hackbuild watch`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs::{self, PROFILES};
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;
use crate::watcher::Watcher;

/// The time for the previous round to close the cache or, for a large program, to start Sail.
const PAUSE: Duration = Duration::from_millis(200);

/// "The same time", with room for the noise in a median of a few milliseconds.
const THE_SAME: Target = Target::AtMost(1.1);

pub fn small(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let projects = lab.projects("watch", 1)?;
    let watched = projects.each(|project| Watched::new(lab, project, 1))?;
    let (mut own, mut by_floor) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        own.take(&watched, |watched| watched.save(lab))?;
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    Ok(vec![Measured::seconds(title(1, "program"), own).against(
        "floor",
        by_floor,
        Target::Fraction(25),
    )])
}

pub fn many(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let count = lab.sizes.many;
    let projects = lab.built_projects(count)?;
    let many = projects.each(|project| Watched::new(lab, project, count))?;
    let one = Watched::new(lab, &lab.sides.own.project("watch", 1)?, 1)?;
    let (mut own, mut alone, mut by_floor) = (Samples::default(), Vec::new(), Vec::new());
    for _ in 0..lab.sizes.fast {
        own.take(&many, |watched| watched.save(lab))?;
        alone.push(one.save(lab)?);
        by_floor.extend(floor.map(Floor::sample).transpose()?);
    }
    let measured = Measured::seconds(title(count, "program"), own).against(
        "floor",
        by_floor,
        Target::Fraction(25),
    );
    Ok(vec![measured.against("1 program", alone, THE_SAME)])
}

/// Each save cancels the full build that the previous save started. A full build that went on would
/// slow the other side, so each sample has its own watcher, and times that watcher's second save. It
/// would slow the floor too, so the floor's samples from before the first case are used.
pub fn large(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let projects = lab.projects("watch-large", 0)?;
    let words = 27000 / lab.sizes.shrink;
    let sample = |project: &Project| {
        project.write(
            "programs/large.asm",
            &programs::large(words, None, lab.new_revision()?),
        )?;
        let watcher = Watcher::start(project)?;
        watcher.next("verdict")?;
        let save = || {
            let revision = lab.new_revision()?;
            let text = programs::large(words, None, revision);
            std::thread::sleep(PAUSE * 2);
            watcher.save(&project.root.join("programs/large.asm"), &text, revision)
        };
        save()?;
        save()
    };
    let mut own = Samples::default();
    for _ in 0..lab.sizes.fast {
        own.take(&projects, sample)?;
    }
    let by_floor = floor.map(Floor::first_totals).unwrap_or_default();
    Ok(vec![Measured::seconds(title(words, "word"), own).against(
        "floor",
        by_floor,
        Target::Fraction(25),
    )])
}

fn title(count: usize, noun: &str) -> String {
    format!("save to verdict, {}", counted(count, noun))
}

/// A project of small programs under a watcher that is between rounds.
struct Watched {
    /// The program that is saved.
    path: PathBuf,
    watcher: Watcher,
    tests: usize,
}

impl Watched {
    fn new(lab: &Lab, project: &Project, count: usize) -> Result<Self> {
        lab.say(&format!("watching {}", counted(count, "program")));
        let (watcher, tests) = (Watcher::start(project)?, count * PROFILES.len());
        watcher.finish_round(tests)?;
        Ok(Self {
            path: project.root.join(programs::path(0)),
            watcher,
            tests,
        })
    }

    fn save(&self, lab: &Lab) -> Result<f64> {
        let revision = lab.new_revision()?;
        std::thread::sleep(PAUSE);
        let seconds = self
            .watcher
            .save(&self.path, &programs::small(0, revision), revision)?;
        self.watcher.finish_round(self.tests)?;
        Ok(seconds)
    }
}
