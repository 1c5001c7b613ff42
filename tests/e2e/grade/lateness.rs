//! Dates and marks of lateness, and attempts that are ordered by their dates.

use super::{csv_rows, marks, with_suite, wrong, zip};
use crate::cases::MULT;
use crate::support::Project;

const RULES: &str = "[grade]\ndue = 2027-01-31T23:59:00+01:00\nlate-penalty = 0.25\n";

/// Grades `class`, and returns each student's name, points and lateness.
fn rows(project: &Project, arguments: &[&str]) -> Vec<String> {
    marks(project, arguments);
    let rows = csv_rows(project, "marks.csv").into_iter();
    rows.map(|row| format!("{} {} {}", row["student"], row["points"], row["late"]))
        .collect()
}

#[test]
fn lateness_comes_from_the_platform_and_is_otherwise_empty() {
    let project = with_suite();
    project.write(
        "suite/hackbuild.toml",
        format!("{RULES}[student.excused]\nlate = false\n"),
    );
    for folder in [
        "1-7 - at the deadline - Jan 31, 2027 1159 PM",
        "2-7 - at midnight - February 1, 2027 12_00\u{202f}AM",
        "3-7 - day first- 1 February 2027 0005",
        "4-7 - excused - Feb 2, 2027 900 AM",
        "5-7 - in French - 1 févr. 2027 0005",
        "plain",
    ] {
        project.write(format!("class/{folder}/Mult.asm"), MULT);
    }
    let expected = [
        "at midnight 0.75 true",
        "at the deadline 1 false",
        "day first 0.75 true",
        "excused 1 false",
        "in French 1 ",
        "plain 1 ",
    ];
    // The second run replaces a report in which a total is less than the sum of its tests.
    assert_eq!(rows(&project, &["class"]), expected);
    assert_eq!(rows(&project, &["class"]), expected);
    marks(&project, &["class"])
        .1
        .expect_text("lateness is unknown for 2 of the hand-ins")
        .expect_text("0.75  .  late");

    project.write("suite/hackbuild.toml", "[grade]\nlate-penalty = 0.25\n");
    assert!(
        rows(&project, &["class"])
            .iter()
            .all(|row| row.ends_with(" 1 "))
    );
}

#[test]
fn attempts_that_cannot_be_ordered_or_read_need_review() {
    let project = with_suite();
    project
        .write("class/1-7 - a - 30 Mar 2027 0900 - Mult.asm", wrong())
        .write("class/1-7 - a - 2 avr. 2027 0900 - Mult.asm", MULT)
        .write("class/HW_b_attempt_2027-01-30-09-00-00_Mult.asm", wrong())
        .write(
            "class/HW_b_attempt_2027-01-31-09-00-00.txt",
            "Name: B (b)\n",
        )
        .write("class/HW_c_attempt_2027-01-30-09-00-00_Mult.asm", MULT)
        .write("class/HW_c_attempt_2027-01-31-09-00-00_work.rar", "")
        .write(
            "class/HW_d_attempt_2027-01-30-09-00-00_v1.zip",
            zip(&[("x/Mult.asm", wrong().as_bytes())]),
        )
        .write(
            "class/HW_d_attempt_2027-01-31-09-00-00_v2.zip",
            zip(&[("y/Mult.asm", MULT.as_bytes())]),
        )
        .write(
            "class/HW_e_attempt_2027-01-31-09-00-00.txt",
            "Name: E (e)\n",
        );
    project
        .write("class/2-7 - f - Jan 30, 2027 900 AM/Mult.asm", MULT)
        .write("class/2-7 - f - Jan 31, 2027 900 AM/Mult (1).asm", wrong());
    assert_eq!(
        marks(&project, &["class"]).0,
        "a review, b review, c review, d 1, e review, f 0"
    );
}

#[test]
fn gradescopes_export_has_groups_and_exact_dates() {
    let project = with_suite();
    let metadata = "submission_1:\n  :submitters:\n  - :name: Ada\n    :sid: 1\n  - :name: Bo\n    :sid:\n  \
                    :created_at: 2027-01-31 23:00:00.5 Z\n...\n\
                    submission_2:\n  :submitters:\n  - :name: Bo\n  :created_at: 2027-01-31 14:59:00.000000000 -08:00\n\
                    submission_3:\n  :submitters:\n  - :name: Cy\n";
    project
        .write("suite/hackbuild.toml", RULES)
        .write("class/submission_metadata.yml", metadata)
        .write("class/submission_1/Mult.asm", MULT)
        .write("class/submission_2/Mult.asm", wrong());
    assert_eq!(
        rows(&project, &["class"]),
        ["Ada 0.75 true", "Bo 0.75 true", "Bo (2) 0 false", "Cy  "]
    );
    project.write("class/submission_metadata.yml", "submission_1: [\n");
    project
        .run(&["grade", "suite", "class"])
        .expect_status(2)
        .expect_text("submission_metadata.yml: ");
}

#[test]
fn an_autograder_takes_the_students_own_deadline_from_gradescope() {
    let project = with_suite();
    project
        .write("suite/hackbuild.toml", RULES)
        .write("submission/Mult.asm", MULT);
    for (own_deadline, score) in [("2027-02-01", 0.75), ("2027-02-03", 1.0)] {
        let metadata = serde_json::json!({
            "created_at": "2027-02-02T10:00:00.000000-08:00",
            "assignment": {"due_date": "2027-01-31T23:59:00.000000-08:00"},
            "users": [{"assignment": {"due_date": format!("{own_deadline}T23:59:00.000000-08:00")}}],
        });
        project.write("submission_metadata.json", metadata.to_string());
        marks(&project, &["submission", "--one", "--gradescope", "r.json"]);
        let results: serde_json::Value = project.read("r.json").parse().unwrap();
        assert_eq!(results["score"], score);
        assert_eq!(
            results["output"].to_string().contains("loses 25%"),
            score < 1.0
        );
    }
}

#[test]
fn a_wrong_rule_is_refused_with_its_place() {
    let project = with_suite();
    project.write("class/ada/Mult.asm", MULT);
    for (rule, cause) in [
        ("due = 2027-01-31", "a date with a time"),
        ("late-penalty = 10", "a share from 0 to 1"),
        ("hidden = ['09/**']", "is no test of the suite"),
    ] {
        project.write("suite/hackbuild.toml", format!("[grade]\n{rule}\n"));
        project
            .run(&["grade", "suite", "class"])
            .expect_status(2)
            .expect_text("hackbuild.toml:2:")
            .expect_text(cause);
    }
}

#[test]
fn the_teacher_is_told_when_only_the_latest_attempt_was_late() {
    let project = with_suite();
    project.write("suite/hackbuild.toml", RULES);
    for (student, days) in [
        ("mixed", ["01-30", "02-02"]),
        ("tardy", ["02-01", "02-02"]),
        ("early", ["01-29", "01-30"]),
    ] {
        for day in days {
            let name = format!("class/HW_{student}_attempt_2027-{day}-09-00-00_Mult.asm");
            project.write(name, MULT);
        }
    }
    let (_, run) = marks(&project, &["class"]);
    run.expect_text("a hand-in is late after 2027-01-31 23:59:00 on the platform's clock");
    let lines = run.stdout.lines();
    let notes = Vec::from_iter(lines.filter(|line| line.contains("earlier attempt was on time")));
    assert!(
        matches!(notes[..], [note] if note.contains("mixed")),
        "{}",
        run.stdout
    );
}
