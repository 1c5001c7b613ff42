//! `[student."NAME"]` tables, and the lines that a review proposes for them.

use super::detection::{TRANSLATOR, detecting_suite, with_wrong_difference, with_wrong_sum};
use super::{csv_rows, marks, with_suite, wrong};
use crate::cases::MULT;
use crate::support::{Project, Run};

/// Adds the lines that `run` proposes to the suite's configuration, as a teacher would.
fn paste_proposals(project: &Project, run: &Run) {
    let start = run.stdout.find("\n[student.").expect("there is a proposal");
    let lines = run.stdout[start..].lines();
    let lines: Vec<_> = lines
        .take_while(|line| !line.contains(" passed, "))
        .collect();
    let path = "suite/hackbuild.toml";
    let old = std::fs::read_to_string(project.path(path)).unwrap_or_default();
    project.write(path, old + &lines.join("\n"));
}

#[test]
fn the_proposed_lines_settle_each_review_of_a_program() {
    let project = with_suite();
    project
        .write("class/misnamed/Mult_v2.asm", MULT)
        .write("class/O'Neil \"Jo\"/one/Mult.asm", MULT)
        .write("class/O'Neil \"Jo\"/two/Mult.asm", wrong())
        .write("class/rar/work.rar", "Rar!")
        .write("class/right/Mult.asm", MULT);
    let (before, run) = marks(&project, &["class"]);
    assert_eq!(
        before,
        "misnamed review, O'Neil \"Jo\" review, rar review, right 1"
    );
    paste_proposals(&project, &run);
    assert_eq!(
        marks(&project, &["class"]).0,
        "misnamed 1, O'Neil \"Jo\" 1, rar 0, right 1"
    );
}

#[test]
fn a_proposed_translator_serves_only_the_project_under_review() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let doubly_wrong = with_wrong_sum().replace("\"M=M-D\"", "\"M=D-M\"");
    project
        .write("class/ada/07/VMTranslator.py", with_wrong_difference())
        .write("class/ada/08/VMTranslator.py", doubly_wrong)
        .write("class/ada/08/VMTranslator2.py", TRANSLATOR);
    let (before, run) = marks(&project, &["class"]);
    assert_eq!(before, "ada review");
    paste_proposals(&project, &run);
    assert_eq!(marks(&project, &["class"]).0, "ada 1");

    project.edit(
        "suite/hackbuild.toml",
        "VMTranslator.py",
        "VMTranslator2.py",
    );
    assert_eq!(marks(&project, &["class"]).0, "ada 2");
}

#[test]
fn a_teacher_can_choose_a_folder_a_file_a_mark_and_lateness() {
    let project = with_suite();
    project
        .write("class/ada/first/Mult.asm", wrong())
        .write("class/ada/second/Mult.asm", MULT)
        .write("class/bo/Mult.asm", wrong())
        .write("class/bo/final.asm", MULT)
        .write("class/cy/Mult.asm", wrong());
    project.write(
        "suite/hackbuild.toml",
        "[student.ada]\nfolder = 'second'\nlate = true\n\
         [student.bo]\nfiles = { 'Mult.asm' = 'final.asm' }\n\
         [student.cy]\npoints.'04/**' = 0.5\n",
    );
    assert_eq!(marks(&project, &["class"]).0, "ada 1, bo 1, cy 0.5");
    assert_eq!(csv_rows(&project, "marks.csv")[0]["late"], "true");
}

#[test]
fn a_decision_that_fits_nothing_never_gives_a_zero() {
    let project = with_suite();
    project.write("class/ada/Mult.asm", MULT);
    for decision in ["folder = 'absent'", "files = { 'Mult.asm' = 'absent.asm' }"] {
        project.write("suite/hackbuild.toml", format!("[student.ada]\n{decision}"));
        assert_eq!(marks(&project, &["class"]).0, "ada review", "{decision}");
    }
    for (table, cause) in [
        (
            "[student.ada]\nfolder = '../bo'",
            "leads out of the hand-in",
        ),
        (
            "[student.ada]\npoints.'Mutl.tst' = 1",
            "is no test of the suite",
        ),
        ("[student.ada]\nfoldr = 'a'", "unknown field"),
    ] {
        project
            .write("suite/hackbuild.toml", table)
            .run(&["grade", "suite", "class"])
            .expect_status(2)
            .expect_text("hackbuild.toml:")
            .expect_text(cause);
    }
    project.write("suite/hackbuild.toml", "[student.adda]\nlate = true");
    marks(&project, &["class"]).1.expect_text("adda");
}

#[test]
fn two_tables_about_one_student_are_refused() {
    let project = with_suite();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("roster.csv", "name,id\nada,17\n")
        .write(
            "suite/hackbuild.toml",
            "[student.ada]\nlate = true\n[student.17]\nlate = false\n",
        )
        .run(&["grade", "suite", "class", "--roster", "roster.csv"])
        .expect_status(2)
        .expect_text("another table is about the same student");
}

#[test]
fn a_proposal_warns_only_about_a_table_that_exists() {
    let project = with_suite();
    project.write("class/ada/Mult_v2.asm", MULT);
    let warns = || {
        marks(&project, &["class"])
            .1
            .stdout
            .contains("has a table already")
    };
    assert!(!warns());
    for line in ["late = true", "folder = '.'"] {
        project.write("suite/hackbuild.toml", format!("[student.ada]\n{line}\n"));
        assert!(warns(), "{line}");
    }
}

#[test]
fn choosing_a_folder_settles_a_hand_in_that_looks_like_a_section() {
    let project = with_suite();
    project
        .write("class/Section 2/ada/Mult.asm", MULT)
        .write("class/Section 2/bo/Mult.asm", MULT);
    assert_eq!(marks(&project, &["class"]).0, "Section 2 review");
    for line in ["folder = 'ada'", "files = { 'Mult.asm' = 'ada/Mult.asm' }"] {
        project.write(
            "suite/hackbuild.toml",
            format!("[student.'Section 2']\n{line}\n"),
        );
        assert_eq!(marks(&project, &["class"]).0, "Section 2 1", "{line}");
    }
}

#[test]
fn points_that_are_given_by_hand_make_missing_work_graded() {
    let project = with_suite();
    project
        .write("class/ada/notes.md", "I showed my work in class.")
        .write(
            "suite/hackbuild.toml",
            "[student.ada]\npoints = { '**' = 1 }\n",
        );
    assert_eq!(marks(&project, &["class"]).0, "ada 1");
    assert_eq!(csv_rows(&project, "marks.csv")[0]["status"], "graded");
}
