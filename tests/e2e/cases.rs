//! Cases: in comments and in `.cases` files, their names, their verdicts, and the command that repeats one input.

use crate::support::{Project, Run};

pub const MULT: &str = "@R2\nM=0\n(LOOP)\n@R1\nMD=M-1\n@END\nD;JLT\n// one more\n@R0\nD=M\n@R2\nM=D+M\n@LOOP\n0;JMP\n\
                        (END)\n@END\n0;JMP\n";
pub const ALL: &str = ".case \"all small\" R0 in 0..79, R1 in 0..79, R2 = -1 => R2 == old(R0) * old(R1)\n";

#[test]
fn each_case_is_a_test_and_a_file_with_only_cases_has_no_other() {
    let project = Project::cold();
    project.write("Mult.asm", format!("{MULT}//! {ALL}//! .case R0 = 6, R1 = 7 => R2 == 42, steps <= 90\n"));
    let report = project.json(&["test"]).expect_status(0);
    assert_eq!(report.verdicts(), [("hack16/Mult.asm#2", "pass"), ("hack16/Mult.asm#all small", "pass")]);
    assert_eq!(report.verdict("hack16/Mult.asm#2")["steps"], 76);
    assert_eq!(report.count("processes"), 1 + 3, "6,400 runs are spread over three");
    assert_eq!(project.json(&["test"]).count("processes"), 0);
    assert_eq!(project.json(&["test", "--profile", "both"]).expect_status(0).count("pass"), 4);
    assert_eq!(project.json(&["test", "Mult.asm#all small", "Mult.asm#1"]).count("expected"), 1);
    assert_eq!(project.json(&["test", "Mult.asm#1", "Mult.asm"]).count("expected"), 2);
    project.run(&["test", "Mult.asm#3"]).expect_status(2).expect_text("has no case `3`");

    let beside = project.write("Mult.cases", ALL).run(&["test", "Mult.asm"]);
    beside.expect_text("2 passed").expect_text("passed over 1 test file beside a program");
    project.write("Mult.asm", project.read("Mult.asm") + "//! .assert R2 == 1\n");
    assert_eq!(project.json(&["test", "--quick"]).expect_status(1).verdicts()[0], ("hack16/Mult.asm", "fail"));
}

#[test]
fn a_failure_names_the_first_input_and_how_many_and_its_command_repeats_it() {
    let project = Project::cold();
    project.write("my work/Mult.asm", MULT.replace("M=D+M", "M=D|M")).write("my work/Mult.cases", ALL);
    let report = project.json(&["test"]).expect_status(1);
    let verdict = report.verdict("hack16/my work/Mult.cases#all small");
    let message = "`R2 == old(R0) * old(R1)` failed with R0 = 1, R1 = 2, R2 = -1: R2 is 1, expected 2";
    assert_eq!(verdict["message"], format!("{message} ({} of 6400 inputs failed)", 79 * 78));
    assert_eq!(
        (&verdict["problems"][0]["file"], &verdict["problems"][0]["line"]),
        (&"my work/Mult.asm".into(), &12.into())
    );
    assert_eq!(verdict["writes"][2]["comment"], "one more");

    for folder in [".", "my work"] {
        let said = project.run(&["-C", folder, "test"]).stdout;
        let command = said.lines().find_map(|line| line.split_once("to run this input: hackbuild")).unwrap().1;
        let mut shell = project.command_of("sh");
        shell.args(["-c", &format!("\"$0\" -C '{folder}' {command}"), env!("CARGO_BIN_EXE_hackbuild")]);
        let again = Run::of(shell);
        assert!(!again.expect_status(1).expect_text(message).stderr.contains("inputs failed"));
    }
}

#[test]
fn every_run_starts_afresh_also_on_a_model_with_a_register_of_its_own() {
    let project = Project::new();
    project.add_model();
    // It adds to D how many steps there have ever been.
    let core = project.read("sail/core.sail").replace("function hack_step()", "function plain_step()");
    let core = core.replace("val hack_step", "val plain_step");
    let counting = "register ticks : word = sail_zeros(sizeof(word_bits))\n\
                    function hack_step() -> unit = { plain_step(); ticks = ticks + 0x0001; RAM[9] = ticks }\n";
    project.write("sail/core.sail", format!("{core}\n{counting}"));
    let case = "//! .case R0 in 0..9 => R1 == 1, R9 == steps, D == old(D) + 1\n";
    project.write("p.asm", format!("@R1\nM=M+1\nD=1\n(END)\n@END\n0;JMP\n{case}"));
    project.run(&["test", "p.asm"]).expect_status(0);
}

#[test]
fn a_run_that_does_not_stop_fails_and_the_rest_are_not_waited_for() {
    let project = Project::cold();
    project.write("Mult.asm", MULT.replace("MD=M-1", "D=M")).write("Mult.cases", ALL);
    let run = project.run(&["test", "Mult.asm"]);
    run.expect_status(1).expect_text("Mult.asm:4:1: error: maximum step limit reached with R0 = 0, R1 = 0, R2 = -1");
    run.expect_text("60 of 6400 inputs failed, and 6340 were left out").expect_text("it was in this loop");

    // With no end and a limit of its own, a program is checked at that limit.
    project.write("Mult.asm", "(L)\n@KBD\nD=M\n@SCREEN\nM=D\n@L\n0;JMP\n");
    project.write("Mult.cases", ".max_steps 50\n.case KBD in 0..200 => RAM[SCREEN] == KBD\n");
    project.run(&["test"]).expect_status(0);
    project.write("Mult.asm", "D=1\n").run(&["test"]).expect_status(1).expect_text("ran past its last instruction");
}

#[test]
fn past_a_million_inputs_the_verdict_says_that_it_is_of_a_sample() {
    let project = Project::cold();
    let program = "@R0\nD=M\n@R1\nD=D+M\n@R2\nM=D\n(END)\n@END\n0;JMP\n";
    project.write("p.asm", format!("{program}//! .case R0 in 0..32767, R1 in 0..99 => R2 == R0 + R1\n"));
    project.run(&["test"]).expect_status(0).expect_text("a sample of 100000 from 3276800 inputs");
}

#[test]
fn a_case_that_cannot_be_read_is_still_counted() {
    let project = Project::cold();
    project.write("Mult.asm", MULT);
    for (cases, verdicts, said) in [
        (
            ".case => R2 == 0\n.case sum = 1 => R2 == 0",
            &["pass", "error"][..],
            "Mult.cases:2:7: error: the program has no symbol `sum`",
        ),
        (".case => R2 == 0\n.csae => R2 == 1", &["error"], "Mult.cases:2:1: error: `.csae` does not start a case"),
        ("// none yet", &["error"], "the file has no case"),
        (".case R1 in 0..1 => R2 == 0 / old(R1)", &["error"], "has no value with R1 = 0"),
    ] {
        let report = project.write("Mult.cases", cases).json(&["test"]).expect_status(1);
        assert_eq!(Vec::from_iter(report.verdicts().into_iter().map(|(_, verdict)| verdict)), verdicts);
        project.run(&["test"]).expect_text(said);
    }
    project.write("Other.cases", ALL).run(&["test", "Other.cases"]).expect_status(1).expect_text("no file `Other.asm`");
    project.write("slip/p.asm", "HALT\n.csae => D == 1\n").run(&["test", "slip"]).expect_text("unknown directive");
}

#[test]
fn an_input_answers_the_warning_that_nothing_writes_a_variable() {
    let project = Project::cold();
    let program = "@n\nD=M\n(END)\n@END\n0;JMP\n";
    let strictly = ["--standard", "--deny-warnings"];
    project.write("a.asm", format!("{program}//! .case n = 3 => D == 3\n"));
    project.write("b.asm", program).write("b.cases", "\u{feff}.case n = 3 => D == 3\r\n.case => D == 0\r\n");
    let verdicts = [("hack16/a.asm#1", "pass"), ("hack16/b.cases#1", "pass"), ("hack16/b.cases#2", "error")];
    assert_eq!(project.json(&[&["test"][..], &strictly].concat()).verdicts(), verdicts);
}

#[test]
fn watch_counts_a_case_as_soon_as_it_is_saved() {
    let project = Project::cold();
    project.write("programs/m.asm", format!("//! .description Multiplies\n{MULT}//! .case => R2 == 0\n"));
    let mut watch = project.start(&["watch", "--profile", "hack16"]);
    assert_eq!(watch.round().verdicts(), [("hack16/m#1", "pass")]);
    project.write("programs/m.asm", project.read("programs/m.asm") + "//! .case \"new\" => R2 == 1\n");
    assert_eq!(watch.round().verdicts(), [("hack16/m#1", "pass"), ("hack16/m#new", "fail")]);
    assert_eq!(project.run(&["list"]).stdout, "m  Multiplies\n");
}

#[test]
fn a_large_case_is_shared_out_whatever_its_inputs_are_called() {
    let project = Project::cold();
    let runs = |inputs: &str| {
        project.write("P.asm", format!("@x\nM=0\n@y\nM=0\nHALT\n.case {inputs} => x == 0\n"));
        project.json(&["test", "P.asm", "--profile", "hack16"]).expect_status(0).count("processes")
    };
    let by_number = runs("R0 in 0..199, R1 in 0..199");
    assert!(by_number > 1);
    assert_eq!(runs("x in 0..199, y in 0..199"), by_number);
}
