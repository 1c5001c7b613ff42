//! Points, and each report.

use super::{grade, with_suite, wrong};
use crate::cases::MULT;

const ODD: &str = "=1+1;@x \"<img src=x>\"\u{1b}";

#[test]
fn points_go_by_test_and_on_request_by_row_and_names_stay_text_in_every_report() {
    let project = with_suite();
    project.write("suite/Mult.cases", ".case \"a\" R0 = 2, R1 = 1 => R2 == 2\n.case \"b\" R0 = 2, R1 = 2 => R2 == 4\n");
    project.write("suite/Fill.tst", "load Fill.asm; repeat { ticktock; }");
    let points =
        "[points]\n'**/*.tst' = 6\n'Mult.cases' = 0.5\n'Mult.cases#b' = 2\n[grade]\nrows = true\nstandard = false\n";
    project.write("suite/hackbuild.toml", points);
    project.write("class/ada/Mult.asm", format!(".max_steps 1\n{}", MULT.replace("@END\n0;JMP", "HALT")));
    project.write(format!("class/{ODD}/Mult.asm"), wrong().replace("one more", "</pre><script>"));

    let run = project.run(&["grade", "suite", "class", "--csv", "m.csv", "--html", "m.html", "--junit", "m.xml"]);
    run.expect_status(0).expect_text("not graded, since it is interactive").expect_text("1 of 2 passed Mult.cases#b");
    assert!(!run.stdout.contains('\u{1b}'));
    let rows = "student,points,out_of,04/mult/Mult.tst,Mult.cases#a,Mult.cases#b\n\
                \"'=1+1;'@x \"\"<img src=x>\"\"\\u{1b}\",2.5,8.5,2,0.5,0\nada,8.5,8.5,6,0.5,2\n";
    assert_eq!(project.read("m.csv"), rows);
    let page = project.read("m.html");
    assert!(page.contains("the last writes to RAM[2]") && page.contains("steps: 180, words: 14"));
    assert!(!page.contains("<img") && page.matches("<script>").count() == 1);
    let xml = project.read("m.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let suites = xml.descendants().filter(|node| node.has_tag_name("testsuite"));
    assert_eq!(Vec::from_iter(suites.map(|suite| suite.attribute("failures").unwrap())), ["2", "0"]);
    project.run(&["grade", "suite", "class", "--gradescope", "r.json"]).expect_status(2);
}

#[test]
fn gradescope_gets_one_hand_in() {
    let project = with_suite();
    project.write("submission/src/Mult.asm", wrong());
    grade(&project, &["submission", "--one", "--gradescope", "results/results.json"]);
    let results: serde_json::Value = project.read("results/results.json").parse().unwrap();
    let test = &results["tests"][0];
    assert_eq!([&results["score"], &test["score"], &test["max_score"]], [0.0, 0.0, 1.0]);
    assert_eq!([&test["name"], &test["status"]], ["04/mult/Mult.tst", "failed"]);
    assert!(test["output"].as_str().unwrap().starts_with("submission/src/Mult.asm:12:1: error: RAM[2] is 3"));
}

#[test]
fn the_table_and_the_page_count_each_mark() {
    let project = with_suite();
    project.write("class/a/Mult.asm", MULT).write("class/b/Mult.asm", MULT).write("class/c/Mult.asm", wrong());
    project.write("class/d/notes.txt", "").write("class/e/Mult.asm", MULT);
    let run = project.run(&["grade", "suite", "class", "--html", "m.html", "--verbose"]);
    run.expect_text("c              0  F\nd              0  -\ne              1  .\n- missing   . pass   F fail\n");
    run.expect_text("3 of 5 passed").expect_text("fail c, 04/mult/Mult.tst: ");
    assert!(project.read("m.html").contains("0.6"));
}
