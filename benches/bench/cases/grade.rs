//! A large class, from an empty cache and then with nothing changed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::{Finished, Memory, run_watching};
use crate::programs::{self, Scripted};
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

/// Like the course, the suite has this many short scripts, and one long script that paints the screen.
const SHORT_SCRIPTS: usize = 12;

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let students = lab.sizes.many;
    let projects = lab.sides.each(|side| Ok(side.bare_project("grade")))?;
    projects.each(|project| write_class(project, students))?;
    let (mut empty, mut again, mut by_floor) = (Samples::default(), Samples::default(), Vec::new());
    for _ in 0..lab.sizes.slow {
        empty.take(&projects, |project| {
            project.forget_everything()?;
            grade(project, students, Memory::Own, false)
        })?;
        for _ in 0..3 {
            by_floor.extend(floor.map(Floor::sample).transpose()?);
            again.take(&projects, |project| {
                Ok(grade(project, students, Memory::Ignored, true)?.seconds)
            })?;
        }
    }
    let mut usage = Samples::default();
    usage.take(&projects, |project| disk_usage(&project.cache))?;
    let reported = projects.own.cache_stats()?["bytes"].as_f64();

    let class = counted(students, "hand-in");
    let title = |what: &str| format!("`grade`, {class} × 13 scripts, {what}");
    Ok(vec![
        Measured::seconds(title("empty cache"), empty.figures(|run| run.seconds)).against(
            "floor",
            by_floor.clone(),
            Target::AtMost(40.0),
        ),
        Measured::bytes(title("own memory"), empty.figures(|run| run.bytes)).under(200e6),
        Measured::seconds(title("nothing changed"), again).against(
            "floor",
            by_floor,
            Target::AtMost(3.0),
        ),
        Measured::bytes(
            title("disk used by the cache"),
            usage.figures(|usage| usage.bytes),
        )
        .against(
            "what it reports",
            Vec::from_iter(reported),
            Target::AtMost(1.25),
        ),
        Measured::files(
            title("files in the cache"),
            usage.figures(|usage| usage.files),
        )
        .under(1000.0),
    ])
}

fn grade(project: &Project, students: usize, memory: Memory, is_cached: bool) -> Result<Finished> {
    let mut command = project.command(&["grade", "suite", "class", "--csv", "marks.csv"]);
    let finished = run_watching(&mut command, memory)?;
    let tests = students * (SHORT_SCRIPTS + 1);
    let cached = if is_cached { tests } else { 0 };
    let summary = format!("{tests} passed, 0 failed ({tests} expected, {cached} from cache)\n");
    ensure!(
        finished.stdout.ends_with(&summary),
        "the output should end in {summary}"
    );
    Ok(finished)
}

#[derive(Default)]
struct DiskUsage {
    bytes: f64,
    files: f64,
}

/// Counts blocks as `du` does, including those of folders.
fn disk_usage(folder: &Path) -> Result<DiskUsage> {
    let mut usage = DiskUsage::default();
    for entry in walkdir::WalkDir::new(folder) {
        let metadata = fs_err::symlink_metadata(entry?.path())?;
        usage.bytes += (metadata.blocks() * 512) as f64;
        usage.files += f64::from(metadata.is_file());
    }
    Ok(usage)
}

fn write_class(project: &Project, students: usize) -> Result<()> {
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
    Ok(())
}
