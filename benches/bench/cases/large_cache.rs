//! What a cache with very many entries costs: for a small edit, and for `cache stats`.

use anyhow::{Result, ensure};

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::{Memory, run_watching};
use crate::programs::{self, PROFILES};
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;
use crate::side::Side;

/// Each quick test stores an image and a result.
const ENTRIES_PER_PROGRAM: usize = 2 * PROFILES.len();
const REVISIONS: usize = 5;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let programs = lab.sizes.many * 10;
    let entries = programs * ENTRIES_PER_PROGRAM * REVISIONS;
    lab.say(&format!("filling a cache with {entries} entries"));
    let large = lab.sides.each(|side| fill(lab, side, programs, entries))?;
    let small = lab.sides.own.project("small-cache", 1)?;
    for project in large.baseline.iter().chain([&large.own, &small]) {
        project.bring_up_to_date(PROFILES.len())?;
    }

    let edit_comment = |project: &Project| {
        let comment = format!("// {}\n", lab.new_revision()?);
        project.write(&programs::path(0), &(programs::small(0, 0) + &comment))?;
        let tested = project.test(&["--quick"], PROFILES.len())?;
        Ok(tested.ran(&["assemble"], PROFILES.len())?.seconds)
    };
    let (mut edits, mut by_small) = (Samples::default(), Vec::new());
    for _ in 0..lab.sizes.fast {
        edits.take(&large, edit_comment)?;
        by_small.push(edit_comment(&small)?);
    }
    let mut counts = Samples::default();
    for _ in 0..lab.sizes.slow {
        counts.take(&large, |project| {
            run_watching(&mut project.command(&["cache", "stats"]), Memory::Own)
        })?;
    }

    let size = counted(entries, "result");
    let stats = format!("`cache stats`, {size} in the cache");
    Ok(vec![
        Measured::seconds(format!("one comment changed, {size} in the cache"), edits).against(
            "a small cache",
            by_small,
            Target::AtMost(1.5),
        ),
        Measured::seconds(&stats, counts.figures(|run| run.seconds)).against(
            "floor",
            Floor::samples(floor, 3)?,
            Target::AtMost(4.0),
        ),
        Measured::bytes(
            format!("own memory, {stats}"),
            counts.figures(|run| run.bytes),
        )
        .under(50e6),
    ])
}

/// Returns a project of one program, whose cache has been filled by another project.
fn fill(lab: &Lab, side: &Side, programs: usize, entries: usize) -> Result<Project> {
    let project = side.project("large-cache", 1)?;
    let count = || anyhow::Ok(project.cache_stats()?["entries"].as_u64().unwrap_or(0) as usize);
    if count()? < entries {
        let mut filler = side.project("quick", programs)?;
        filler.cache.clone_from(&project.cache);
        for _ in 0..REVISIONS {
            filler.write_programs(programs, lab.new_revision()?)?;
            filler.test(&["--quick"], programs * PROFILES.len())?;
        }
    }
    ensure!(
        count()? >= entries,
        "the cache should hold {entries} entries"
    );
    Ok(project)
}
