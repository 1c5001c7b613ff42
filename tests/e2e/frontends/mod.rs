//! The user's own translator and assembler as stages of the build.

mod assembler;
mod broken_compiler;
mod conventions;
mod dependencies;
mod failures;
mod graph;
mod installs;
mod languages;
mod layouts;
mod left_out;
mod sandbox;

use std::process::Command;

use crate::support::rig::not_run;
use crate::support::{Project, Report};

const TRANSLATOR: &str = "tool/VMTranslator.py";
const ADD: &str = "hack16/07/Add/Add.tst";
const CALL: &str = "hack16/08/Call/Call.tst";

/// Two scripts that pass if they leave 15 on the stack: one for a file, and one for a folder. There is no frontend yet.
pub fn course() -> Project {
    let project = Project::cold();
    project.write("07/Add/Add.vm", "push constant 7\npush constant 8\nadd\n");
    project.write(
        "08/Call/Main.vm",
        "function Main.f 0\npush argument 0\npush constant 6\nsub\nreturn\n",
    );
    project.write(
        "08/Call/Sys.vm",
        "function Sys.init 0\npush constant 21\ncall Main.f 1\nlabel END\ngoto END\n",
    );
    for (name, cell) in [("07/Add/Add", 256), ("08/Call/Call", 261)] {
        let commands = format!(
            "set RAM[0] 256, repeat 400 {{ ticktock; }} output-list RAM[{cell}]%D1.8.1; output;"
        );
        let stem = name.rsplit('/').next().unwrap();
        project.write(
            format!("{name}.tst"),
            format!("load {stem}.asm, compare-to {stem}.cmp, {commands}\n"),
        );
        project.write(format!("{name}.cmp"), format!("|RAM[{cell}]|\n|15|\n"));
    }
    project
}

/// Returns the course with the tests' translator at `path`, after `edits` to the translator's text.
fn course_with_translator_at(path: &str, edits: &[(&str, &str)]) -> Project {
    let project = course();
    project.write(path, include_str!("VMTranslator.py"));
    for (old, new) in edits {
        project.edit(path, old, new);
    }
    project
}

/// Runs `init --frontend`, which must succeed, and returns the configuration that it leaves.
/// The specification tests are then turned off, since most tools here are not whole translators.
#[track_caller]
fn init(project: &Project) -> String {
    project.run(&["init", "--frontend"]).expect_status(0);
    let config = project.read("hackbuild.toml");
    assert!(config.contains("spec = true\n"), "{config}");
    project.write("hackbuild.toml", config.replace("spec = true\n", ""));
    config
}

/// Returns whether all the `programs` are installed. If not, the test is reported as not run.
fn has_programs(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|name| which::which(name).is_err());
    if let Some(name) = missing {
        not_run(&format!("there is no {name}"));
    }
    missing.is_none()
}

fn with_translator() -> Project {
    let project = course();
    project.write(TRANSLATOR, include_str!("VMTranslator.py"));
    configure(
        &project,
        "inputs = ['tool/**/*.py']\nrun = ['python3', 'tool/VMTranslator.py', '{source}']",
    );
    project
}

fn configure(project: &Project, settings: &str) {
    project.write(
        "hackbuild.toml",
        format!("[frontend.vm]\nfrom = 'vm'\nto = 'asm'\n{settings}\n"),
    );
}

/// Makes these shell commands the frontend. `$1` is the source.
fn use_shell(project: &Project, commands: &str) {
    project.write("tool/run", format!("#!/bin/sh\n{commands}\n"));
    configure(
        project,
        "inputs = ['tool/run']\nrun = ['tool/run', '{source}']",
    );
}

fn test(project: &Project) -> Report {
    project.json(&["test"])
}

fn message(report: &Report, test: &str) -> String {
    report.verdict(test)["message"].as_str().unwrap().into()
}

/// Starts hackbuild as on an older kernel, which does not know Landlock's first system call.
pub fn without_sandbox(project: &Project, arguments: &[&str]) -> Command {
    with_failing_call(
        project,
        libc::SYS_landlock_create_ruleset,
        libc::ENOSYS,
        arguments,
    )
}

/// Starts hackbuild under a seccomp filter that answers one system call with an error.
fn with_failing_call(
    project: &Project,
    call: libc::c_long,
    error: libc::c_int,
    arguments: &[&str],
) -> Command {
    const LAUNCHER: &str = "\
import ctypes, os, struct, sys
call, error = int(sys.argv[1]), int(sys.argv[2])
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50000 + error), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl = lambda *arguments: ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, arguments))
program = ctypes.create_string_buffer(struct.pack('HP', len(steps), ctypes.addressof(code)))
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, ctypes.addressof(program), 0, 0) == 0
os.execv(sys.argv[3], sys.argv[3:])";
    let mut command = project.command_of("python3");
    command.args([
        "-c",
        LAUNCHER,
        &call.to_string(),
        &error.to_string(),
        env!("CARGO_BIN_EXE_hackbuild"),
    ]);
    command.args(arguments);
    command
}
