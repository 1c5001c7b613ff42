//! Checks hackbuild's output word for word. After an intended change, run these tests with
//! `INSTA_UPDATE=always` and read the diff.

mod runs;

mod builds;

use insta::assert_snapshot;

use crate::support::rig::ONE;
use crate::support::{Project, Run, storing};

/// Runs `command` as a user would type it, and gives all that it printed, with its exit status.
fn transcript(project: &Project, command: &str) -> String {
    let mut hackbuild = project.command(&command.split(' ').collect::<Vec<_>>());
    hackbuild.env("COLUMNS", "100");
    let run = Run::of(hackbuild);
    let mut text = format!("$ hackbuild {command}\n{}", run.stdout);
    if !run.stderr.is_empty() {
        text += &format!("--- standard error\n{}", run.stderr);
    }
    text + &format!("--- exit status {}\n", run.status)
}

/// Collects the output of several commands for one snapshot.
#[derive(Default)]
struct Snapshot(Vec<String>);

impl Snapshot {
    /// Runs `command` twice, and adds its text and then its verdicts in JSON. The second run gets
    /// most results from the cache, so this also checks that they survive being stored.
    fn add(&mut self, project: &Project, command: &str) {
        let mut text = transcript(project, command);
        let arguments: Vec<_> = command.split(' ').collect();
        for event in project.json(&arguments).of("verdict") {
            let mut event = event.clone();
            event.as_object_mut().unwrap().remove("ms");
            text += &format!("{event}\n");
        }
        self.0.push(text);
    }

    fn check(self, name: &str) {
        insta::with_settings!({ omit_expression => true }, {
            assert_snapshot!(name, self.0.join("\n"));
        });
    }
}

const QUICK: &str = "test --quick --profile hack16";

fn with_one(program: &str) -> Project {
    let project = Project::new();
    project.write(ONE, program);
    project
}

fn with_a_script() -> Project {
    let project = Project::new();
    project.write("Double.asm", "@R0\nD=M\n@R1\nM=D+1\n(END)\n@END\n0;JMP\n");
    project.write(
        "Double.cmp",
        "| RAM[0] | RAM[1] |\n|      1 |      2 |\n|      3 |      6 |\n",
    );
    project.write(
        "Double.tst",
        "load Double.asm, compare-to Double.cmp, output-list RAM[0]%D1.6.1 RAM[1]%D1.6.1;\n\
         set RAM[0] 1, repeat 9 { ticktock; } output;\n\
         set PC 0, set RAM[0] 3, repeat 9 { ticktock; } output;\n",
    );
    project
}

#[test]
fn a_passing_run() {
    let project = Project::with_one();
    let commands = ["test -j1", "test -j1", "run one"];
    assert_snapshot!(
        commands
            .map(|command| transcript(&project, command))
            .join("\n")
    );
}

#[test]
fn a_failed_assertion() {
    assert_snapshot!(transcript(
        &with_one(&(storing(1) + ".assert R0 == 2\n")),
        QUICK
    ));
}

#[test]
fn a_step_limit() {
    let endless = ".description Never ends\n.max_steps 50\n(LOOP)\nINC R0\nGOTO LOOP\nHALT\n.assert R0 == 1\n";
    assert_snapshot!(transcript(&with_one(endless), QUICK));
}

#[test]
fn an_assembly_error() {
    assert_snapshot!(transcript(
        &with_one(".description Multiplies\n@3\n  D=D*A\nHALT\n.assert D == 0\n"),
        QUICK
    ));
}

#[test]
fn a_failed_script() {
    assert_snapshot!(transcript(&with_a_script(), "test Double.tst"));
}

#[test]
fn explain() {
    let project = Project::with_one();
    let explain = || transcript(&project, "explain --profile hack16");
    let unbuilt = explain();
    project.test().expect_status(0);
    let built = explain();
    project.write(ONE, storing(2));
    assert_snapshot!([unbuilt, built, explain()].join("\n"));
}

#[test]
fn graph() {
    let project = Project::with_one();
    let commands = [
        "graph --profile hack16",
        "graph --profile hack16 --format mermaid",
    ];
    assert_snapshot!(
        commands
            .map(|command| transcript(&project, command))
            .join("\n")
    );
}

#[test]
fn list() {
    let project = Project::cold();
    project.write(ONE, storing(1)).write(
        "programs/nothing.asm",
        ".description Does nothing at all\nHALT\n",
    );
    assert_snapshot!(transcript(&project, "list"));
}

#[test]
fn help() {
    let project = Project::cold();
    assert_snapshot!(
        ["--help", "test --help"]
            .map(|command| transcript(&project, command))
            .join("\n")
    );
}
