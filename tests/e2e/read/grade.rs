//! Excused students, and the details that `grade` prints and reads back.

use crate::support::Project;

/// A suite with two cases, and a student who passes both.
fn with_class() -> Project {
    let project = Project::cold();
    project
        .write(
            "suite/Mult.cases",
            ".case R0 = 2, R1 = 3 => R2 == 6\n.case R0 = 1, R1 = 3 => R2 == 3\n",
        )
        .write("class/ada/Mult.asm", crate::cases::MULT);
    project
}

#[test]
fn an_excused_student_has_no_mark_in_feedback_and_does_not_count_for_fail_under() {
    let project = with_class();
    project.write("export.csv", "name,HW\nada,\nbo,EX\n");
    let arguments = "grade suite class --roster export.csv --gradebook import.csv --column HW \
                     --feedback out --fail-under 100";
    project
        .run(&Vec::from_iter(arguments.split(' ')))
        .expect_status(0)
        .expect_text("bo: the roster excuses this student");
    let page = project.read("out/bo.html");
    assert!(page.contains("You are excused") && !page.contains("<table>"));
    assert!(project.read("out/ada.html").contains("<b>2</b> of 2"));
}

#[test]
fn verbose_says_once_that_a_student_handed_in_nothing() {
    let project = with_class();
    project.write("roster.csv", "name\nada\nbo\n");
    let run = project.run(&["grade", "suite", "class", "--roster", "roster.csv", "--verbose"]);
    run.expect_text("missing bo, all 2 tests: nothing was handed in");
    assert_eq!(run.stdout.matches("nothing was handed in").count(), 1);
}

#[test]
fn a_csv_report_with_specification_tests_is_replaced() {
    let project = with_class();
    project.write(
        "marks.csv",
        "student,points,out_of,A.tst,vm/spec/logic,id,late,status\nada,2,2,1,1,,,graded\n",
    );
    project
        .run(&["grade", "suite", "class", "--csv", "marks.csv"])
        .expect_status(0);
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

#[test]
fn a_chip_in_a_misnamed_file_or_in_a_document_needs_review() {
    let project = Project::cold();
    let skeleton = "CHIP Not { IN in; OUT out; PARTS: }";
    let chip = "CHIP Not { IN in; OUT out; PARTS: Nand(a=in, b=in, out=out); }";
    project
        .write("suite/hackbuild.toml", "[grade]\nspec = true\n")
        .write("suite/Not.hdl", skeleton)
        .write("class/a/Nto.hdl", chip)
        .write("class/b/chips.txt", format!("My chips:\n{chip}"))
        .write("class/c/hw1.pdf", "%PDF-")
        .write("class/d/Not.hdl", skeleton)
        .write("class/d/copy.hdl", skeleton)
        .write("class/d/hw1.pdf", "%PDF-")
        .write("class/e/Not16.hdl", chip.replace("Not", "Not16"));
    assert_eq!(
        crate::grade::marks(&project, &["class"]).0,
        "a review, b review, c review, d missing, e missing"
    );
}
