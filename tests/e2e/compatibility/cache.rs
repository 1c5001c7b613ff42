//! Caches that earlier releases wrote are migrated whole. `cache-schema/README.md` describes each
//! sample.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::support::rig::{Damage, ONE};
use crate::support::{Project, copy_tree, repository, storing, tree};

/// The folder of each sample in `cache-schema/frozen`, and its number of entries.
const SAMPLES: [(&str, u64); 3] = [
    ("hackbuild-v1", 2),
    ("with-batch/hackbuild-v1", 2),
    ("with-unfiled/hackbuild-v1", 4),
];

/// Returns a project whose cache is a copy of `sample`, and the contents of the sample's blobs.
fn project_with(sample: &str) -> (Project, BTreeSet<Vec<u8>>) {
    let project = Project::cold();
    let old = project.cache.join("hackbuild-v1");
    copy_tree(&repository("cache-schema/frozen").join(sample), &old);
    (project, tree(&old.join("blobs")).into_values().collect())
}

/// Returns every description and every output in the present format.
fn contents(project: &Project) -> BTreeSet<Vec<u8>> {
    let mut contents = BTreeSet::new();
    for record in project.records() {
        let outputs = record.outputs.values();
        contents.extend(outputs.map(|output| project.content_of(output)));
        contents.insert(record.description);
    }
    contents
}

#[track_caller]
fn expect_finished_without_damage(project: &Project) {
    assert!(!project.cache.join("hackbuild-v1").exists());
    assert_eq!(
        project.json(&["cache", "verify"]).expect_status(0).events[0]["damage"],
        json!([])
    );
}

#[test]
fn each_cache_command_finds_an_old_cache_whole() {
    for (sample, entries) in SAMPLES {
        for command in ["stats", "verify", "gc"] {
            let (project, old_contents) = project_with(sample);
            project.json(&["cache", command]).expect_status(0);
            expect_finished_without_damage(&project);
            assert_eq!(project.stat("entries"), entries, "{sample} {command}");
            assert!(contents(&project) == old_contents, "{sample} {command}");
        }
    }
}

#[test]
fn a_build_adds_to_an_old_cache_and_loses_nothing() {
    for (sample, _) in SAMPLES {
        let (project, old_contents) = project_with(sample);
        project.write(ONE, storing(1));
        let test = || project.json(&["test", "--quick", "--profile", "hack16"]);
        let report = test().expect_status(0);
        assert!(
            report.of("warning").is_empty() && report.stderr.is_empty(),
            "{report:?}"
        );
        expect_finished_without_damage(&project);
        assert_eq!(test().expect_status(0).count("cached"), 1);
        // Collection removes each record that has no entry, so the old entries are in the index.
        project.json(&["cache", "gc"]).expect_status(0);
        assert!(contents(&project).is_superset(&old_contents), "{sample}");
    }
}

#[test]
fn the_times_of_use_are_migrated() {
    // A copied verdict cache counts as used now, and so does the node that it names. The other
    // entry was last used when the sample was made.
    let (project, _) = project_with(SAMPLES[1].0);
    for (age, entries) in [("50years", 2), ("1hour", 1)] {
        project
            .json(&["cache", "gc", "--max-age", age])
            .expect_status(0);
        assert_eq!(project.stat("entries"), entries);
    }
}

#[test]
fn damage_to_any_file_of_an_old_cache_is_not_migrated() {
    let (sample, entries) = SAMPLES[1];
    let files = tree(&repository("cache-schema/frozen").join(sample));
    for name in files.keys().filter(|name| !files[*name].is_empty()) {
        let (project, old_contents) = project_with(sample);
        Damage::Garbage.apply(&project.cache.join("hackbuild-v1").join(name));
        let migrated = project.stat("entries");
        expect_finished_without_damage(&project);
        assert!(contents(&project).is_subset(&old_contents), "{name}");
        let holds_a_result = name.starts_with("blobs") || name.starts_with("waiting");
        assert!(!holds_a_result || migrated < entries, "{name}");
    }
}

#[test]
fn an_old_cache_that_its_release_holds_is_migrated_later() {
    let (sample, entries) = SAMPLES[2];
    let (project, _) = project_with(sample);
    let held = fs::File::create(project.cache.join("hackbuild-v1/index.lock")).unwrap();
    held.lock().unwrap();
    project.write(ONE, storing(1));
    project
        .json(&["assemble", "one", "-o", "one.hack"])
        .expect_status(0);
    held.unlock().unwrap();
    assert_eq!(project.stat("entries"), entries + 1);
    expect_finished_without_damage(&project);
}
