//! Grading the tests of projects 10 and 12, and the specification tests.

use super::jack::{analyzer, write_project_10};
use super::translators::{PLAIN, write_project_8};
use super::{LIBRARY_MATH, OWN_MATH, WRONG_MATH, code, write_project_12};
use crate::grade::marks;
use crate::support::Project;

#[test]
fn only_the_class_under_test_is_taken_from_a_student() {
    let project = Project::cold();
    write_project_12(&project, "suite/");
    let cheating_main = "function Main.main 0, push constant 8000, pop pointer 1, push constant 42, \
                         pop that 0, push constant 0, return";
    project
        .write("suite/12/Math.jack", code(OWN_MATH))
        .write("suite/12/MathTest/Math.jack", code(OWN_MATH))
        .write("class/ada/12/Math.jack", code(OWN_MATH))
        .write("class/bo/Math.jack", code(WRONG_MATH))
        .write("class/bo/Math.vm", code(OWN_MATH))
        .write("class/bo/MathTest/Main.jack", code(cheating_main))
        .write("class/cy/Math.vm", code(LIBRARY_MATH) + "// mine\n")
        .write("class/di/Math.vm", code(LIBRARY_MATH) + "return\n")
        .write("class/ed/Math (1).jack", code(OWN_MATH))
        .write(
            "class/gil/Math.jack",
            code(WRONG_MATH).replace("return", "call Output.printInt 1\nreturn"),
        )
        .write("class/flo/12/Math.jack", "class Math {}")
        .write("class/flo/12/MathTest/math.jack", code(OWN_MATH));
    let expected = "ada 1, bo 0, cy missing, di review, ed review, flo 1, gil review";
    assert_eq!(marks(&project, &["class"]).0, expected);

    // A suite that lacks its own part would fail everybody.
    std::fs::remove_dir_all(project.path("suite/tools")).unwrap();
    project
        .run(&["grade", "suite", "class"])
        .expect_status(2)
        .expect_text("has no OS");
}

#[test]
#[ignore = "slow"]
fn analyzers_and_specification_tests_are_graded_with_each_students_own_tool() {
    let project = Project::cold();
    write_project_10(&project, "suite/");
    write_project_8(&project, "suite/");
    project
        .write(
            "suite/hackbuild.toml",
            "[grade]\ndetect = true\nspec = true\n",
        )
        .write("class/ada/10/JackAnalyzer.py", analyzer())
        .write("class/ada/08/VMTranslator.py", PLAIN)
        .write(
            "class/bo/10/JackAnalyzer.py",
            analyzer().replace("in numbers", "in numbers[:1]"),
        )
        .write(
            "class/bo/08/VMTranslator.py",
            PLAIN.replace("{self.file}.", "Static."),
        );
    let report = project.json(&["grade", "suite", "class"]).expect_status(0);
    let verdict = |student: &str, test: &str| {
        let mut verdicts = report.of("verdict").into_iter();
        let is_it = |event: &&serde_json::Value| {
            event["student"] == student && event["test"].as_str().unwrap().ends_with(test)
        };
        verdicts
            .find(is_it)
            .map(|event| event["verdict"].as_str().unwrap())
    };
    for (test, of_bo) in [
        ("10/A/Main.xml", "fail"),
        ("vm/spec/statics-of-files", "fail"),
        ("vm/spec/arithmetic", "pass"),
    ] {
        assert_eq!(
            [verdict("ada", test), verdict("bo", test)],
            [Some("pass"), Some(of_bo)],
            "{test}"
        );
    }
    assert_eq!(marks(&project, &["class", "--no-spec"]).0, "ada 2, bo 0");
}

#[test]
fn one_suite_grades_chips_assembly_a_translator_and_a_class_of_the_os() {
    let project = Project::cold();
    write_project_8(&project, "suite/");
    write_project_12(&project, "suite/");
    let not = |part: &str| format!("CHIP Not {{ IN in; OUT out; PARTS: {part} }}");
    project
        .write(
            "suite/hackbuild.toml",
            project.read("suite/hackbuild.toml") + "\n[grade]\ndetect = true\n",
        )
        .write(
            "suite/01/Not.tst",
            "load Not.hdl, compare-to Not.cmp, output-list out; eval, output;",
        )
        .write("suite/01/Not.cmp", "|out|\n| 1 |\n")
        .write("suite/04/Mult.cases", ".case R0 = 2, R1 = 3 => R2 == 6\n")
        .write("class/ada/01/Not.hdl", not("Nand(a=false, b=in, out=out);"))
        .write("class/ada/04/Mult.asm", crate::cases::MULT)
        .write("class/ada/08/VMTranslator.py", PLAIN)
        .write("class/ada/12/Math.jack", code(OWN_MATH))
        .write("class/bo/01/Not.hdl", not("Nand(a=true, b=true, out=out);"))
        .write("class/bo/04/Mult.asm", crate::cases::MULT)
        .write("class/bo/12/Math.jack", code(WRONG_MATH));
    assert_eq!(marks(&project, &["class"]).0, "ada 4, bo 1");
}
