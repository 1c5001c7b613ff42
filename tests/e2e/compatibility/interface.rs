//! Commands, options, exit statuses, written files and JSON fields.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Project, tree};

/// A line for each command: its words, a colon, and each option that it took, with a value if it needed one.
const OPTIONS: &str = include_str!("options.txt");
/// The files of a project, by their path.
const PROJECT: &str = include_str!("project.json");
/// Commands that were run in that project one after another, with `--format json`.
const RUNS: &str = include_str!("runs.jsonl");
/// Each field that those runs wrote, with its type.
const FIELDS: &str = include_str!("fields.txt");

#[test]
#[ignore = "slow"]
fn every_command_still_takes_each_of_its_options() {
    let project = Project::cold();
    // Arguments are read from the left, so a wrong one is refused before `--help` is reached.
    let is_taken = |arguments: &str| {
        let words: Vec<_> = arguments
            .split_whitespace()
            .skip(1)
            .chain(["--help"])
            .collect();
        project.run(&words).status == 0
    };
    for wrong in [
        "hackbuild no-such-command",
        "hackbuild test --no-such-option",
        "hackbuild test --comments most",
        // A command refuses an option of other commands for which it has no use.
        "hackbuild check --quick",
        "hackbuild check --comments none",
        "hackbuild check --max-steps 2",
        "hackbuild check --require-assertions",
        "hackbuild check --standard",
        "hackbuild assemble --quick",
        "hackbuild assemble --fail-fast",
        "hackbuild assemble --jobs 2",
        "hackbuild assemble --timeout 2",
        "hackbuild assemble --remote-read-only",
    ] {
        assert!(!is_taken(wrong), "{wrong}");
    }
    for line in OPTIONS.lines() {
        let (command, options) = line.split_once(": ").unwrap();
        for option in options.split(", ") {
            assert!(
                is_taken(&format!("{command} {option}")),
                "{command} {option}"
            );
        }
    }
}

#[derive(Deserialize)]
struct Recorded {
    arguments: String,
    status: i32,
    verdicts: Vec<String>,
    /// Files that were not there before.
    writes: Vec<String>,
}

#[test]
fn each_recorded_run_has_its_status_its_verdicts_its_files_and_its_fields() {
    let project = Project::new();
    for (path, text) in serde_json::from_str::<BTreeMap<String, String>>(PROJECT).unwrap() {
        project.write(path, text);
    }
    let mut fields = BTreeSet::new();
    for line in RUNS.lines() {
        let recorded: Recorded = serde_json::from_str(line).unwrap();
        println!("hackbuild {}", recorded.arguments);
        let report = project
            .json(&recorded.arguments.split(' ').collect::<Vec<_>>())
            .expect_status(recorded.status);
        let verdicts: Vec<_> = report
            .verdicts()
            .iter()
            .map(|(test, verdict)| format!("{test} {verdict}"))
            .collect();
        assert_eq!(verdicts, recorded.verdicts);
        let files = tree(&project.root);
        for path in &recorded.writes {
            assert!(files.contains_key(path), "{path} was not written");
        }
        for event in &report.events {
            collect_fields(event["event"].as_str().unwrap(), event, &mut fields);
        }
    }
    let missing: Vec<_> = FIELDS
        .lines()
        .filter(|field| !fields.contains(*field))
        .collect();
    assert!(missing.is_empty(), "no run wrote {missing:#?}");
}

fn collect_fields(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return,
        Value::Object(members) => {
            return members.iter().for_each(|(name, member)| {
                collect_fields(&format!("{path}.{name}"), member, fields)
            });
        }
        Value::Array(items) => {
            items
                .iter()
                .for_each(|item| collect_fields(&format!("{path}[]"), item, fields));
            "array"
        }
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    fields.insert(format!("{path}: {kind}"));
}
