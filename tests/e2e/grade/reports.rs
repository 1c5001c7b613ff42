//! Points, and each report.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{grade, marks, with_cases, with_suite, wrong, zip};
use crate::cases::MULT;
use crate::support::Project;

const ODD: &str = "=1+1;@x \"<img src=x>\"\u{1b}";

#[test]
fn points_go_by_test_and_on_request_by_row_and_names_stay_text_in_every_report() {
    let project = with_suite();
    project.write(
        "suite/Mult.cases",
        ".case \"a\" R0 = 2, R1 = 1 => R2 == 2\n.case \"b\" R0 = 2, R1 = 2 => R2 == 4\n",
    );
    project.write("suite/Fill.tst", "load Fill.asm; repeat { ticktock; }");
    let points = "[points]\n'**/*.tst' = 6\n'Mult.cases' = 0.5\n'Mult.cases#b' = 2\n[grade]\nrows = true\nstandard = false\n";
    project.write("suite/hackbuild.toml", points);
    project.write(
        "class/ada/Mult.asm",
        format!(".max_steps 1\n{}", MULT.replace("@END\n0;JMP", "HALT")),
    );
    project.write(
        format!("class/{ODD}/Mult.asm"),
        wrong().replace("one more", "</pre><script>"),
    );

    let run = project.run(&[
        "grade", "suite", "class", "--csv", "m.csv", "--html", "m.html", "--junit", "m.xml",
    ]);
    run.expect_status(0)
        .expect_text("not graded, since it is interactive")
        .expect_text("1 of 2 passed Mult.cases#b");
    assert!(!run.stdout.contains('\u{1b}'));
    let rows = "student,points,out_of,04/mult/Mult.tst,Mult.cases#a,Mult.cases#b,id,late,status\n\
                \"'=1+1;'@x \"\"<img src=x>\"\"\\u{1b}\",2.5,8.5,2,0.5,0,,,graded\nada,8.5,8.5,6,0.5,2,,,graded\n";
    assert_eq!(project.read("m.csv"), rows);
    let page = project.read("m.html");
    assert!(page.contains("the last writes to RAM[2]") && page.contains("steps: 180, words: 14"));
    assert!(!page.contains("<img") && page.matches("<script>").count() == 1);
    let xml = project.read("m.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let suites = xml
        .descendants()
        .filter(|node| node.has_tag_name("testsuite"));
    assert_eq!(
        Vec::from_iter(suites.map(|suite| suite.attribute("failures").unwrap())),
        ["2", "0"]
    );
    project
        .run(&["grade", "suite", "class", "--gradescope", "r.json"])
        .expect_status(2);
}

#[test]
fn gradescope_gets_one_hand_in() {
    let project = with_suite();
    project.write("submission/src/Mult.asm", wrong());
    grade(
        &project,
        &[
            "submission",
            "--one",
            "--gradescope",
            "results/results.json",
        ],
    );
    let results: serde_json::Value = project.read("results/results.json").parse().unwrap();
    let test = &results["tests"][0];
    assert_eq!(
        [&results["score"], &test["score"], &test["max_score"]],
        [0.0, 0.0, 1.0]
    );
    assert_eq!(
        [&test["name"], &test["status"]],
        ["04/mult/Mult.tst", "failed"]
    );
    assert!(
        test["output"]
            .as_str()
            .unwrap()
            .starts_with("submission/src/Mult.asm:12:1: error: RAM[2] is 3")
    );
}

#[test]
fn the_table_and_the_page_count_each_mark() {
    let project = with_suite();
    project
        .write("class/a/Mult.asm", MULT)
        .write("class/b/Mult.asm", MULT)
        .write("class/c/Mult.asm", wrong());
    project
        .write("class/d/notes.txt", "")
        .write("class/e/Mult.asm", MULT);
    let run = project.run(&["grade", "suite", "class", "--html", "m.html", "--verbose"]);
    run.expect_text("c              0  F\nd              0  -\ne              1  .\n- missing   . pass   F fail\n");
    run.expect_text("3 of 5 passed")
        .expect_text("fail c, 04/mult/Mult.tst: ");
    assert!(project.read("m.html").contains("0.6"));
}

const REPORTS: [[&str; 2]; 3] = [
    ["--csv", "m.csv"],
    ["--html", "m.html"],
    ["--junit", "m.xml"],
];

#[test]
fn one_hand_in_gets_one_row_and_never_replaces_a_report_on_other_students() {
    let project = with_suite();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("class/o'neil/Mult.asm", wrong());
    project.write("roster.csv", "name,id\nAda,1\nO'Neil,2\nCy,3\n");
    assert_eq!(
        marks(
            &project,
            &["class/o'neil", "--one", "--roster", "roster.csv"]
        )
        .0,
        "O'Neil 0"
    );

    let one = |student: &str, report: &[&str]| {
        project.run(
            &[
                &["grade", "suite", student, "--one", "--roster", "roster.csv"],
                report,
            ]
            .concat(),
        )
    };
    for report in REPORTS.iter().chain([&["--gradescope", "r.json"]]) {
        one("class/o'neil", report).expect_status(0);
        one("class/o'neil", report).expect_status(0);
        one("class/ada", report)
            .expect_status(2)
            .expect_text("other students, such as O'Neil");
    }
    for report in &REPORTS {
        project
            .run(
                &[
                    &["grade", "suite", "class", "--roster", "roster.csv"],
                    &report[..],
                ]
                .concat(),
            )
            .expect_status(0);
        let before = project.read(report[1]);
        one("class/ada", report)
            .expect_status(2)
            .expect_text("other students, such as Cy");
        assert_eq!(project.read(report[1]), before);
    }
}

#[test]
fn an_interrupted_or_killed_run_leaves_the_old_reports() {
    let project = with_suite();
    project.write("class/ada/Mult.asm", MULT);
    let arguments = [
        &["grade", "suite", "class", "--timeout", "600"],
        REPORTS.as_flattened(),
    ]
    .concat();
    project.run(&arguments).expect_status(0);
    let before = REPORTS.map(|[_, file]| project.read(file));

    project.write(
        "suite/Spin.cases",
        ".max_steps 1000000000000\n.case => R0 == 1\n",
    );
    project.write("class/ada/Spin.asm", "(LOOP)\n@R0\nM=M+1\n@LOOP\n0;JMP\n");
    for signal in [Signal::INT, Signal::KILL] {
        let mut child = project
            .command(&[&arguments[..], &["--format", "json"]].concat())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        std::io::copy(&mut output, &mut std::io::sink()).unwrap();
        assert!(!child.wait().unwrap().success());
        assert_eq!(REPORTS.map(|[_, file]| project.read(file)), before);
    }
}

#[test]
fn no_report_replaces_a_hand_in_or_the_roster() {
    let project = with_suite();
    let looks_like_marks = "student,points,out_of\nada,1,1\n";
    project
        .write("class/ada.zip", zip(&[("Mult.asm", MULT.as_bytes())]))
        .write("class/bo/mine.csv", looks_like_marks);
    project.write("roster.csv", looks_like_marks);
    for file in [
        "class/ada.zip",
        "class/bo/mine.csv",
        "roster.csv",
        "suite/04/mult/Mult.cmp",
    ] {
        let before = std::fs::read(project.path(file)).unwrap();
        project
            .run(&[
                "grade",
                "suite",
                "class",
                "--roster",
                "roster.csv",
                "--csv",
                file,
            ])
            .expect_status(2);
        assert_eq!(std::fs::read(project.path(file)).unwrap(), before);
    }
}

#[test]
fn a_student_with_the_name_of_a_folder_of_the_suite_is_shown_none_of_its_files() {
    let project = with_suite();
    // These two failures are reported at the teacher's line, and not at a line of the program.
    project.write(
        "suite/cases/Mult.cases",
        ".case R0 = 2, R1 = 2 => steps < 2 // secret\n",
    );
    let script = "load Mult.asm, compare-to Mult.cmp, output-list time%S1.4.1; ticktock; output; // secret\n";
    project
        .write("suite/04/mult/Mult.tst", script)
        .write("suite/04/mult/Mult.cmp", "| time |\n| 9    |\n");
    project
        .write("class/04/mult/Mult.asm", MULT)
        .write("class/cases/Mult.asm", MULT);
    let (results, run) = grade(&project, &["class", "--html", "m.html"]);
    assert_eq!([&results["04"], &results["cases"]], ["fail fail"; 2]);
    run.expect_text("\"file\":\"04/mult/Mult.tst\"")
        .expect_text("\"file\":\"cases/Mult.cases\"");
    for report in [&run.stdout, &project.read("m.html")] {
        assert!(
            !report.contains("secret") && !report.contains("output;"),
            "{report}"
        );
    }
    project.write("class/04/mult/Mult.asm", "D=D*A // mine\n");
    grade(&project, &["class"]).1.expect_text("D=D*A // mine");
}

#[test]
fn marks_and_columns_that_a_teacher_entered_are_not_replaced() {
    let project = with_suite();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("class/bo.rar", "Rar!");
    let command = ["grade", "suite", "class", "--csv", "m.csv"];
    project.run(&command).expect_status(0);
    let written = project.read("m.csv");
    let edits = [
        written.replace("bo,,", "bo,1,"),
        written.replace("ada,1,", "ada,0.5,"),
        written.replace("status", "status,comment"),
        written.replace("bo,,", "bo,1,").replace(',', ";"),
    ];
    for edited in edits {
        project
            .write("m.csv", &edited)
            .run(&command)
            .expect_status(2);
        assert_eq!(project.read("m.csv"), edited);
    }
    project
        .write("m.csv", written.replace(',', ";"))
        .run(&command)
        .expect_status(0);
    assert_eq!(project.read("m.csv"), written);
}

#[test]
fn verbose_says_once_that_a_student_handed_in_nothing() {
    let project = with_cases();
    project.write("roster.csv", "name\nada\nbo\n");
    let run = project.run(&[
        "grade",
        "suite",
        "class",
        "--roster",
        "roster.csv",
        "--verbose",
    ]);
    run.expect_text("missing bo, all 2 tests: nothing was handed in");
    assert_eq!(run.stdout.matches("nothing was handed in").count(), 1);
}

#[test]
fn a_csv_report_with_specification_tests_is_replaced() {
    let project = with_cases();
    project.write(
        "marks.csv",
        "student,points,out_of,A.tst,vm/spec/logic,id,late,status\nada,2,2,1,1,,,graded\n",
    );
    project
        .run(&["grade", "suite", "class", "--csv", "marks.csv"])
        .expect_status(0);
}

#[test]
fn only_a_second_verbose_turns_on_the_log() {
    let project = Project::cold();
    project
        .write("suite/Store.cases", ".case R0 = 0 => R0 == 5\n")
        .write("class/ada/Store.asm", "@4\nD=A\n@R0\nM=D\n");
    let log = |option| {
        let run = project.run(&["grade", "suite", "class", "--force", option]);
        run.expect_status(0).expect_text("fail ada");
        run.stderr
    };
    assert!(!log("--verbose").contains("INFO"));
    assert!(log("-vv").contains("INFO"));
}

#[test]
fn a_report_never_replaces_a_file_that_was_handed_in() {
    let project = with_cases();
    project
        .run(&["grade", "suite", "class", "--csv", "marks.csv"])
        .expect_status(0);
    let handed_in = project.read("marks.csv");
    project
        .write("class/ada/marks.csv", &handed_in)
        .run(&["grade", "suite", "class", "--csv", "class/ada/marks.csv"])
        .expect_status(2);
    assert_eq!(project.read("class/ada/marks.csv"), handed_in);
}
