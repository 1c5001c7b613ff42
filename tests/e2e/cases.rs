//! Cases: in comments and in `.cases` files, their names, their verdicts, and the command that repeats one input.

use crate::support::{Project, Run};

pub const MULT: &str = "@R2\nM=0\n(LOOP)\n@R1\nMD=M-1\n@END\nD;JLT\n// one more\n@R0\nD=M\n@R2\nM=D+M\n@LOOP\n0;JMP\n\
                        (END)\n@END\n0;JMP\n";
pub const ALL: &str =
    ".case \"all small\" R0 in 0..79, R1 in 0..79, R2 = -1 => R2 == old(R0) * old(R1)\n";

#[test]
fn each_case_is_a_test_and_a_file_with_only_cases_has_no_other() {
    let project = Project::cold();
    project.write(
        "Mult.asm",
        format!("{MULT}//! {ALL}//! .case R0 = 6, R1 = 7 => R2 == 42, steps <= 90\n"),
    );
    let report = project.json(&["test"]).expect_status(0);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/Mult.asm#2", "pass"),
            ("hack16/Mult.asm#all small", "pass")
        ]
    );
    assert_eq!(report.verdict("hack16/Mult.asm#2")["steps"], 76);
    assert_eq!(
        report.count("processes"),
        1 + 3,
        "6,400 runs are spread over three"
    );
    assert_eq!(project.json(&["test"]).count("processes"), 0);
    assert_eq!(
        project
            .json(&["test", "--profile", "both"])
            .expect_status(0)
            .count("pass"),
        4
    );
    assert_eq!(
        project
            .json(&["test", "Mult.asm#all small", "Mult.asm#1"])
            .count("expected"),
        1
    );
    assert_eq!(
        project
            .json(&["test", "Mult.asm#1", "Mult.asm"])
            .count("expected"),
        2
    );
    project
        .run(&["test", "Mult.asm#3"])
        .expect_status(2)
        .expect_text("has no case `3`");

    let beside = project.write("Mult.cases", ALL).run(&["test", "Mult.asm"]);
    beside
        .expect_text("2 passed")
        .expect_text("passed over 1 test file beside a program");
    project.write(
        "Mult.asm",
        project.read("Mult.asm") + "//! .assert R2 == 1\n",
    );
    assert_eq!(
        project
            .json(&["test", "--quick"])
            .expect_status(1)
            .verdicts()[0],
        ("hack16/Mult.asm", "fail")
    );
}

#[test]
fn a_failure_names_the_first_input_and_how_many_and_its_command_repeats_it() {
    let project = Project::cold();
    project
        .write("my work/Mult.asm", MULT.replace("M=D+M", "M=D|M"))
        .write("my work/Mult.cases", ALL);
    let report = project.json(&["test"]).expect_status(1);
    let verdict = report.verdict("hack16/my work/Mult.cases#all small");
    let message =
        "`R2 == old(R0) * old(R1)` failed with R0 = 1, R1 = 2, R2 = -1: R2 is 1, expected 2";
    assert_eq!(verdict["message"], message);
    let count = format!("{} of 6400 inputs failed; this is the first", 79 * 78);
    assert!(verdict["notes"].as_array().unwrap().contains(&count.into()));
    assert_eq!(
        (
            &verdict["problems"][0]["file"],
            &verdict["problems"][0]["line"]
        ),
        (&"my work/Mult.asm".into(), &12.into())
    );
    assert_eq!(verdict["writes"][2]["comment"], "one more");

    for folder in [".", "my work"] {
        let said = project.run(&["-C", folder, "test"]).stdout;
        let command = said
            .lines()
            .find_map(|line| line.split_once("to run this input: hackbuild"))
            .unwrap()
            .1;
        let mut shell = project.command_of("sh");
        shell.args([
            "-c",
            &format!("\"$0\" -C '{folder}' {command}"),
            env!("CARGO_BIN_EXE_hackbuild"),
        ]);
        let again = Run::of(shell);
        assert!(
            !again
                .expect_status(1)
                .expect_text(message)
                .stderr
                .contains("inputs failed")
        );
    }
}

#[test]
fn every_run_starts_afresh_also_on_a_model_with_a_register_of_its_own() {
    let project = Project::new();
    project.add_model();
    // It adds to D how many steps there have ever been.
    let core = project
        .read("sail/core.sail")
        .replace("function hack_step()", "function plain_step()");
    let core = core.replace("val hack_step", "val plain_step");
    let counting = "register ticks : word = sail_zeros(sizeof(word_bits))\n\
                    function hack_step() -> unit = { plain_step(); ticks = ticks + 0x0001; RAM[9] = ticks }\n";
    project.write("sail/core.sail", format!("{core}\n{counting}"));
    let case = "//! .case R0 in 0..9 => R1 == 1, R9 == steps, D == old(D) + 1\n";
    project.write(
        "p.asm",
        format!("@R1\nM=M+1\nD=1\n(END)\n@END\n0;JMP\n{case}"),
    );
    project.run(&["test", "p.asm"]).expect_status(0);
}

#[test]
fn a_run_that_does_not_stop_fails_and_the_rest_are_not_waited_for() {
    let project = Project::cold();
    // With R0 = 0 this adds nothing for ever, which is an idle loop.
    project
        .write("Mult.asm", MULT.replace("MD=M-1", "D=M"))
        .write("Mult.cases", ALL);
    let run = project.run(&["test", "Mult.asm"]);
    run.expect_status(1).expect_text(
        "Mult.asm:4:1: error: maximum step limit reached with R0 = 1, R1 = 0, R2 = -1",
    );
    run.expect_text("60 of 6400 inputs failed, and 6260 were left out")
        .expect_text("it was in this loop");

    // With no end and a limit of its own, a program is checked at that limit.
    project.write("Mult.asm", "(L)\n@KBD\nD=M\n@SCREEN\nM=D\n@L\n0;JMP\n");
    project.write(
        "Mult.cases",
        ".max_steps 50\n.case KBD in 0..200 => RAM[SCREEN] == KBD\n",
    );
    project.run(&["test"]).expect_status(0);
}

#[test]
fn past_a_million_inputs_the_verdict_says_that_it_is_of_a_sample() {
    let project = Project::cold();
    let program = "@R0\nD=M\n@R1\nD=D+M\n@R2\nM=D\n(END)\n@END\n0;JMP\n";
    project.write(
        "p.asm",
        format!("{program}//! .case R0 in 0..32767, R1 in 0..99 => R2 == R0 + R1\n"),
    );
    project
        .run(&["test"])
        .expect_status(0)
        .expect_text("a sample of 100000 from 3276800 inputs");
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
        (
            ".case => R2 == 0\n.csae => R2 == 1",
            &["error"],
            "Mult.cases:2:1: error: `.csae` does not start a case",
        ),
        ("// none yet", &["error"], "the file has no case"),
        (
            ".case R1 in 0..1 => R2 == 0 / old(R1)",
            &["error"],
            "has no value with R1 = 0",
        ),
    ] {
        let report = project
            .write("Mult.cases", cases)
            .json(&["test"])
            .expect_status(1);
        assert_eq!(
            Vec::from_iter(report.verdicts().into_iter().map(|(_, verdict)| verdict)),
            verdicts
        );
        project.run(&["test"]).expect_text(said);
    }
    project
        .write("Other.cases", ALL)
        .run(&["test", "Other.cases"])
        .expect_status(1)
        .expect_text("no file `Other.asm`");
    project
        .write("slip/p.asm", "HALT\n.csae => D == 1\n")
        .run(&["test", "slip"])
        .expect_text("unknown directive");
}

#[test]
fn an_input_answers_the_warning_that_nothing_writes_a_variable() {
    let project = Project::cold();
    let program = "@n\nD=M\n(END)\n@END\n0;JMP\n";
    let strictly = ["--standard", "--deny-warnings"];
    project.write("a.asm", format!("{program}//! .case n = 3 => D == 3\n"));
    project.write("b.asm", program).write(
        "b.cases",
        "\u{feff}.case n = 3 => D == 3\r\n.case => D == 0\r\n",
    );
    let verdicts = [
        ("hack16/a.asm#1", "pass"),
        ("hack16/b.cases#1", "pass"),
        ("hack16/b.cases#2", "error"),
    ];
    assert_eq!(
        project
            .json(&[&["test"][..], &strictly].concat())
            .verdicts(),
        verdicts
    );
}

#[test]
fn watch_counts_a_case_as_soon_as_it_is_saved() {
    let project = Project::cold();
    project.write(
        "programs/m.asm",
        format!("//! .description Multiplies\n{MULT}//! .case => R2 == 0\n"),
    );
    let mut watch = project.start(&["watch", "--profile", "hack16"]);
    assert_eq!(watch.round().verdicts(), [("hack16/m#1", "pass")]);
    project.write(
        "programs/m.asm",
        project.read("programs/m.asm") + "//! .case \"new\" => R2 == 1\n",
    );
    assert_eq!(
        watch.round().verdicts(),
        [("hack16/m#1", "pass"), ("hack16/m#new", "fail")]
    );
    assert_eq!(project.run(&["list"]).stdout, "m  Multiplies\n");
}

#[test]
fn a_large_case_is_shared_out_whatever_its_inputs_are_called() {
    let project = Project::cold();
    let runs = |inputs: &str| {
        project.write(
            "P.asm",
            format!("@x\nM=0\n@y\nM=0\nHALT\n.case {inputs} => x == 0\n"),
        );
        project
            .json(&["test", "P.asm", "--profile", "hack16"])
            .expect_status(0)
            .count("processes")
    };
    let by_number = runs("R0 in 0..199, R1 in 0..199");
    assert!(by_number > 1);
    assert_eq!(runs("x in 0..199, y in 0..199"), by_number);
}

/// Leaves R0 + 1 in R1, in four steps.
const INCREMENT: &str = "@R0\nD=M+1\n@R1\nM=D\n";

#[test]
fn a_case_ends_in_any_loop_that_changes_nothing_and_at_the_end_of_the_program() {
    let project = Project::cold();
    // Each ending comes with the number of steps before it.
    let endings = [
        ("(END)\n@END\n0;JMP", 4),
        ("@END\n(END)\n0;JMP", 5),
        ("(END)\n@END\nD;JMP", 4),
        ("(END)\n@END\n0;JEQ", 4),
        ("(END)\n@END\nA;JGE", 4),
        ("(END)\n0\n@END\n0;JMP", 4),
        ("(END)\n@R1\nM=D\n@END\n0;JMP", 4),
        ("(END)\n@KBD\nM=0\n@END\n-1;JLT", 4),
        ("(PING)\n@PONG\n0;JMP\n(PONG)\n@PING\n0;JMP", 4),
        (
            "D=0\n(END)\n@3000\nD=A\n(DELAY)\n@DELAY\nD=D-1;JGT\n@END\n0;JMP",
            5,
        ),
        ("", 4),
        ("@END\n0;JMP\n@R1\nM=0\n(END)", 6),
        ("@ODD\nD;JGT\n(END)\n@END\n0;JMP\n(ODD)\n@ODD\n1;JMP", 6),
    ];
    for (number, (ending, steps)) in endings.iter().enumerate() {
        let case = format!("//! .case R0 in -9..9 => R1 == old(R0) + 1, steps == {steps}");
        project.write(
            format!("p{number}.asm"),
            format!("{case}\n{INCREMENT}{ending}\n"),
        );
    }
    assert_eq!(
        project
            .json(&["test", "--profile", "both"])
            .expect_status(0)
            .count("pass"),
        2 * endings.len() as u64
    );
}

#[test]
fn a_loop_that_changes_something_is_no_end_and_a_jump_outside_the_image_fails() {
    let project = Project::cold();
    for (ending, said) in [
        ("(END)\n@R2\nM=M+1\n@END\n0;JMP", "maximum step limit"),
        ("(END)\n@R2\nM=!M\n@END\n0;JMP", "maximum step limit"),
        ("(END)\n@R2\nM=1\nM=0\n@END\n0;JMP", "maximum step limit"),
        ("(END)\n@END\nD=D+1;JMP", "maximum step limit"),
        ("@7\n0;JMP", "this jumps to 7, and the image has 6 words"),
    ] {
        project.write(
            "p.asm",
            format!("//! .case R0 = 1 => R1 == 2\n{INCREMENT}{ending}\n"),
        );
        project.run(&["test"]).expect_status(1).expect_text(said);
    }
}

#[test]
fn an_idle_loop_counts_only_if_it_is_entered_within_the_step_limit() {
    let project = Project::cold();
    // The program has a standard end, which it does not reach, so it is no bounded snapshot.
    let countdown =
        "@R0\nD=M\n(LOOP)\n@LOOP\nD=D-1;JGT\n(IDLE)\n@IDLE\nD;JMP\n(END)\n@END\n0;JMP\n";
    project.write(
        "p.asm",
        format!("{countdown}//! .case R0 in 49998..50000 => steps == 2 + 2 * old(R0)\n"),
    );
    let test = |limit| project.run(&["test", "--profile", "hack32", "--max-steps", limit]);
    test("100002").expect_status(0);
    test("100001")
        .expect_status(1)
        .expect_text("limit reached with R0 = 50000")
        .expect_text("1 of 3 inputs failed");
    test("1000000000000").expect_status(0);

    project.write("p.asm", format!("{INCREMENT}(END)\n@END\nD;JMP\n"));
    project.write(
        "p.cases",
        ".max_steps 50\n.case R0 in 0..9 => steps == 4, PC == END, A == 1\n",
    );
    project.run(&["test"]).expect_status(0);
}

#[test]
fn the_cause_and_the_coverage_of_a_case_stop_where_the_case_does() {
    let project = Project::cold();
    let program = "@R0\nD=M\n@99\nD=D-A\n@END\nD;JLT\n@R1\nM=1\n(END)\n@END\nD;JMP\n";
    project
        .write("p.asm", program)
        .write("p.cases", ".case R0 in 0..99 => R1 == 0\n");
    let run = project.run(&["test", "--coverage", "lcov.info"]);
    run.expect_status(1)
        .expect_text("p.asm:8:1: error: `R1 == 0` failed with R0 = 99")
        .expect_text("after 8 steps");
    let lcov = project.read("lcov.info");
    assert!(
        ["DA:1,100\n", "DA:8,1\n", "DA:11,100\n"]
            .iter()
            .all(|line| lcov.contains(line)),
        "{lcov}"
    );
}

#[test]
#[ignore = "slow"]
fn a_loop_that_changes_only_a_register_of_the_model_is_no_end() {
    let project = Project::new();
    project.add_model();
    // A read of the cell 100 gives 0 for 40,000 times, and then 1. A read of the cell 101 changes a vector for ever.
    let read = "register polls : int = 0\nregister log : vector(2, word) = [zero_word, zero_word]\n\
                function read_ram(at : address) -> word =\n\
                if unsigned(at) == 100 then { polls = polls + 1; if polls > 40000 then 0x0001 else zero_word }\n\
                else if unsigned(at) == 101 then { log[1] = log[1] + 0x0001; zero_word } else RAM[index(at)]";
    project.edit(
        "sail/memory.sail",
        "function read_ram(at : address) -> word = RAM[index(at)]",
        read,
    );
    let program = |cell| {
        format!(
            "(WAIT)\n@{cell}\nD=M\n@WAIT\nD;JEQ\n@R1\nM=1\n(END)\n@END\nD;JMP\n(H)\n@H\n0;JMP\n"
        )
    };
    project.write("a.asm", program(100)).write(
        "a.cases",
        ".max_steps 200000\n.case R0 in 0..2 => R1 == 1\n",
    );
    project
        .write("b.asm", program(101))
        .write("b.cases", ".case => R1 == 0\n");
    project
        .write("c.asm", program(102))
        .write("c.cases", ".case => R1 == 0, steps == 0\n");
    let verdicts = [
        ("hack16/a.cases#1", "pass"),
        ("hack16/b.cases#1", "fail"),
        ("hack16/c.cases#1", "pass"),
    ];
    assert_eq!(project.json(&["test"]).verdicts(), verdicts);
}

#[test]
fn a_sampled_case_tries_zero_and_minus_one_together() {
    let project = Project::cold();
    let program =
        "@R0\nD=M\n@R1\nD=M-D\nD=D+1\n@R0\nD=D|M\n@END\nD;JNE\n@R2\nM=1\n(END)\n@END\n0;JMP\n";
    project.write(
        "p.asm",
        format!("{program}//! .case R0 in -30000..30000, R1 in -30000..30000 => R2 == 0\n"),
    );
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("failed with R0 = 0, R1 = -1");
}

#[test]
fn a_wide_case_is_run_in_parts_of_modest_size() {
    let project = Project::cold();
    project
        .write("p.asm", "(END)\n@END\n0;JMP\n")
        .write("p.cases", ".case R0 in 0..89 => RAM[1..32767] == 0\n");
    assert_eq!(
        project.json(&["test"]).expect_status(0).count("processes"),
        3,
        "a part has a million values"
    );
    project.write("p.cases", ".case R0 in 0..199 => R1 == 0\n");
    let widened = project
        .json(&["run", "p.cases#1", "--set", "RAM[SCREEN..KBD]=1"])
        .expect_status(0);
    assert_eq!(widened.count("processes"), 2);
}

#[test]
fn the_advice_at_the_step_limit_names_what_sets_the_limit_there() {
    let project = Project::cold();
    let slow = "@200\nD=A\n(LOOP)\n@LOOP\nD=D-1;JGT\n(END)\n@END\n0;JMP\n";
    project.write(
        "own.asm",
        format!("{slow}//! .max_steps 9\n//! .case => D == 0\n"),
    );
    project
        .run(&["test", "own.asm"])
        .expect_status(1)
        .expect_text("raise the limit with `//! .max_steps N`");
    let overridden = project.run(&["test", "own.asm", "--max-steps", "20"]);
    overridden
        .expect_status(1)
        .expect_text("raise the limit with `--max-steps`");

    project
        .write("suite/P.cases", ".max_steps 9\n.case => D == 0\n")
        .write("suite/P.asm", slow);
    project
        .run(&["test", "suite"])
        .expect_status(1)
        .expect_text("`.max_steps N` in suite/P.cases");
    project
        .write("class/ada/P.asm", slow)
        .run(&["grade", "suite", "class", "--html", "page.html"])
        .expect_status(0);
    let page = project.read("page.html");
    assert!(
        page.contains("must end in fewer steps")
            && !page.contains("max_steps")
            && !page.contains("max-steps")
    );
}
