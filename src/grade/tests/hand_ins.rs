//! From a download to loaded tests, and from verdicts to marks.

use std::io::{Cursor, Write};
use std::path::Path;

use hackbuild_project::verdict::Verdict;
use hackbuild_project::{MemoryFileSystem, Origin, Reader, TestSpec, Usage};

use crate::grade::marks::Marks;
use crate::grade::refusal::Reason;
use crate::grade::{Class, ClassPaths};
use crate::report::DescribedResult;

const SCRIPT: &str = "load Mult.asm, compare-to Mult.cmp, output-list D%D1.1.1; ticktock; output;";

/// Returns a suite with one script, and the given files under `/class`.
fn with_hand_ins(hand_ins: &[(&str, &str)]) -> MemoryFileSystem {
    let files = MemoryFileSystem::default();
    files.write("/suite/Mult.tst", SCRIPT);
    files.write("/suite/Mult.cmp", "| D |\n| 1 |\n");
    files.write("/suite/Mult.asm", "// the teacher's solution\nD=1\n");
    for (path, text) in hand_ins {
        files.write(Path::new("/class").join(path), text);
    }
    files
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(files: &MemoryFileSystem, download: &str, roster: Option<&str>) -> Result<Class, Usage> {
    let download = ClassPaths {
        path: Path::new(download),
        is_one: false,
        roster: roster.map(Path::new),
        skips_spec: false,
    };
    let reader = Reader::new(files.clone());
    Class::read(
        &reader,
        Path::new("/"),
        Path::new("suite"),
        &download,
        crate::embedded::SAIL,
    )
}

fn load(class: &Class, student: usize) -> TestSpec {
    class
        .loader()
        .load(&class.snapshot.tests, &[student])
        .remove(0)
}

/// Returns, for each student, the path of the chosen program or the reason why there is none.
fn choices(class: &Class) -> Vec<String> {
    let mut choices = Vec::new();
    for (index, hand_in) in class.hand_ins.iter().enumerate() {
        let spec = load(class, index);
        choices.push(match hand_in.findings("Mult.tst").refusal {
            Some(reason) => format!("{}: {}", hand_in.student.name, reason.name()),
            None => spec.programs()[0].file().unwrap().path.clone(),
        });
    }
    choices
}

#[test]
fn a_zip_of_zips_gives_each_student_a_test_with_their_own_program() {
    let files = with_hand_ins(&[]);
    let inner = zip(&[("work/MULT.asm", b"D=1")]);
    files.write(
        "/all.zip",
        zip(&[("ada.zip", &inner), ("bo/Mult.asm", b"D=0")]),
    );
    let class = read(&files, "all.zip", None).unwrap();
    assert_eq!(choices(&class), ["ada/work/MULT.asm", "bo/Mult.asm"]);
    let spec = load(&class, 1);
    assert_eq!(spec.id, "bo/hack16/Mult.tst");
    assert_eq!(spec.programs()[0].file().unwrap().blob.text(), "D=0");
    assert_eq!(spec.programs()[0].file().unwrap().origin, Origin::Supplied);
    assert!(spec.ignores_directives);
}

#[test]
fn a_program_is_missing_only_if_nothing_else_could_be_the_work() {
    let files = with_hand_ins(&[
        ("a/Mult.asm", "// Put your code here."),
        ("b/Mult_v2.asm", "D=1"),
        ("c/work.rar", "Rar!"),
        ("d/one/Mult.asm", "D=1"),
        ("d/two/Mult.asm", "D=0"),
        ("e/.work/Mult.asm", "D=1"),
    ]);
    assert_eq!(
        choices(&read(&files, "class", None).unwrap()),
        [
            "a: missing",
            "b: misnamed",
            "c: unreadable",
            "d: ambiguous",
            "e: unreadable"
        ]
    );
}

#[test]
fn a_link_is_followed_only_within_its_own_hand_in() {
    let files = with_hand_ins(&[("a/draft", "D=1")]);
    files.create_link("/class/a/Mult.asm", "draft");
    files.create_link("/class/b/Mult.asm", "../a/draft");
    files.create_link("/class/c/Mult.asm", "/suite/Mult.asm");
    assert_eq!(
        choices(&read(&files, "class", None).unwrap()),
        ["a/Mult.asm", "b: unreadable", "c: unreadable"]
    );
}

#[test]
fn an_absent_student_needs_review_while_a_hand_in_is_unmatched() {
    let files = with_hand_ins(&[("ada/Mult.asm", "D=1"), ("stranger/Mult.asm", "D=1")]);
    files.write("/roster.csv", "student\nada\nbo\n");
    let absent = || choices(&read(&files, "class", Some("roster.csv")).unwrap()).remove(1);
    assert_eq!(absent(), "bo: unmatched");
    files.remove("/class/stranger");
    assert_eq!(absent(), "bo: missing");
}

#[test]
fn a_doubt_turns_a_failure_into_review_and_leaves_a_pass_alone() {
    let files = with_hand_ins(&[
        ("a/Mult.asm", "D=0"),
        ("b/Mult.asm", "D=0"),
        ("b/Mult_v2.asm", "D=1"),
    ]);
    files.write("/suite/hackbuild.toml", "[points]\n\"Mult.tst\" = 3\n");
    let class = read(&files, "class", None).unwrap();
    let mut marks = Marks::new(&class);
    let mut points = |student, verdict| {
        load(&class, student);
        marks.record(student, &DescribedResult::new(verdict, ""));
        marks.rows().nth(student).unwrap().cells[0].points
    };
    assert_eq!(points(0, Verdict::Fail), Some(0.0));
    assert_eq!(points(1, Verdict::Fail), None);
    assert_eq!(points(1, Verdict::Pass), Some(3.0));
}

#[test]
fn the_reason_of_a_refusal_reaches_the_mark() {
    let class = read(&with_hand_ins(&[("a/work.rar", "Rar!")]), "class", None).unwrap();
    load(&class, 0);
    let mut marks = Marks::new(&class);
    marks.record(0, &DescribedResult::new(Verdict::Error, ""));
    let cell = &marks.rows().next().unwrap().cells[0];
    assert_eq!((cell.reason, cell.points), (Some(Reason::Unreadable), None));
}

#[test]
fn a_fault_in_the_suite_stops_the_grading() {
    let files = with_hand_ins(&[("a/Mult.asm", "D=1")]);
    files.write("/suite/Mult.cmp", "| D |\n| 1 |\n| 1 |\n");
    let error = read(&files, "class", None).err().unwrap().to_string();
    assert_eq!(
        error,
        "in the suite, Mult.cmp:3:1: the script never emits this row"
    );
}

#[test]
fn an_attempt_that_blackboard_lists_and_the_download_lacks_needs_review() {
    let roster = "Username,HW 1 [Total Pts: 9] |1,HW 10 [Total Pts: 9] |2\n\
                  ada,,Needs Grading\nbo,,Needs Grading(4.00)\ncy,Needs Grading,\n";
    for (file, of_cy) in [
        (
            "HW 10_ada_attempt_2027-01-31-23-59-00_Mult.asm",
            "cy: missing",
        ),
        ("ada/Mult.asm", "cy: unmatched"),
    ] {
        let files = with_hand_ins(&[(file, "D=1")]);
        files.write("/roster.csv", roster);
        assert_eq!(
            choices(&read(&files, "class", Some("roster.csv")).unwrap()),
            ["ada/Mult.asm", "bo: unmatched", of_cy]
        );
    }
}

#[test]
fn a_folder_called_venv_is_read_apart_from_a_virtual_environments_own_files() {
    let environment = [
        ("venv/pyvenv.cfg", ""),
        ("venv/lib/Mult.asm", "D=0"),
        ("ada/venv/Lib/Mult.asm", "D=0"),
        ("ada/venv/Mult.asm", "D=1"),
    ];
    let student = [("ada/Mult.asm", "D=1"), ("venv/Mult.asm", "D=1")];
    for (hand_ins, expected) in [
        (&environment[..], &["ada/venv/Mult.asm"][..]),
        (&student[..], &["ada/Mult.asm", "venv/Mult.asm"][..]),
    ] {
        let files = with_hand_ins(hand_ins);
        let entries = hand_ins.iter().map(|(path, text)| (*path, text.as_bytes()));
        files.write("/all.zip", zip(&Vec::from_iter(entries)));
        for download in ["class", "all.zip"] {
            assert_eq!(choices(&read(&files, download, None).unwrap()), expected);
        }
    }
}
