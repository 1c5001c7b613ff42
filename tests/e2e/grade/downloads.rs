//! Hand-ins as they come.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use super::{TEMPLATE, expect_as_named, grade, marks, tar_gz, with_suite, wrong, zip};
use crate::cases::MULT;
use crate::support::tree;

#[test]
fn each_oddity_gets_the_right_mark_and_nothing_is_written_or_quoted() {
    let (project, wrong) = (with_suite(), wrong());
    let files: &[(&str, &str)] = &[
        ("deep pass/a/b/c/MULT.ASM", MULT),
        ("deep pass/__MACOSX/Mult.asm", "junk"),
        ("deep pass/._Mult.asm", "junk"),
        ("copies pass/x/Mult.asm", MULT),
        ("copies pass/y/mult.asm", &MULT.replace('\n', "\r\n")),
        ("template pass/04/mult/Mult.asm", TEMPLATE),
        ("template pass/Mult.asm", MULT),
        ("folder pass/project4/mult/Mult.asm", MULT),
        ("folder pass/old/Mult.asm", &wrong),
        ("notepad pass/Mult.asm.txt", MULT),
        (
            "directives pass/Mult.asm",
            &format!("//! .assert what\n//! .word 5\n{MULT}"),
        ),
        ("two ambiguous/one/Mult.asm", MULT),
        ("two ambiguous/two/Mult.asm", &wrong),
        ("edited fail/Mult.asm", &wrong),
        ("edited fail/Mult.cmp", "| RAM[2] |\n|*|\n|*|\n|*|\n"),
        ("edited fail/hackbuild.toml", "not even TOML"),
        ("untouched missing/Mult.asm", TEMPLATE),
        ("other missing/Fill.asm", MULT),
        (
            "plus not-standard/Mult.asm",
            &MULT.replace("@R2\nM=0", "CLR R2"),
        ),
        ("typo build/Mult.asm", "D=D*A\n"),
        ("link unreadable/notes.txt", ""),
        ("folder link unreadable/notes.txt", ""),
        ("own link pass/second try.txt", MULT),
        ("broken unreadable.zip", "no zip"),
    ];
    files
        .iter()
        .for_each(|(name, text)| _ = project.write(format!("class/{name}"), text));
    let inner = zip(&[("p4\\Mult.asm", MULT.as_bytes())]);
    project.write("class/nested pass.zip", zip(&[("inner.zip", &inner)]));
    project.write(
        "class/climbing unreadable.zip",
        zip(&[("../../suite/04/mult/Mult.asm", MULT.as_bytes())]),
    );
    project.write(
        "class/huge unreadable.zip",
        zip(&[("Mult.asm", &vec![b' '; 17 << 20])]),
    );
    project.write(
        "class/deep zips unreadable.zip",
        (0..5).fold(inner, |inner, _| zip(&[("again.zip", &inner)])),
    );
    symlink(
        project.path("suite/04/mult/Mult.asm"),
        project.path("class/link unreadable/Mult.asm"),
    )
    .unwrap();
    project.write("class/friend link unreadable/notes.txt", "");
    symlink(
        "../copies pass/x/Mult.asm",
        project.path("class/friend link unreadable/Mult.asm"),
    )
    .unwrap();
    let long = format!("{}/Mult.asm", "x".repeat(300));
    project.write(
        "class/long name unreadable.zip",
        zip(&[(&long, MULT.as_bytes())]),
    );
    symlink(
        "../deep pass",
        project.path("class/folder link unreadable/mine"),
    )
    .unwrap();
    symlink(
        "second try.txt",
        project.path("class/own link pass/Mult.asm"),
    )
    .unwrap();
    symlink("deep pass", project.path("class/top link unreadable")).unwrap();

    let before = tree(&project.root);
    let (results, run) = grade(&project, &["class"]);
    expect_as_named(&results, 23);
    run.expect_text("two ambiguous/one/Mult.asm, two ambiguous/two/Mult.asm");
    run.expect_text("is in the course's folder for it, and not folder pass/old/Mult.asm");
    assert!(!run.stdout.contains("secret") && !run.stdout.contains("ticktock"));
    assert!(tree(&project.root) == before);
}

#[test]
fn moodle_and_canvas_downloads_name_their_students_and_the_roster_adds_the_rest() {
    let (project, wrong) = (with_suite(), wrong());
    let own = zip(&[("Mult.asm", MULT.as_bytes())]);
    let files: [(&str, &[u8]); 8] = [
        ("Ada King_11_assignsubmission_file_/work.zip", &own),
        (
            "Ada King_11_assignsubmission_onlinetext_/onlinetext.html",
            b"",
        ),
        ("Bo Li_12_assignsubmission_file/Mult.asm", MULT.as_bytes()),
        ("Bo Li_13_assignsubmission_file/Mult.asm", wrong.as_bytes()),
        ("Cy Empty_14_assignsubmission_file_/", b""),
        ("roedee_21_900_Mult.asm", wrong.as_bytes()),
        ("roedee_LATE_21_901_Mult-1.asm", MULT.as_bytes()),
        ("stranger_22_902_project4.zip", &own),
    ];
    project.write("download.zip", zip(&files));
    project.write(
        "roster.csv",
        "\u{feff}Name;ID\r\nKing, Ada;11\r\nBo Li;13\r\nBo Li;12\r\nDee Roe;21\r\nEd Absent;4\r\n",
    );
    let (results, run) = grade(&project, &["download.zip", "--roster", "roster.csv"]);
    let expected = "Bo Li (12) pass, Bo Li (13) fail, Cy Empty missing, Dee Roe pass, Ed Absent unmatched, King, Ada pass, stranger pass";
    assert_eq!(
        Vec::from_iter(results.iter().map(|(name, word)| format!("{name} {word}"))).join(", "),
        expected
    );
    run.expect_text("stranger: this hand-in matches no single row of the roster");
}

#[test]
fn after_one_late_hand_in_only_that_one_runs() {
    let project = with_suite();
    project
        .write("class/a/Mult.asm", MULT)
        .write("class/b/Mult.asm", wrong())
        .write("class/c/Mult.asm", "D=D*A");
    grade(&project, &["class"]);
    project.write(
        "class/late.zip",
        zip(&[("Mult.asm", format!("D=0\n{MULT}").as_bytes())]),
    );
    grade(&project, &["class"])
        .1
        .expect_text("\"cached\":3,\"unconfirmed\":0,\"processes\":1,");
}

#[test]
fn a_fault_of_the_teachers_stops_the_grading() {
    let project = with_suite();
    let refused = |said: &str| {
        _ = project
            .run(&["grade", "suite", "class"])
            .expect_status(2)
            .expect_text(said)
    };
    refused("cannot read `class`");
    project.write("class/Mult.asm", MULT);
    refused("add --one");
    project
        .write("class/a/Mult.asm", MULT)
        .write("suite/hackbuild.toml", "[points]\n'Mult.tst' = 2\n");
    refused("suite/hackbuild.toml:2:1: error: [points]: `Mult.tst` is no test of the suite");
    project
        .write("suite/hackbuild.toml", "")
        .write("suite/P.cases", ".case R0 = 1 => R1 = 2\n");
    refused("in the suite, P.cases:1:20: unknown comparison");
}

#[test]
fn a_roster_matches_by_what_identifies_a_student_and_a_wrapping_folder_is_entered() {
    let project = with_suite();
    for folder in [
        "Cy pass_4_assignsubmission_file_",
        "hw4-ada",
        "Jose\u{301} pass",
        "bo pass",
    ] {
        project.write(format!("download/Course/{folder}/Mult.asm"), MULT);
    }
    let roster = "name,github_username,group,grader\nZed unmatched,,4,bo pass\nAda pass,ada,1,\nJos\u{e9} pass,,1,\n";
    let (results, run) = grade(
        project.write("roster.csv", roster),
        &["download", "--roster", "roster.csv"],
    );
    expect_as_named(&results, 5);
    run.expect_text("Ada pass: the hand-in hw4-ada was matched to this row by the end of its name");
}

#[test]
fn what_was_passed_over_for_the_program_is_told() {
    let project = with_suite();
    project
        .write("class/dan_4_16_Mult.asm", wrong())
        .write("class/dan_4_17_Mult (1).asm", MULT);
    project
        .write(
            "class/bob_2_12_p4.zip",
            zip(&[("Mult.asm", MULT.as_bytes())]),
        )
        .write("class/bob_2_13_p4-1.zip", "PK");
    project
        .write("class/ada/Mult.asm", TEMPLATE)
        .write("class/ada/Mult (1).asm", "D=D*A");
    let run = project.run(&["grade", "suite", "class"]);
    run.expect_text("  ada: ada/Mult (1).asm was taken for Mult.asm\n  bob: cannot read p4-1.zip");
    run.expect_text("and not dan/Mult (1).asm (from dan_4_17_Mult (1).asm)");
}

#[test]
fn the_number_of_a_project_is_not_taken_for_an_attempt() {
    let project = with_suite();
    let [right, wrong] = [MULT, &wrong()].map(|text| zip(&[("Mult.asm", text.as_bytes())]));
    project.write("class/again pass_1_5001_project-4.zip", &wrong);
    project.write("class/again pass_1_5002_project-4-1.zip", &right);
    project
        .write("class/two pass_2_5003_project-4.zip", &right)
        .write("class/two pass_2_5004_project-5.zip", &wrong);
    expect_as_named(&grade(&project, &["class"]).0, 2);
}

#[test]
fn a_whole_name_keeps_its_row_of_the_roster_from_a_guess() {
    let project = with_suite();
    project
        .write("class/jean-paul/Mult.asm", wrong())
        .write("class/paul/Mult.asm", MULT)
        .write("roster.csv", "Paul\n");
    let (results, _) = grade(&project, &["class", "--roster", "roster.csv"]);
    assert_eq!([&results["Paul"], &results["jean-paul"]], ["pass", "fail"]);
}

#[test]
fn the_inner_folder_and_the_late_file_count_and_a_backup_does_not() {
    let (project, wrong) = (with_suite(), wrong());
    let projects = zip(&[
        ("04/Mult.asm", MULT.as_bytes()),
        ("05/Mult.asm", wrong.as_bytes()),
    ]);
    project.write("class/inner pass/project4.zip", projects);
    project.write("class/late pass_1_5001_Mult-1.asm", &wrong);
    project.write(
        "class/late pass_LATE_1_5002_final.zip",
        zip(&[("Mult.asm", MULT.as_bytes())]),
    );
    project
        .write("class/backup ambiguous/old/04/mult/Mult.asm", &wrong)
        .write("class/backup ambiguous/Mult.asm", MULT);
    project
        .write("class/packed unreadable/p4.rar", "Rar!")
        .write("suite/04/mult/Main.vm", "");
    let (results, run) = grade(&project, &["class"]);
    expect_as_named(&results, 4);
    run.expect_text("cannot read p4.rar: only .zip")
        .expect_text("the suite has .vm files and no frontend");
}

#[test]
fn hand_ins_inside_the_suite_add_no_test_to_it() {
    let project = with_suite();
    project
        .write("suite/class/a pass/Mult.asm", MULT)
        .write("suite/class/a pass/Mult.cases", ".case => R2 == 0\n");
    assert_eq!(grade(&project, &["suite/class"]).0["a pass"], "pass");
}

#[test]
fn tar_archives_are_graded_and_dependencies_do_not_count_towards_the_limit() {
    let (project, wrong) = (with_suite(), wrong());
    let right = tar_gz(&[
        ("./04/Mult.asm", MULT.as_bytes()),
        ("./04/._Mult.asm", b"junk"),
    ]);
    project.write("class/ada.tar.gz", &right).write(
        "class/bo/work.TGZ",
        tar_gz(&[("Mult.asm", wrong.as_bytes())]),
    );
    project.write("class/cy.zip", zip(&[("inner.tar.gz", &right)]));
    let names: Vec<_> = (0..20_001)
        .map(|number| format!("node_modules/{number}/"))
        .collect();
    let mut files: Vec<(&str, &[u8])> =
        names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    files.push(("Mult.asm", MULT.as_bytes()));
    project.write("class/di.zip", zip(&files));
    assert_eq!(marks(&project, &["class"]).0, "ada 1, bo 0, cy 1, di 1");

    project.write(
        "all.tar.gz",
        tar_gz(&[
            ("all/ada.tar.gz", &right),
            ("all/bo/Mult.asm", wrong.as_bytes()),
        ]),
    );
    assert_eq!(marks(&project, &["all.tar.gz"]).0, "ada 1, bo 0");
}

#[test]
fn a_teachers_own_naming_is_not_taken_for_canvas() {
    let project = with_suite();
    project
        .write("folders/cs101_2024_10001_cy/Mult.asm", MULT)
        .write("folders/cs101_2024_10002_di/notes.txt", "");
    assert_eq!(
        marks(&project, &["folders"]).0,
        "cs101_2024_10001_cy 1, cs101_2024_10002_di missing"
    );

    // These could also be two uploads of one student, so the second gets no 0.
    let [right, wrong] = [MULT, &wrong()].map(|text| zip(&[("Mult.asm", text.as_bytes())]));
    project
        .write("zips/fall_2024_10001_team1.zip", &right)
        .write("zips/fall_2024_10002_team2.zip", &wrong);
    let (results, run) = marks(&project, &["zips"]);
    assert_eq!(
        results,
        "fall_2024_10001_team1 1, fall_2024_10002_team2 review"
    );
    run.expect_text("nothing shows that they are one student's");

    // Canvas would not give two names the same number.
    project.write("zips/spring_2024_10003_ed.zip", &wrong);
    assert_eq!(
        marks(&project, &["zips"]).0,
        "fall_2024_10001_team1 1, fall_2024_10002_team2 0, spring_2024_10003_ed 0"
    );
}

#[test]
fn names_that_differ_only_in_bytes_that_are_not_utf8_stay_apart() {
    let project = with_suite();
    let path = |bytes: &[u8]| std::path::PathBuf::from(OsStr::from_bytes(bytes));
    project
        .write(path(b"class/Ren\xe9/Mult.asm"), MULT)
        .write(path(b"class/Ren\xe8/Mult.asm"), wrong());
    project.write(path(b"class/Ren\xea.zip"), zip(&[]));
    assert_eq!(
        marks(&project, &["class"]).0,
        r"Ren\xE8 0, Ren\xE9 1, Ren\xEA missing"
    );
}

#[test]
fn an_attempt_with_a_uuid_is_later_than_the_numbered_ones_and_uploads_order_such_attempts() {
    let (project, wrong) = (with_suite(), wrong());
    let [high, low] = [
        "ffffffff-9d4a-4b6f-8e2d-123456789012",
        "00000000-9d4a-4b6f-8e2d-1234567890ab",
    ];
    project.write(format!("class/ada_1_100_Mult-{high}.asm"), MULT);
    project
        .write("class/bo_2_200_Mult-7.asm", &wrong)
        .write(format!("class/bo_2_999_Mult-{high}.asm"), &wrong);
    project.write(format!("class/bo_2_1000_Mult-{low}.asm"), MULT);
    project.write(
        "class/cy_3_300_work.zip",
        zip(&[("Mult.asm", MULT.as_bytes())]),
    );
    project.write(
        format!("class/cy_3_301_work-{low}.zip"),
        zip(&[("Mult.asm", wrong.as_bytes())]),
    );
    // The upload numbers show that this `-2` was the student's own choice.
    project
        .write("class/di_4_400_Mult-2.asm", &wrong)
        .write("class/di_4_401_Mult.asm", MULT);
    assert_eq!(
        marks(&project, &["class"]).0,
        "ada 1, bo 1, cy 0, di review"
    );
}
