//! Scripts for the VM emulator, and VM programs that run without a script.

use super::{code, outcome, write_script};
use crate::support::Project;

const MAIN: &str = "function Main.store 0, push constant 3000, pop pointer 1, push argument 0, \
                    pop that 0, push constant 0, return";
const SYS: &str = "function Sys.init 0, push constant 5, call Main.store 1, label END, goto END";

fn with_folder() -> Project {
    let project = Project::cold();
    project
        .write("p/Main.vm", code(MAIN))
        .write("p/Sys.vm", code(SYS));
    write_script(&project, "p/T", "load, repeat 20 { vmstep; }", &[(3000, 5)]);
    project
}

#[test]
fn a_script_needs_no_tools_and_is_cached_and_a_wrong_row_names_the_line_and_the_calls() {
    let mut project = with_folder();
    project.environment.insert("PATH", "/nonexistent".into());
    assert_eq!(outcome(&project.json(&["test"])), "pass");
    assert_eq!(
        project.json(&["test"]).verdict("hack16/p/T.tst")["cached"],
        true
    );

    project.edit("p/Sys.vm", "constant 5", "constant 6");
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("p/Main.vm:5:1: error: RAM[3000] is 6, but line 2 of p/T.cmp expects 5")
        .expect_text("step 8: RAM[3000] = 6, by `pop that 0` at p/Main.vm:5")
        .expect_text("Main.store, at p/Main.vm:5\n    Sys.init, at p/Sys.vm:3");
    let report = project.json(&["test"]);
    assert_eq!(
        report.verdict("hack16/p/T.tst")["writes"][0]["label"],
        "Main.store"
    );
}

#[test]
fn watch_follows_each_file_of_the_folder() {
    let project = with_folder();
    let mut watch = project.start(&["watch"]);
    assert_eq!(outcome(&watch.round()), "pass");
    project.edit("p/Main.vm", "that 0", "that 1");
    assert!(outcome(&watch.round()).starts_with("fail RAM[3000] is 0"));
    project.write("p/Other.vm", "function Sys.init 0\n");
    assert!(outcome(&watch.round()).contains("`Sys.init` is already defined"));
}

#[test]
fn a_script_sets_and_reads_the_segments_and_counts_steps_as_the_desktop_does() {
    let project = Project::cold();
    let program = "push argument 1, label SKIPPED, pop local 2, push constant 9, pop local 2";
    let commands = "load P.vm, set sp 256, set local 300, set argument 400, set argument[1] 8,\n\
                    repeat 3 { vmstep; }";
    project.write("P.vm", code(program));
    write_script(&project, "P", commands, &[(302, 8), (0, 257)]);
    assert_eq!(outcome(&project.json(&["test"])), "pass");

    write_script(&project, "P", commands, &[(302, 9)]);
    project
        .run(&["test"])
        .expect_text("about 1 more steps would have made the row right");
}

#[test]
fn each_check_of_the_desktop_emulator_fails_the_script_at_its_line() {
    let project = Project::cold();
    write_script(&project, "T", "load, repeat 5000 { vmstep; }", &[(3000, 0)]);
    for (body, line, message) in [
        ("call Sys.init 0", 2, "stack overflow"),
        ("pop temp 0", 2, "below the stack"),
        (
            "call Sys.f 0, function Sys.f 1, push local 1",
            4,
            "outside its segment",
        ),
        ("push constant 5, pop pointer 0", 3, "outside the heap"),
        (
            "push constant 5, pop pointer 1",
            3,
            "outside the heap and the screen",
        ),
        ("push constant 5, function Sys.f 0", 3, "without a call"),
        ("call Other.f 0, function Other.f 0", 3, "has no file"),
        ("push constant 5, return", 3, "nowhere to return to"),
        ("push constant 5", 2, "past its last command"),
    ] {
        let report = project
            .write("Sys.vm", code(&format!("function Sys.init 0, {body}")))
            .json(&["test"]);
        let said = outcome(&report);
        assert!(
            said.starts_with("fail") && said.contains(message),
            "{body}: {said}"
        );
        assert_eq!(
            report.of("verdict")[0]["problems"][0]["line"],
            line,
            "{body}"
        );
    }
}

#[test]
fn a_file_as_people_save_it_passes_and_what_the_desktop_refuses_gets_a_warning() {
    let project = with_folder();
    project.write("p/Main.vm", code(MAIN).replace('\n', " /* a */ // b\r\n"));
    project.run(&["test", "--deny-warnings"]).expect_status(0);
    project
        .edit("p/Sys.vm", "label END", "\tlabel END")
        .run(&["test"])
        .expect_status(0)
        .expect_text("p/Sys.vm:4:2: warning: the course's desktop emulator");
    project
        .edit("p/Sys.vm", "Main.store", "Main.stor")
        .run(&["test"])
        .expect_status(1)
        .expect_text("p/Sys.vm:3:1: error: there is no function `Main.stor`");
}

#[test]
fn a_folder_runs_to_its_end_loop_and_a_program_that_never_ends_fails() {
    let project = with_folder();
    project
        .run(&["run", "p", "--trace-steps", "2", "--set", "RAM[256]=1"])
        .expect_status(0)
        .expect_text("Main.vm:7 | return")
        .expect_text("SP   = 257");
    project
        .edit("p/Sys.vm", "goto END", "push constant 1\nif-goto END")
        .run(&["run", "p", "--max-steps", "1000"])
        .expect_status(1)
        .expect_text("had not ended after 1000 steps");
}
