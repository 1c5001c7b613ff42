//! Caches that earlier versions wrote still open. `cache-schema/README.md` describes each sample.

use std::fs;

use serde_json::json;

use crate::support::rig::{Files, ONE};
use crate::support::{Project, copy_tree, repository, storing, tree};

struct Sample {
    /// The sample's folder in `cache-schema/frozen`.
    folder: &'static str,
    entries: u64,
    waiting_batches: usize,
}

/// One entry is in the index, and the other is in a waiting batch. The ledger names the second.
const WITH_BATCH: Sample = Sample {
    folder: "with-batch",
    entries: 2,
    waiting_batches: 1,
};

/// Two entries are in the index, and the other two are only in the ledger's `(unfiled)` record.
const WITH_UNFILED: Sample = Sample {
    folder: "with-unfiled",
    entries: 4,
    waiting_batches: 0,
};

/// Returns a project whose cache is a copy of `sample`. The sample's ledger, which is its verdict
/// cache, is renamed to belong to this project, so that a build has to read it.
fn project_with(sample: &Sample) -> Project {
    let project = Project::cold();
    copy_tree(
        &repository("cache-schema/frozen").join(sample.folder),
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
    let waiting = fs::read_dir(project.stored("waiting")).map_or(0, Iterator::count);
    assert_eq!(waiting, sample.waiting_batches);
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

fn each_cache_command_finds_it_whole(sample: &Sample) {
    for command in ["stats", "verify", "gc"] {
        let project = project_with(sample);
        let before = blobs_and_ledgers(&project);
        project.json(&["cache", command]).expect_status(0);
        assert_eq!(project.stat("entries"), sample.entries, "after {command}");
        assert_eq!(project.stat("blobs"), before[0].len() as u64);
        expect_no_damage(&project);
        assert!(
            blobs_and_ledgers(&project) == before,
            "{command} dropped something"
        );
    }
}

fn a_build_adds_to_it_and_loses_nothing(sample: &Sample) {
    let project = project_with(sample);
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

#[test]
fn a_cache_with_a_waiting_batch_opens() {
    each_cache_command_finds_it_whole(&WITH_BATCH);
    a_build_adds_to_it_and_loses_nothing(&WITH_BATCH);
}

#[test]
fn a_cache_with_unfiled_results_opens() {
    each_cache_command_finds_it_whole(&WITH_UNFILED);
    a_build_adds_to_it_and_loses_nothing(&WITH_UNFILED);
}
