//! A cache with one entry in its index, another in a waiting batch, and a ledger that names the second.

use std::fs;

use serde_json::json;

use crate::support::rig::{Files, ONE};
use crate::support::{Project, copy_tree, repository, storing, tree};

const ENTRIES: u64 = 2;

/// The ledger is renamed to be this project's own, so that a build has to read it.
fn with_the_old_cache() -> Project {
    let project = Project::cold();
    copy_tree(
        &repository("cache-schema/frozen/with-batch"),
        &project.cache,
    );
    let ledger = project
        .stored("ledgers")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let own_name = blake3::hash(project.root.as_os_str().as_encoded_bytes()).to_string();
    fs::rename(&ledger, ledger.with_file_name(own_name)).unwrap();
    assert_eq!(tree(&project.stored("waiting")).len(), 1);
    project
}

fn blobs_and_ledgers(project: &Project) -> [Files; 2] {
    ["blobs", "ledgers"].map(|folder| tree(&project.stored(folder)))
}

#[track_caller]
fn expect_no_damage(project: &Project) {
    assert_eq!(
        project.json(&["cache", "verify"]).expect_status(0).events[0]["damage"],
        json!([])
    );
}

#[test]
fn each_cache_command_finds_it_whole() {
    for command in ["stats", "verify", "gc"] {
        let project = with_the_old_cache();
        let before = blobs_and_ledgers(&project);
        project.json(&["cache", command]).expect_status(0);
        assert_eq!(project.stat("entries"), ENTRIES, "after {command}");
        assert_eq!(project.stat("blobs"), before[0].len() as u64);
        expect_no_damage(&project);
        assert!(
            blobs_and_ledgers(&project) == before,
            "{command} dropped something"
        );
    }
}

#[test]
fn a_build_adds_to_it_and_loses_nothing() {
    let project = with_the_old_cache();
    let [old_blobs, old_ledgers] = blobs_and_ledgers(&project);
    // The ledger remembers an error under this name.
    project
        .write(ONE, storing(1))
        .write("programs/bad.asm", storing(2));
    let report = project.test().expect_status(0);
    assert_eq!(
        report.verdicts(),
        [("hack16/bad", "pass"), ("hack16/one", "pass")]
    );
    assert!(
        report.of("warning").is_empty() && report.stderr.is_empty(),
        "{report:?}"
    );
    assert_eq!(project.test().expect_status(0).count("cached"), 2);
    expect_no_damage(&project);

    // Collection removes each blob that no entry needs, so the old entries are still there.
    project.json(&["cache", "gc"]).expect_status(0);
    let [blobs, ledgers] = blobs_and_ledgers(&project);
    assert!(old_blobs.keys().all(|blob| blobs.contains_key(blob)));
    assert!(
        ledgers.keys().eq(old_ledgers.keys()) && ledgers != old_ledgers,
        "the build used another ledger"
    );
}
