//! Matching hand-ins with the rows of a roster.

use super::{csv_rows, grade, marks, with_suite, wrong};
use crate::cases::MULT;

const WITH_ROSTER: [&str; 3] = ["class", "--roster", "roster.csv"];

fn moodle(name: &str, number: u32) -> String {
    format!("class/{name}_{number}_assignsubmission_file_/Mult.asm")
}

#[test]
fn part_of_a_name_or_an_unrelated_number_gives_nobody_anothers_mark() {
    let project = with_suite();
    project
        .write(moodle("Mary Smith-Jones", 301), MULT)
        .write(moodle("Zed Young", 2), MULT);
    project.write("class/anna-jones/Mult.asm", MULT);
    project.write(
        "roster.csv",
        "First name,Last name,Username,ID\nMary,Smith,msmith,1\nTom,Jones,jones,2\n",
    );
    let (results, _) = marks(&project, &WITH_ROSTER);
    assert_eq!(
        results,
        "anna-jones 1, Mary Smith review, Mary Smith-Jones 1, Tom Jones review, Zed Young 1"
    );
}

#[test]
fn accents_a_platforms_ids_and_a_shared_prefix_are_evidence() {
    let project = with_suite();
    project
        .write("class/garciajose_11_500_Mult.asm", MULT)
        .write("class/marriedname_12_501_Mult.asm", wrong());
    let roster = "Student,ID,Section\n    Points Possible,,\n\"García, José\",11,a\n\"Roe, Dee\",12,a\n\"Li, Bo\",13,a\n";
    assert_eq!(
        marks(project.write("roster.csv", roster), &WITH_ROSTER).0,
        "García, José 1, Li, Bo review, Roe, Dee 0"
    );

    project
        .write("repos/mult-ada/Mult.asm", MULT)
        .write("repos/mult-mary-jones/Mult.asm", wrong());
    project.write(
        "roster.csv",
        "name,github_username\nAda,ada\nMary,mary-jones\nTom,jones\n",
    );
    assert_eq!(
        marks(&project, &["repos", "--roster", "roster.csv"]).0,
        "Ada 1, Mary 0, Tom missing"
    );
}

#[test]
fn a_row_that_two_hand_ins_claim_or_that_may_not_be_a_student_needs_review() {
    let project = with_suite();
    project
        .write("class/aking/Mult.asm", MULT)
        .write("class/Ada King/Mult.asm", wrong());
    project.write("roster.csv", "name,login\nAda King,aking\n");
    assert_eq!(
        marks(&project, &WITH_ROSTER).0,
        "Ada King review, Ada King (unmatched) 0, aking 1"
    );

    project.write("roster.csv", "Teilnehmer\naking\nAda King\nBo\n");
    assert_eq!(
        marks(&project, &WITH_ROSTER).0,
        "Ada King 0, aking 1, Bo missing, Teilnehmer review"
    );
    project.write("roster.csv", "name,id\naking,1\nAda King,2\nTotal: 2\n");
    assert_eq!(
        marks(&project, &WITH_ROSTER).0,
        "Ada King 0, aking 1, Total: 2 review"
    );
}

#[test]
fn a_roster_that_cannot_be_read_stops_the_grading_with_its_line_and_cause() {
    let project = with_suite();
    project
        .write("class/ada/Mult.asm", MULT)
        .write("roster.csv", b"student\nAda\nJos\xe9\n");
    let run = project.run(&[&["grade", "suite"], &WITH_ROSTER[..]].concat());
    run.expect_status(2)
        .expect_text("roster.csv:3: this is not UTF-8 text");
}

#[test]
fn the_rosters_id_tells_namesakes_apart_in_every_report() {
    let project = with_suite();
    project
        .write("class/lw1/Mult.asm", wrong())
        .write("class/lw2/Mult.asm", MULT)
        .write("class/ada/Mult.asm", MULT);
    project.write(
        "roster.csv",
        "Name,Student ID,Login\nLi Wei,s77,lw2\nLi Wei,s88,lw1\nAda,s99,ada\n",
    );
    let (results, run) = marks(&project, &WITH_ROSTER);
    assert_eq!(results, "Ada 1, Li Wei (s77) 1, Li Wei (s88) 0");
    assert_eq!(
        Vec::from_iter(csv_rows(&project, "marks.csv").iter().map(|row| &row["id"])),
        ["s99", "s77", "s88"]
    );
    run.expect_text("Ada           s99        1  .\n");

    let (_, run) = grade(
        &project,
        &[&WITH_ROSTER[..], &["--html", "m.html", "--junit", "m.xml"]].concat(),
    );
    run.expect_text("\"student\":\"Ada\",\"id\":\"s99\"");
    assert!(
        project
            .read("m.html")
            .contains("<th class=\"name\"><bdi>s99</bdi></th>")
    );
    assert!(
        project
            .read("m.xml")
            .contains("<property name=\"id\" value=\"s99\"/>")
    );
    grade(
        &project,
        &[
            "class/lw1",
            "--one",
            "--roster",
            "roster.csv",
            "--gradescope",
            "r.json",
        ],
    );
    let results: serde_json::Value = project.read("r.json").parse().unwrap();
    assert_eq!(
        [
            &results["extra_data"]["student"],
            &results["extra_data"]["id"]
        ],
        ["Li Wei (s88)", "s88"]
    );

    // A hand-in with only the shared name could be either student's.
    project
        .write("other/Li Wei/Mult.asm", MULT)
        .write("other/ada/Mult.asm", MULT);
    let (results, _) = marks(&project, &["other", "--roster", "roster.csv"]);
    assert_eq!(
        results,
        "Ada 1, Li Wei (s77) review, Li Wei (s88) review, Li Wei (unmatched) 1"
    );
}

#[test]
fn what_was_left_out_or_unmatched_is_under_to_look_at_in_the_terminal_and_on_the_page() {
    let project = with_suite();
    project.write("suite/Fill.tst", "load Fill.asm; repeat { ticktock; }");
    project
        .write("class/gamer/Mult.asm", MULT)
        .write("class/stray.asm", MULT)
        .write("roster.csv", "student\nAda\n");
    let (results, run) = marks(
        &project,
        &[&WITH_ROSTER[..], &["--html", "m.html"]].concat(),
    );
    assert_eq!(results, "Ada review, gamer 1");
    let page = project.read("m.html");
    let on_page = page
        .split_once("To look at")
        .unwrap()
        .1
        .split_once("</ul>")
        .unwrap()
        .0;
    for list in [on_page, run.stdout.split_once("To look at").unwrap().1] {
        for entry in [
            "Fill.tst",
            "stray.asm is in no student",
            "matches no single row",
            "may be theirs: gamer, stray.asm",
        ] {
            assert!(list.contains(entry), "no `{entry}` in {list}");
        }
    }
    assert!(!page.contains("nothing was handed in"));
}

#[test]
fn a_namesake_does_not_get_the_mark() {
    let project = with_suite();
    project
        .write("class/liwei_105_900_Mult.asm", MULT)
        .write("class/kingada_101_901_Mult.asm", MULT);
    project.write(
        "roster.csv",
        "name,login\nAda King,aking\nLi Wei,liwei\nLi Wei,lwei2\n",
    );
    let (results, _) = marks(&project, &WITH_ROSTER);
    assert_eq!(
        results,
        "Ada King 1, Li Wei (liwei) review, Li Wei (lwei2) review, liwei 1"
    );

    project.write(
        "roster.csv",
        "Student,ID,Section\nAda King,101,a\nLi Wei,205,a\n",
    );
    assert_eq!(
        marks(&project, &WITH_ROSTER).0,
        "Ada King 1, Li Wei review, liwei 1"
    );
}

#[test]
fn a_name_that_has_lost_its_accented_letters_is_not_taken_for_a_groups() {
    let project = with_suite();
    project.write("class/garcajos_11_501_Mult.asm", MULT).write(
        "roster.csv",
        "Student,ID,Section\n    Points Possible,,\n\"García, José\",11,a\n\"Roe, Dee\",12,a\n",
    );
    assert_eq!(
        marks(&project, &WITH_ROSTER).0,
        "García, José 1, Roe, Dee missing"
    );
}
