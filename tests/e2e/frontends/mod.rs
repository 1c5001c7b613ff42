//! The user's own translator and assembler as stages of the build.

mod assembler;
mod failures;
mod graph;
mod languages;
mod planted;
mod sandbox;

use crate::support::{Project, Report};

const TRANSLATOR: &str = "tool/VMTranslator.py";
const ADD: &str = "hack16/07/Add/Add.tst";
const CALL: &str = "hack16/08/Call/Call.tst";

/// Two scripts that pass if they leave 15 on the stack: one for a file, and one for a folder. There is no frontend yet.
fn course() -> Project {
    let project = Project::cold();
    project.write("07/Add/Add.vm", "push constant 7\npush constant 8\nadd\n");
    project.write("08/Call/Main.vm", "function Main.f 0\npush argument 0\npush constant 6\nsub\nreturn\n");
    project.write("08/Call/Sys.vm", "function Sys.init 0\npush constant 21\ncall Main.f 1\nlabel END\ngoto END\n");
    for (name, cell) in [("07/Add/Add", 256), ("08/Call/Call", 261)] {
        let commands = format!("set RAM[0] 256, repeat 400 {{ ticktock; }} output-list RAM[{cell}]%D1.8.1; output;");
        let stem = name.rsplit('/').next().unwrap();
        project.write(format!("{name}.tst"), format!("load {stem}.asm, compare-to {stem}.cmp, {commands}\n"));
        project.write(format!("{name}.cmp"), format!("|RAM[{cell}]|\n|15|\n"));
    }
    project
}

fn with_translator() -> Project {
    let project = course();
    project.write(TRANSLATOR, include_str!("VMTranslator.py"));
    configure(&project, "inputs = ['tool/**/*.py']\nrun = ['python3', 'tool/VMTranslator.py', '{source}']");
    project
}

fn configure(project: &Project, settings: &str) {
    project.write("hackbuild.toml", format!("[frontend.vm]\nfrom = 'vm'\nto = 'asm'\n{settings}\n"));
}

/// Makes these shell commands the frontend. `$1` is the source.
fn use_shell(project: &Project, commands: &str) {
    project.write("tool/run", format!("#!/bin/sh\n{commands}\n"));
    configure(project, "inputs = ['tool/run']\nrun = ['tool/run', '{source}']");
}

fn test(project: &Project) -> Report {
    project.json(&["test"])
}

fn message(report: &Report, test: &str) -> String {
    report.verdict(test)["message"].as_str().unwrap().into()
}
