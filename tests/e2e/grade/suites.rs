//! Faults in the teacher's suite, and parts of it that are not used.

use super::{marks, with_suite};
use crate::cases::MULT;
use crate::support::Project;

const SCRIPT: &str = "load Mult.asm, compare-to Mult.cmp, output-list RAM[0]%D1.6.1 RAM[2]%X1.4.1;\n\
                      repeat 2 { repeat 50 { ticktock; } output; }\n";

#[test]
fn a_comparison_file_that_no_program_could_match_stops_the_grading() {
    let project = Project::cold();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("suite/Mult.tst", SCRIPT);
    for (comparison, fault) in [
        (
            "|RAM[1]|RAM[2]|\n|0|0000|\n|0|0000|\n",
            "Mult.cmp:1:1: this row should be the script's heading",
        ),
        (
            "|RAM[0]|RAM[2]|\n|0|0000|\n",
            "Mult.tst:2:1: Mult.cmp has no row left",
        ),
        (
            "|RAM[0]|RAM[2]|\n|0|0000|\n|0|0000|\n\n|0|0000|\n",
            "Mult.cmp:5:1: the script never emits this row",
        ),
        (
            "|RAM[0]|RAM[2]|\n|0|0000|\n|0|\n",
            "Mult.cmp:3:1: this row has 1 columns",
        ),
        (
            "|RAM[0]|RAM[2]|\n|65535|0000|\n|0|0000|\n",
            "RAM[0] can never give `65535`",
        ),
        (
            "|RAM[0]|RAM[2]|\n|0|0|\n|0|0000|\n",
            "RAM[2] can never give `0`",
        ),
    ] {
        project.write("suite/Mult.cmp", comparison);
        project
            .run(&["grade", "suite", "class", "--csv", "marks.csv"])
            .expect_status(2)
            .expect_text(fault);
        assert!(!project.path("marks.csv").exists());
    }
    project.write("suite/Mult.cmp", "|RAM[0]|RAM[2]|\n|0|00*0|\n|***|0000|\n");
    assert_eq!(marks(&project, &["class"]).0, "ada 1");
}

#[test]
fn a_script_whose_number_of_rows_depends_on_the_program_is_graded() {
    let project = Project::cold();
    let script =
        "load P.asm, compare-to P.cmp, output-list D%D1.1.1; while D < 2 { ticktock; output; }";
    project
        .write("suite/P.tst", script)
        .write("suite/P.cmp", "| D |\n| 1 |\n| 2 |\n");
    project
        .write("class/ada/P.asm", "D=1\nD=D+1\n")
        .write("class/bo/P.asm", "D=1\nD=1\nD=D+1\n");
    assert_eq!(marks(&project, &["class"]).0, "ada 1, bo 0");
}

#[test]
fn settings_and_checks_that_grading_does_not_use_are_noted() {
    let project = with_suite();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("hackbuild.toml", "[points]\n'suite/**' = 5\n");
    project.write(
        "suite/04/mult/Mult.asm",
        format!("//! .case R0 = 1, R1 = 1 => R2 == 1\n{MULT}"),
    );
    project.write("suite/Other.asm", "//! .assert D == 1\nD=1\n");
    let (results, run) = marks(&project, &["class"]);
    assert_eq!(results, "ada 1");
    run.expect_text(
        "  [points] in hackbuild.toml is not used; grading reads only suite/hackbuild.toml\n",
    );
    run.expect_text("  the checks in 04/mult/Mult.asm are not graded")
        .expect_text("the checks in Other.asm");
}

#[test]
fn a_case_that_no_program_could_pass_stops_the_grading() {
    let project = Project::cold();
    project.write("class/ada/Mult.asm", MULT);
    for (case, fault) in [
        (
            ".case R1 in 0..3 => R2 == 7 * old(R1) / old(R1)",
            "divides by zero",
        ),
        (
            ".case R0 in 0..999, R1 in 0..999, RAM[100..200] = 0 => R2 == 7",
            "more than the limit",
        ),
    ] {
        project.write("suite/Mult.cases", format!(".case => R2 == 0\n{case}\n"));
        let run = project.run(&["grade", "suite", "class"]);
        run.expect_status(2)
            .expect_text("in the suite, Mult.cases:2:")
            .expect_text(fault);
    }
}

#[test]
fn a_division_by_a_students_result_fails_only_that_students_test() {
    let project = Project::cold();
    project.write(
        "suite/Mult.cases",
        ".case R0 = 2, R1 = 3 => R0 == 12 / R2\n.case R0 = 2 => R0 == 2\n",
    );
    project
        .write("class/ada/Mult.asm", MULT)
        .write("class/bo/Mult.asm", "(END)\n@END\n0;JMP\n");
    assert_eq!(marks(&project, &["class"]).0, "ada 2, bo 1");
}

#[test]
fn no_spec_is_refused_if_it_leaves_no_test() {
    let project = Project::cold();
    project
        .write("suite/hackbuild.toml", "[grade]\nspec = true\n")
        .write("suite/Not.hdl", "CHIP Not { IN in; OUT out; PARTS: }")
        .write("class/ada/Not.hdl", "");
    project
        .run(&["grade", "suite", "class", "--no-spec"])
        .expect_status(2)
        .expect_text("only specification tests");
}
