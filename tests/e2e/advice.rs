//! What a student is told, and whether following it leads to the right program.

use crate::support::Project;

const END: &str = "(END)\n@END\n0;JMP\n";

#[test]
fn each_fix_gives_the_program_that_was_meant() {
    // Before each, R0 is 3, R1 is 10 and D is 4.
    let start = "@3\nD=A\n@R0\nM=D\n@10\nD=A\n@R1\nM=D\n@4\nD=A\n";
    let cases = [
        ("@0 / M=7", "R0 == 7"),
        ("@R1 / M=-7", "R1 == -7"),
        ("@R1 / M=M+R0", "R1 == 13"),
        ("@R1 / D=M-5 / @R2 / M=D", "R2 == 5"),
        ("D=D-5 / @R2 / M=D", "R2 == -1"),
        ("D=R1 / @R2 / M=D", "R2 == 10"),
        ("A=5 / M=D", "R5 == 4"),
        ("M[R0]=D", "R0 == 4"),
        ("R1=R1-R0", "R1 == 7"),
        ("R5=9", "R5 == 9"),
        ("@R1 / D=M ; note / @R2 / M=D", "R2 == 10"),
        ("@R1 # ten / M=0", "R1 == 0"),
        ("@R1 / MD=M\u{2013}1", "R1 == 9"),
        ("@R2\u{200b} / M=D", "R2 == 4"),
        ("@R1 / \u{41c}=0", "R1 == 0"),
        ("@R1 / m=d", "R1 == 4"),
        ("@R1 / M=1+M", "R1 == 11"),
        ("@R1 / M-=D", "R1 == 6"),
        ("@R1 / M++", "R1 == 11"),
        ("@R1 / M=~D", "R1 == -5"),
        ("@END / D;JNZ / @R0 / M=0", "R0 == 3"),
        ("@END / D JGT / @R0 / M=0", "R0 == 3"),
        ("@END / D, JGT / @R0 / M=0", "R0 == 3"),
        ("@END / JMP / @R0 / M=0", "R0 == 3"),
        ("jmp END / @R0 / M=0", "R0 == 3"),
        ("D;JGT END / @R0 / M=0", "R0 == 3"),
        ("@on / 0;JMP / on: / @R0 / M=0", "R0 == 0"),
        ("(on) @R0 / M=0", "R0 == 0"),
        ("@-5 / D=A / @R0 / M=D", "R0 == -5"),
        ("@-1 / D=A / @R0 / M=D", "R0 == -1"),
        ("@0x10 / M=D", "RAM[16] == 4"),
        ("@r1 / M=D", "R1 == 4"),
        ("@R1 / DM=D+1", "R1 == 5"),
        ("SET R0, -5", "R0 == -5"),
    ];
    let project = Project::cold();
    for (n, (lines, claim)) in cases.iter().enumerate() {
        project.write(
            format!("{n}.asm"),
            format!(
                "{start}{}\n{END}//! .assert {claim}\n",
                lines.replace(" / ", "\n")
            ),
        );
    }
    let arguments = [
        "test",
        "--quick",
        "--standard",
        "--deny-warnings",
        "--profile",
        "hack16",
    ];
    let report = project.json(&arguments);
    assert_eq!(report.count("error"), cases.len() as u64);
    for verdict in report.of("verdict") {
        assert!(verdict["problems"][0]["fix"].is_object(), "{verdict}");
        project.apply(&verdict["problems"][0]);
    }
    assert_eq!(
        project.json(&arguments).expect_status(0).count("pass"),
        cases.len() as u64
    );
}

#[test]
fn a_standard_file_carries_its_checks_and_is_tested_on_hack16_alone() {
    let project = Project::new();
    let program = "@5\nD=A\n@sum\nM=D\n@SCREEN\nM=-1\nA=A+1\nM=-1\n";
    let checks =
        "//! .assert sum == 5\n//! .assert PC == END\n//! .assert RAM[SCREEN..16385] == -1\n";
    project.write("Sum.asm", format!("{program}{END}{checks}"));
    assert_eq!(
        project
            .json(&["test", "--standard"])
            .expect_status(0)
            .verdicts(),
        [("hack16/Sum.asm", "pass")]
    );
    assert_eq!(
        project
            .json(&["test", "--profile", "both", "--quick"])
            .expect_status(0)
            .count("pass"),
        2
    );

    project
        .edit("Sum.asm", "sum == 5", "sum == 42")
        .edit("Sum.asm", "..16385", "..24575");
    for engine in [&["test"][..], &["test", "--quick"]] {
        let run = project.run(engine);
        run.expect_status(1)
            .expect_text("Sum.asm:12:1: error: assertion `sum == 42` failed: sum (RAM[16]) is 5\n");
        run.expect_text("assertion `RAM[SCREEN..24575] == -1` failed: RAM[16386] is 0\n");
        assert!(!run.stdout.contains("0x"), "{}", run.stdout);
    }
    let message = "assertion sum == 0x002A from source line 12 failed";
    assert_eq!(
        project.json(&["test"]).verdict("hack16/Sum.asm")["message"],
        message
    );

    project.write("Sum.asm", format!("{program}{checks}").replace("END", "8"));
    project
        .run(&["test", "--quick"])
        .expect_text("end the program with the loop `(END)`, `@END`, `0;JMP`");
}

#[test]
fn every_warning_is_denied_with_or_without_standard() {
    let project = Project::cold();
    project.write("p.asm", format!("@x\nD=M\n{END}//! .assert D == 0\n"));
    project
        .run(&["test", "--quick", "--deny-warnings"])
        .expect_status(1)
        .expect_text("nothing writes it");
    project
        .run(&["test", "--quick", "--standard"])
        .expect_status(0);
    project
        .run(&["test", "--quick", "--deny-warnings", "--standard"])
        .expect_status(1);
}

#[test]
fn a_course_repository_has_a_line_for_each_reason() {
    let project = Project::cold();
    let script = |name| format!("load {name}.asm, compare-to ../any.cmp, output-list A%D1.1.1;");
    project.write("any.cmp", "| A |");
    for n in 0..20 {
        project
            .write(format!("04/Demo{n}.tst"), "load Done.asm; ticktock;")
            .write(format!("07/P{n}.tst"), script(format!("P{n}")));
    }
    for name in ["Mult", "Fill", "Done"] {
        project
            .write(format!("04/{name}.tst"), script(name.into()))
            .write(format!("04/{name}.asm"), "// Put your code here.");
    }
    let run = project.write("04/Done.asm", END).run(&["test", "."]);
    let lines: Vec<_> = run.expect_status(1).stdout.lines().collect();
    assert_eq!(lines.len(), 7, "{lines:#?}");
    assert_eq!(
        lines[2],
        "error   2 tests: not begun: the program or chip is empty (Fill.tst, Mult.tst)"
    );
    assert!(
        lines[3].starts_with("error   20 tests: not begun")
            && lines[4].starts_with("skip    20 tests: it compares nothing")
    );
    assert!(lines[6].starts_with("1 passed, 0 failed, 22 errors, 20 skipped (43 expected"));
    assert_eq!(project.json(&["test"]).verdicts().len(), 43);
    project
        .run(&["test", "--verbose"])
        .expect_text("skip    hack16/04/Demo7.tst")
        .expect_text("no file `P7.asm`");
}

#[test]
fn a_folder_with_programs_and_no_tests_says_what_can_be_done() {
    let project = Project::cold();
    let run = project
        .write("06/Add.asm", END)
        .write("06/Max.asm", END)
        .run(&["test"]);
    run.expect_status(1)
        .expect_text("06/Add.asm and 1 more")
        .expect_text("hackbuild run 06/Add.asm --quick");
    project
        .run(&["run", "06/Add.asm", "--quick"])
        .expect_status(0);
}

#[test]
fn a_file_with_nearly_the_right_name_is_named() {
    for near in ["Mult.asm.txt", "Mult (1).asm", "Mlut.asm", "mult.txt"] {
        let project = Project::cold();
        project
            .write("Mult.tst", "load Mult.asm, compare-to Mult.cmp;")
            .write("Mult.cmp", "")
            .write(near, END);
        project
            .run(&["test"])
            .expect_status(1)
            .expect_text(&format!("there is `{near}`"));
        project
            .run(&["test", "Mult.asm"])
            .expect_status(2)
            .expect_text(&format!("did you mean `{near}`"));
    }
}

#[test]
fn an_error_in_the_configuration_starts_with_its_place() {
    let project = Project::cold();
    project.write("sub/p.asm", END);
    for (text, start) in [
        (
            "\n\nmodle = 1\n",
            "../hackbuild.toml:3:1: error: unknown field",
        ),
        (
            "\n[model]\nroot = 'none'\n",
            "../hackbuild.toml:2:1: error: [model]",
        ),
        (
            "[remote]\ncache = 'what'\n",
            "../hackbuild.toml:1:1: error: remote.cache",
        ),
        (
            "<<<<<<< HEAD\n",
            "../hackbuild.toml:1:1: error: the file has a merge conflict",
        ),
    ] {
        let run = project
            .write("hackbuild.toml", text)
            .run(&["-C", "sub", "test"]);
        assert!(
            run.expect_status(2).stderr.starts_with(start),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn assemble_says_what_it_wrote_and_gives_no_verdict() {
    let project = Project::cold();
    let run = project
        .write("X.asm", END)
        .run(&["assemble", "X.asm", "-o", "Y.hack"]);
    assert_eq!(
        (run.status, &*run.stdout, &*run.stderr),
        (0, "", "wrote Y.hack\n")
    );
    assert_eq!(
        project
            .json(&["assemble", "X.asm", "-o", "Y.hack"])
            .verdicts(),
        [("hack16/X.asm", "pass")]
    );
    let run = project
        .write("X.asm", "D=D*A")
        .run(&["assemble", "X.asm", "-o", "Y.hack"]);
    assert!(
        run.expect_status(1).stderr.starts_with("X.asm:1:3: error:")
            && !run.stderr.contains("wrote")
    );
}

#[test]
fn a_model_saved_with_a_byte_order_mark_is_the_same_model() {
    let project = Project::with_programs();
    project
        .add_model()
        .run(&["test", "one", "--profile", "hack16"])
        .expect_status(0);
    let utf16 = format!("\u{feff}{}", project.read("sail/core.sail"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    project.write("sail/core.sail", utf16).write(
        "sail/hack16.sail",
        format!("\u{feff}{}", project.read("sail/hack16.sail")),
    );
    assert_eq!(
        project
            .json(&["test", "one", "--profile", "hack16"])
            .expect_status(0)
            .count("processes"),
        0
    );
}
