//! `hackbuild grade`.

mod decisions;
mod detection;
mod downloads;
mod feedback;
mod generated;
mod gradebook;
mod lateness;
mod platforms;
mod reports;
mod review;
mod rosters;
mod suites;
mod tools;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use crate::cases::MULT;
use crate::support::{Project, Run};

const TEMPLATE: &str = "// Put your code here.\n";

/// Right on the first of the script's three rows only.
fn wrong() -> String {
    MULT.replace("M=D+M", "M=D")
}

/// `suite/04/mult/Mult.tst`, with a solution of the teacher's beside it.
fn with_suite() -> Project {
    let (project, scripted) = (Project::cold(), crate::causes::scripted(MULT));
    for name in ["Mult.tst", "Mult.cmp"] {
        project.write(format!("suite/04/mult/{name}"), scripted.read(name));
    }
    project.write(
        "suite/04/mult/Mult.asm",
        format!("// the secret solution\n{MULT}"),
    );
    project
}

/// A suite with two cases, and a student who passes both.
fn with_cases() -> Project {
    let project = Project::cold();
    project
        .write(
            "suite/Mult.cases",
            ".case R0 = 2, R1 = 3 => R2 == 6\n.case R0 = 1, R1 = 3 => R2 == 3\n",
        )
        .write("class/ada/Mult.asm", MULT);
    project
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let options = zip::write::SimpleFileOptions::default();
        match name.strip_suffix('/') {
            Some(folder) => zip.add_directory(folder, options).unwrap(),
            None => zip
                .start_file(*name, options)
                .and_then(|()| Ok(zip.write_all(bytes)?))
                .unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

fn tar_gz(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, *bytes).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// The rows of a CSV report, each with its cells by their headings.
fn csv_rows(project: &Project, name: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(project.path(name))
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Grades into a CSV file. Returns a text such as `ada 1, bo review, cy missing`, and the run.
pub fn marks(project: &Project, arguments: &[&str]) -> (String, Run) {
    let run = project.run(&[&["grade", "suite", "--csv", "marks.csv"], arguments].concat());
    run.expect_status(0);
    let mut marks = Vec::new();
    for row in csv_rows(project, "marks.csv") {
        assert_eq!(
            row["points"].is_empty(),
            row["status"] == "review",
            "{row:?}"
        );
        marks.push(format!(
            "{} {}",
            row["student"],
            row[if row["status"] == "graded" {
                "points"
            } else {
                "status"
            }]
        ));
    }
    (marks.join(", "), run)
}

/// Each student's verdicts or reasons, in the order of the tests' names; and the run.
fn grade(project: &Project, arguments: &[&str]) -> (BTreeMap<String, String>, Run) {
    let run = project.run(&[&["grade", "--format", "json", "suite"], arguments].concat());
    let events: Vec<serde_json::Value> = run
        .expect_status(0)
        .stdout
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let mut verdicts: Vec<_> = events
        .iter()
        .filter(|event| event["event"] == "verdict")
        .collect();
    assert_eq!(events[0]["expected"], verdicts.len());
    verdicts.sort_by_key(|event| event["test"].as_str());
    let mut words = BTreeMap::<_, Vec<_>>::new();
    for event in verdicts {
        let word = event["reason"]
            .as_str()
            .or(event["verdict"].as_str())
            .unwrap();
        words
            .entry(event["student"].as_str().unwrap().to_owned())
            .or_default()
            .push(word);
    }
    (
        words
            .into_iter()
            .map(|(student, words)| (student, words.join(" ")))
            .collect(),
        run,
    )
}

/// Each student's name ends in what they should get, as in `ada pass`.
#[track_caller]
fn expect_as_named(results: &BTreeMap<String, String>, students: usize) {
    assert!(
        results.len() == students && results.iter().all(|(name, words)| name.ends_with(words)),
        "{results:#?}"
    );
}
