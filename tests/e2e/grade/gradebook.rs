//! `--gradebook` and `--fail-under`.

use super::{marks, with_cases, with_suite, wrong};
use crate::cases::MULT;
use crate::support::{Project, Run};

fn with_class() -> Project {
    let project = with_suite();
    project
        .write("suite/hackbuild.toml", "[grade]\nrows = true\n")
        .write("class/ada/Mult.asm", MULT)
        .write("class/bo/Mult.asm", wrong())
        .write("class/cy/work.rar", "");
    project
}

fn fill(project: &Project, export: &str, column: &str) -> Run {
    project.write("export.csv", export);
    let arguments = "grade suite class --roster export.csv --gradebook import.csv --column";
    project.run(&Vec::from_iter(arguments.split(' ').chain([column])))
}

#[test]
fn only_the_cells_that_get_a_mark_change() {
    for (export, expected) in [
        // Review keeps the old cell, and missing work fills only an empty cell.
        (
            "name,HW,x\nada,0.5,=1\nbo,\"9\", a \ncy,7,\ndi,4,\"a\r\nb\"\ned,,x\nfa,-,",
            "name,HW,x\nada,1,=1\nbo,0.33, a \ncy,7,\ndi,4,\"a\r\nb\"\ned,0,x\nfa,0,",
        ),
        (
            "name,HW\nada,\nbo,\ncy,\ndi,\n",
            "name,HW\nada,1\nbo,0.33\ncy,\ndi,0\n",
        ),
        (
            "name,\"HW [Total Pts: 1,000 Score] |1\"\nada,\nbo,\ncy,\n",
            "name,\"HW [Total Pts: 1,000 Score] |1\"\nada,1000\nbo,333.3\ncy,\n",
        ),
        (
            "HW,name\n3,Points\u{a0}Possible\n,ada\n,bo\n,cy\n",
            "HW,name\n3,Points\u{a0}Possible\n3,ada\n1,bo\n,cy\n",
        ),
        // A short row is padded, and a student may be listed once for each section.
        (
            "sep=;\r\nname;id;x;HW\r\n\r\nada;1\r\nbo;2;;\r\ncy;3\r\nada;1;;",
            "sep=;\r\nname;id;x;HW\r\n\r\nada;1;;1\r\nbo;2;;0.33\r\ncy;3\r\nada;1;;1",
        ),
        (
            "Student,ID,Section,HW (7)\rPoints Possible,,,\"1.000,00\"\rada,1,,EX\rbo,2,,\rcy,3,,\r",
            "Student,ID,Section,HW (7)\rPoints Possible,,,\"1.000,00\"\rada,1,,EX\rbo,2,,\"333,3\"\rcy,3,,\r",
        ),
        (
            "LastName,FirstName,ID,Section,HW (7)\nPoints Possible,,,,0.00\n,ada,1,,\n,bo,2,,\n,cy,3,,",
            "LastName,FirstName,ID,Section,HW (7)\nPoints Possible,,,,0.00\n,ada,1,,1\n,bo,2,,0.33\n,cy,3,,",
        ),
    ] {
        let project = with_class();
        fill(&project, export, "hw").expect_status(0);
        assert_eq!(project.read("import.csv"), expected);
    }
}

#[test]
fn a_column_that_cannot_take_marks_is_refused_before_grading() {
    let project = with_class();
    for (export, column, cause) in [
        ("ada\nbo\n", "HW", "a list of names"),
        (
            "name,HW 1,HW 2\nada,,\n",
            "HW",
            "no column `HW`; it has `HW 1`, `HW 2`",
        ),
        ("name,HW (1),HW (2)\nada,,\n", "HW", "several columns"),
        ("name,id,HW\nada,1,\n", "id", "not for marks"),
        (
            "name,id,HW\nada,1,\nbo,1,\n",
            "HW",
            "line 3 of the roster gives bo the id 1",
        ),
        (
            "Student,ID,Total\nPoints Possible,,(read only)\nada,1,\n",
            "Total",
            "(read only)",
        ),
        (
            "Identifier,Full name,Grade,Scale\nParticipant 1,ada,,\"No\nYes\"\n",
            "Grade",
            "a scale",
        ),
    ] {
        fill(&project, export, column)
            .expect_status(2)
            .expect_text(cause);
        assert!(!project.path("import.csv").exists());
    }
    let arguments = "grade suite class --roster export.csv --gradebook export.csv --column Grade";
    project
        .run(&Vec::from_iter(arguments.split(' ')))
        .expect_status(2)
        .expect_text("would be lost");
}

#[test]
fn an_earlier_gradebook_is_replaced_only_if_nothing_is_lost() {
    let project = with_class();
    let export = "name,HW,x\nada,,\nbo,,\ncy,,\n";
    for (existing, cause) in [
        (
            "name,HW,x\nada,,note\nbo,,\ncy,,\n",
            "is not a copy of the roster",
        ),
        ("my notes", "is not a copy of the roster"),
        ("name,HW,x\nada,1,\nbo,0,\ncy,0.8,\n", "has a mark for cy"),
    ] {
        project.write("import.csv", existing);
        assert_ne!(fill(&project, export, "HW").expect_text(cause).status, 0);
        assert_eq!(project.read("import.csv"), existing);
    }
    project.write("import.csv", "name,HW,x\nada,0,\nbo,0,\ncy,,\n");
    fill(&project, export, "HW")
        .expect_status(0)
        .expect_text("ada had 0; bo had 0");
    assert_eq!(
        project.read("import.csv"),
        "name,HW,x\nada,1,\nbo,0.33,\ncy,,\n"
    );
}

#[test]
fn a_hand_in_that_moodle_lists_and_the_download_lacks_is_not_missing() {
    let project = with_suite();
    project
        .write("class/Ada_1_assignsubmission_file/Mult.asm", MULT)
        .write(
            "sheet.csv",
            "Identifier,Full name,Status\nParticipant 1,Ada,Submitted for grading\n\
         Participant 2,Bo,Submitted for grading\nParticipant 3,Cy,No submission\n",
        );
    assert_eq!(
        marks(&project, &["class", "--roster", "sheet.csv"]).0,
        "Ada 1, Bo review, Cy missing"
    );
}

#[test]
fn namesakes_whom_the_download_cannot_tell_apart_are_assigned_by_the_teacher() {
    let project = with_suite();
    project
        .write("class/101-7 - Li Wei - Jan 31, 2027 905 AM/Mult.asm", MULT)
        .write(
            "class/102-7 - Li Wei - Jan 31, 2027 906 AM/Mult.asm",
            wrong(),
        )
        .write(
            "roster.csv",
            "OrgDefinedId,Last Name,First Name\n#s1,Li,Wei\n#s2,Li,Wei\n",
        );
    let arguments = ["class", "--roster", "roster.csv"];
    assert_eq!(
        marks(&project, &arguments).0,
        "Li Wei (101) 1, Li Wei (102) 0, Wei Li (s1) review, Wei Li (s2) review"
    );
    project.write(
        "suite/hackbuild.toml",
        "[student.s2]\nhand-in = '101'\n[student.'Wei Li (s1)']\nhand-in = '102'\n",
    );
    assert_eq!(
        marks(&project, &arguments).0,
        "Wei Li (s1) 0, Wei Li (s2) 1"
    );
}

#[test]
fn fail_under_fails_for_a_low_mark_and_for_review() {
    let project = with_class();
    for (student, percent, status) in [
        ("ada", "100", 0),
        ("bo", "33", 0),
        ("bo", "34%", 1),
        ("cy", "0", 1),
        ("ada", "101", 2),
    ] {
        let hand_in = format!("class/{student}");
        project
            .run(&["grade", "suite", &hand_in, "--one", "--fail-under", percent])
            .expect_status(status);
    }
}

#[test]
fn a_csv_file_with_accents_starts_with_the_mark_that_excel_needs() {
    let project = with_suite();
    project.write("class/Zoe/Mult.asm", MULT);
    marks(&project, &["class"]);
    assert!(project.read("marks.csv").starts_with("student,"));
    project.write("class/Émile/Mult.asm", MULT);
    for _ in 0..2 {
        assert_eq!(marks(&project, &["class"]).0, "Émile 1, Zoe 1");
        assert!(project.read("marks.csv").starts_with("\u{feff}student,"));
    }
}

#[test]
fn a_groups_hand_in_goes_to_its_members_or_else_they_need_review() {
    let project = with_suite();
    // Moodle's numbers for the groups happen to be those of members of the other group.
    project
        .write("moodle/Team A_13_assignsubmission_file/Mult.asm", MULT)
        .write("moodle/Team B_12_assignsubmission_file/Mult.asm", wrong());
    let sheet = "Identifier,Full name,Group\nParticipant 11,Ada,Team A\nParticipant 12,Bo,Team A\nParticipant 13,Cy,Team B\n";
    let arguments = ["moodle", "--roster", "roster.csv", "--feedback", "out"];
    project.write("roster.csv", sheet);
    assert_eq!(marks(&project, &arguments).0, "Ada 1, Bo 1, Cy 0");
    assert!(
        project
            .read("out/Cy_13_assignsubmission_file_feedback.html")
            .contains("RAM[2] is 3")
    );
    project.write("roster.csv", sheet.replace("Group", "Other"));
    assert_eq!(
        marks(&project, &arguments).0,
        "Ada review, Bo review, Cy review, Team A 1, Team B 0"
    );

    project.write("canvas/team1_101_9001_Mult.asm", MULT).write(
        "roster.csv",
        "Student,ID,Section\nAda,101,a\nBo,102,a\n\"Student, Test\",9,a\n",
    );
    let arguments = ["canvas", "--roster", "roster.csv"];
    assert_eq!(marks(&project, &arguments).0, "Ada 1, Bo review");
    project.write(
        "suite/hackbuild.toml",
        "[student.Ada]\nhand-in = 'team1'\n[student.Bo]\nhand-in = 'team1'\n",
    );
    assert_eq!(marks(&project, &arguments).0, "Ada 1, Bo 1");
}

#[test]
fn a_name_decides_nothing_against_an_id_or_against_the_order_of_other_names() {
    let project = with_suite();
    project
        .write(
            "roster.csv",
            "OrgDefinedId,Last Name,First Name\n#12,Wei,Li\n#99,Li,Wei\n#13,King,Ada\n",
        )
        .write(
            "export/submission_metadata.yml",
            "submission_1:\n  :submitters:\n  - :name: Ada King\n    :sid: '99'\n",
        )
        .write("export/submission_1/Mult.asm", MULT);
    for (number, name) in ["Wei Li", "Li Wei", "King Ada"].iter().enumerate() {
        project.write(
            format!("class/10{number}-7 - {name} - Jan 31, 2027 905 AM/Mult.asm"),
            MULT,
        );
    }
    assert_eq!(
        marks(&project, &["export", "--roster", "roster.csv"]).0,
        "Ada King review, Ada King (unmatched) 1, Li Wei review, Wei Li review"
    );
    assert_eq!(
        marks(&project, &["class", "--roster", "roster.csv"]).0,
        "Ada King 1, Li Wei review, Li Wei (unmatched) 1, Wei Li review, Wei Li (unmatched) 1"
    );
}

#[test]
fn an_excused_student_has_no_mark_in_feedback_and_does_not_count_for_fail_under() {
    let project = with_cases();
    project.write("export.csv", "name,HW\nada,\nbo,EX\ncy,Exempt\n");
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
