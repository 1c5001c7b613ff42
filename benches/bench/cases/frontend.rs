//! Measures the time from saving a Python translator to the verdicts of eleven scripts, and compares
//! it with running the translator alone.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peers::Floor;
use crate::process::run;
use crate::report::{Measured, Target};
use crate::samples::Samples;
use crate::watcher::Watcher;

/// The course has this many scripts in projects 7 and 8.
const SCRIPTS: usize = 11;
const TRANSLATOR: &str = include_str!("../../../tests/e2e/frontends/VMTranslator.py");
const CONFIG: &str = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['*.py']\nrun = ['python3', 'vm.py', '{source}']\n";

/// A baseline is left out, since it may have no frontends.
pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let (project, alone) = (
        lab.sides.own.project("frontend", 0)?,
        lab.sides.own.project("frontend-alone", 0)?,
    );
    crate::lab::remove(&project.root.join("programs"))?;
    for project in [&project, &alone] {
        write_course(project)?;
    }
    project.test(&["."], SCRIPTS)?;
    // Like hackbuild, this starts the interpreter itself and not a version manager's shim.
    let python =
        run(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]))?.stdout;

    let watcher = Watcher::start(&project)?;
    watcher.finish_round(SCRIPTS)?;
    let mut rows = Vec::new();
    for (title, changes_code) in [("the same assembly", false), ("new assembly for all", true)] {
        let (mut own, mut by_itself) = (Samples::default(), Vec::new());
        for _ in 0..lab.sizes.fast {
            let revision = lab.new_revision()?;
            let text = match changes_code {
                true => TRANSLATOR.replace("Writer(), []", &format!("Writer(), ['@{revision}']")),
                false => format!("{TRANSLATOR}# {revision}\n"),
            };
            std::thread::sleep(Duration::from_millis(200));
            own.own.push(save(&project, &watcher, &text)?);
            by_itself.push(translate_all(python.trim(), &alone.root)?);
        }
        let measured = Measured::seconds(
            format!("save a translator to {SCRIPTS} verdicts, {title}"),
            own,
        );
        rows.push(measured.against("the translator alone", by_itself, Target::AtMost(1.25)));
    }
    drop(watcher);
    rows.push(Measured::seconds("making one sandbox", sandbox_times(&project)?).under(0.001));
    Ok(rows)
}

fn write_course(project: &Project) -> Result<()> {
    project.write("hackbuild.toml", CONFIG)?;
    project.write("vm.py", TRANSLATOR)?;
    for n in 0..SCRIPTS {
        let sums = "push constant 1\nadd\n".repeat(20);
        project.write(
            &format!("P{n}/P{n}.vm"),
            &format!("push constant {n}\n{sums}"),
        )?;
        let commands =
            "set RAM[0] 256, repeat 600 { ticktock; } output-list RAM[256]%D1.8.1; output;";
        project.write(
            &format!("P{n}/P{n}.tst"),
            &format!("compare-to P{n}.cmp, {commands}\n"),
        )?;
        project.write(
            &format!("P{n}/P{n}.cmp"),
            &format!("|RAM[256]|\n|{}|\n", n + 20),
        )?;
    }
    Ok(())
}

fn save(project: &Project, watcher: &Watcher, text: &str) -> Result<f64> {
    let started = Instant::now();
    fs_err::write(project.root.join("vm.py"), text)?;
    let mut last = started;
    for _ in 0..SCRIPTS {
        last = watcher.next("verdict")?.0;
    }
    watcher.finish_round(SCRIPTS)?;
    Ok((last - started).as_secs_f64())
}

/// Times the translator on every program. Like hackbuild, this runs one process on each core.
fn translate_all(python: &str, root: &Path) -> Result<f64> {
    let started = Instant::now();
    (0..SCRIPTS)
        .into_par_iter()
        .with_max_len(1)
        .try_for_each(|n| {
            let status = Command::new(python)
                .args(["vm.py", &format!("P{n}/P{n}.vm")])
                .env_clear()
                .current_dir(root)
                .status()?;
            ensure!(status.success(), "the translator failed");
            Ok(())
        })?;
    Ok(started.elapsed().as_secs_f64())
}

/// Reads the time to make each sandbox from hackbuild's trace. That time leaves out the three system
/// calls with which the child process enters the sandbox.
fn sandbox_times(project: &Project) -> Result<Samples> {
    project.test(&[".", "--force", "-j1", "--trace", "trace.json"], SCRIPTS)?;
    let events: Vec<Value> =
        serde_json::from_slice(&fs_err::read(project.root.join("trace.json"))?)?;
    let moments = events
        .iter()
        .filter(|event| event["name"] == "sandbox")
        .map(|event| event["ts"].as_f64());
    let moments = moments
        .collect::<Option<Vec<_>>>()
        .context("an event has no time")?;
    let own = moments
        .as_chunks()
        .0
        .iter()
        .map(|[begin, end]| (end - begin) / 1e6)
        .collect();
    Ok(Samples::own(own))
}
