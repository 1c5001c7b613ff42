//! `--set`, `--trace-steps`, `--screen`, `--coverage` and `--emit`.

use std::process::Command;

use crate::cases::MULT;
use crate::causes::scripted;
use crate::support::rig::not_run;
use crate::support::{Project, Run, tree};

#[test]
fn set_takes_registers_names_and_the_keyboard() {
    let project = Project::cold();
    project.write(
        "p.asm",
        "@n\nD=D+M\n@KBD\nD=D+M\n@R0\nM=D\n(END)\n@END\n0;JMP\n",
    );
    let run = project.run(&[
        "run", "p.asm", "--set", "n=-1", "--set", "KBD=65", "--set", "D=0x100",
    ]);
    assert!(
        !run.expect_status(0)
            .expect_text("R0 = 0x0140")
            .stderr
            .contains("warning")
    );
    project
        .run(&["run", "p.asm", "--set", "m=1"])
        .expect_status(1)
        .expect_text("--set m=1: the program has no symbol");
    project
        .run(&["run", "p.asm", "--set", "n"])
        .expect_status(2);
    scripted(MULT)
        .run(&["run", "Mult.tst", "--set", "R0=1"])
        .expect_status(2);
}

#[test]
fn a_trace_ends_at_the_first_wrong_row_or_input_or_else_at_the_end() {
    let project = scripted(MULT);
    let last = |target: &str| {
        project
            .json(&["test", target, "--trace-steps", "3"])
            .of("step")[2]["step"]
            .clone()
    };
    project.write(
        "Mult.cases",
        ".case R0 = 2, R1 in 1..4 => R2 == old(R0) * old(R1)\n",
    );
    project.run(&["test"]).expect_status(0);
    assert_eq!([last("Mult.tst"), last("Mult.cases")], [180, 46]);
    project.edit("Mult.asm", "M=D+M", "M=D");
    assert_eq!([last("Mult.tst"), last("Mult.cases")], [120, 26]);
    project
        .run(&["test", "--trace-steps", "3"])
        .expect_status(2)
        .expect_text("is for one test, and there are 2");
    project
        .run(&["test", "Mult.cases", "--screen", "s.png"])
        .expect_status(1);
    assert!(
        std::fs::read(project.path("s.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn coverage_adds_up_over_tests_and_genhtml_reads_it() {
    let project = scripted(MULT);
    project.write("Mult.cases", ".case R0 in 1..5000 => R2 == 0\n");
    project.run(&["test"]).expect_status(0);
    let run = project.run(&["test", "Mult.cases", "--coverage", "lcov.info"]);
    run.expect_status(0)
        .expect_text("coverage of Mult.asm: 8 of 14 lines");
    run.expect_text(
        "  Mult.asm:7: this jump was always taken\n  Mult.asm:9: never run, up to line 14\n",
    );
    assert!(
        project
            .read("lcov.info")
            .contains("BRDA:7,0,0,5000\nBRDA:7,0,1,0\n")
    );

    project
        .run(&["test", "--coverage", "lcov.info"])
        .expect_status(0)
        .expect_text("14 of 14 lines\n2 passed");
    assert!(
        project
            .read("lcov.info")
            .contains("BRDA:7,0,0,5003\nBRDA:7,0,1,7\n")
    );
    if which::which("genhtml").is_err() {
        return not_run("there is no genhtml");
    }
    let mut genhtml = Command::new("genhtml");
    genhtml
        .arg("--branch-coverage")
        .arg("-o")
        .args([project.outside.join("html"), project.path("lcov.info")]);
    Run::of(genhtml)
        .expect_status(0)
        .expect_text("(14 of 14 lines)")
        .expect_text("(2 of 2 branches)");
}

#[test]
fn emit_copies_what_was_made_pass_or_fail_and_replaces_only_its_own() {
    let project = Project::new();
    project.write("p.asm", "HALT\n.assert D == 1\n");
    let emitted = |status| {
        project
            .run(&["run", "p.asm", "--emit", "out"])
            .expect_status(status);
        Vec::from_iter(
            tree(&project.path("out"))
                .into_keys()
                .filter(|name| name.starts_with('p')),
        )
    };
    assert_eq!(
        emitted(1),
        [
            "p",
            "p.c",
            "p.driver.sail",
            "p.driver.sail_project",
            "p.h",
            "p.hack",
            "p.record.sail"
        ]
    );
    Run::of(Command::new(project.path("out/p")))
        .expect_status(1)
        .expect_text("assertion D == 0x0001");
    assert!(project.published().is_empty());

    project
        .add_model()
        .edit("sail/core.sail", "function hack_step", "function function");
    assert_eq!(
        emitted(1),
        [
            "p.driver.sail",
            "p.driver.sail_project",
            "p.hack",
            "p.record.sail"
        ]
    );
    project
        .write("p.hack", "mine")
        .run(&["run", "p.asm", "--emit", "."])
        .expect_status(3)
        .expect_text("there already");
    assert_eq!(project.read("p.hack"), "mine");
}

#[test]
fn emit_never_replaces_or_deletes_a_file_that_was_edited_since() {
    let project = Project::cold();
    project
        .write("p.asm", "HALT\n.assert D == 0\n")
        .write("q.asm", "HALT\n.assert A == 0\n");
    let emit = |program| project.run(&["run", program, "--quick", "--emit", "out"]);
    emit("p.asm").expect_status(0);
    project.write("out/p.hack", "my edit");
    emit("p.asm")
        .expect_status(3)
        .expect_text("has been edited since");
    emit("q.asm").expect_status(0);
    assert_eq!(project.read("out/p.hack"), "my edit");

    // A file that has not been edited is removed, so that it cannot be taken for a result of the next program.
    assert!(project.path("out/q.hack").exists());
    project.write("r.asm", "HALT\n.assert PC == 0\n");
    emit("r.asm").expect_status(0);
    assert!(!project.path("out/q.hack").exists());
    assert_eq!(project.read("out/p.hack"), "my edit");
}
