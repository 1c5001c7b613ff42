//! From a save to the first verdict of `hackbuild watch`.

use std::time::Duration;

use anyhow::Result;

use super::alternate;
use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::programs::{self, PROFILES};
use crate::report::{Row, Target, counted};
use crate::watcher::Watcher;

/// Lets the last round close the cache, or, for a large program, get into Sail.
const PAUSE: Duration = Duration::from_millis(200);

/// "The same time", with room for the noise in a median of a few milliseconds.
const THE_SAME: Target = Target::AtMost(1.1);

pub fn small(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let one = Watched::new(lab, lab.project("watch", 1)?, 1)?;
    let [own, floor] = alternate(lab.sizes.fast, || Ok([one.save(lab)?, floor.sample()?]))?;
    Ok(vec![Row::seconds(title(1, "program"), own).against("floor", floor, Target::Fraction(25))])
}

pub fn many(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let count = lab.sizes.many;
    let many = Watched::new(lab, lab.built_project(count)?, count)?;
    let one = Watched::new(lab, lab.project("watch", 1)?, 1)?;
    let [own, alone, floor] = alternate(lab.sizes.fast, || Ok([many.save(lab)?, one.save(lab)?, floor.sample()?]))?;
    let row = Row::seconds(title(count, "program"), own);
    Ok(vec![row.clone().against("floor", floor, Target::Fraction(25)), row.against("1 program", alone, THE_SAME)])
}

/// Each save cancels the chain of the one before. That chain would slow the floor, so its first samples are used.
pub fn large(lab: &Lab, floor: &Floor) -> Result<Vec<Row>> {
    let (project, words) = (lab.project("watch-large", 0)?, 27000 / lab.sizes.shrink);
    project.write("programs/large.asm", &programs::large(words, None, lab.new_revision()?))?;
    let watcher = Watcher::start(&project)?;
    watcher.next("verdict")?;
    let [own] = alternate(lab.sizes.fast, || {
        let revision = lab.new_revision()?;
        let text = programs::large(words, None, revision);
        std::thread::sleep(PAUSE * 2);
        Ok([watcher.save(&project.root.join("programs/large.asm"), &text, revision)?])
    })?;
    Ok(vec![Row::seconds(title(words, "word"), own).against("floor", floor.first_totals(), Target::Fraction(8))])
}

fn title(count: usize, noun: &str) -> String {
    format!("save to verdict, {}", counted(count, noun))
}

/// A project of small programs under a watcher that is between rounds.
struct Watched {
    project: Project,
    watcher: Watcher,
    tests: usize,
}

impl Watched {
    fn new(lab: &Lab, project: Project, count: usize) -> Result<Self> {
        lab.say(&format!("watching {}", counted(count, "program")));
        let (watcher, tests) = (Watcher::start(&project)?, count * PROFILES.len());
        watcher.finish_round(tests)?;
        Ok(Self { project, watcher, tests })
    }

    fn save(&self, lab: &Lab) -> Result<f64> {
        let revision = lab.new_revision()?;
        std::thread::sleep(PAUSE);
        let path = self.project.root.join(programs::path(0));
        let seconds = self.watcher.save(&path, &programs::small(0, revision), revision)?;
        self.watcher.finish_round(self.tests)?;
        Ok(seconds)
    }
}
