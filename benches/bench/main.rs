//! Measures hackbuild beside its peers, and sets each ratio against its target. `cargo bench -- --help` lists the options.

mod cases;
mod hackbuild;
mod lab;
mod options;
#[path = "../../tests/e2e/support/peer.rs"]
mod peer;
mod peers;
mod process;
mod programs;
mod report;
mod samples;
mod side;
mod watcher;

use anyhow::{Context, Result};
use clap::Parser;

use crate::lab::Lab;
use crate::options::Options;
use crate::peers::{Floor, driver};
use crate::report::Report;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        [flag, template, image, output] if flag == driver::FLAG => {
            driver::write(template.as_ref(), image.as_ref(), output.as_ref())
        }
        // `cargo bench` passes this flag, and `cargo test` does not.
        _ if arguments.iter().any(|argument| argument == "--bench") => measure(&Options::parse()),
        _ => Ok(()),
    }
}

fn measure(options: &Options) -> Result<()> {
    let lab = Lab::new(options)?;
    let floor = lab.peer(|| Floor::new(&lab)).context("the floor")?;
    let mut report = Report::new(&lab, floor.as_ref())?;
    let mut broken = Vec::new();
    for case in cases::ALL.iter().filter(|case| options.selects(case.name)) {
        lab.say(&format!("case {}", case.name));
        match (case.measure)(&lab, floor.as_ref()) {
            Ok(rows) => report.add(case.name, rows)?,
            Err(error) => {
                lab.say(&format!(
                    "case {} could not be measured: {error:#}",
                    case.name
                ));
                broken.push(case.name);
            }
        }
    }
    println!("\n{}", report.markdown());
    lab.say("done");
    anyhow::ensure!(broken.is_empty(), "not measured: {}", broken.join(", "));
    if options.write {
        report.write()
    } else {
        Ok(())
    }
}
