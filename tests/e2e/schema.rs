//! `cache-schema/` against what the code writes, and its frozen cache against what the code reads.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::rig::{ONE, TEST};
use crate::support::stored::{Digest, Entry, Output};
use crate::support::{Project, copy_tree, repository, storing, tree};

fn schema(name: &str) -> Value {
    serde_json::from_slice(
        &fs::read(repository(&format!("cache-schema/{name}.schema.json"))).unwrap(),
    )
    .unwrap()
}

/// Readers must allow for new fields, but the schema must name all that this version writes.
fn close(schema: &mut Value) {
    if let Some(object) = schema.as_object_mut() {
        object.values_mut().for_each(close);
        if object.contains_key("properties") {
            object.insert("additionalProperties".into(), false.into());
        }
    }
}

#[track_caller]
fn check(schema: &Value, value: &Value) {
    jsonschema::validate(schema, value).unwrap_or_else(|error| panic!("{error} in {value}"));
}

/// Reads every entry, its record and its blobs as the README says to. Returns the stages, sorted.
fn read_whole(project: &Project) -> Vec<String> {
    let index = sled::Config::new()
        .segment_size(1 << 16)
        .path(project.stored("index"))
        .open()
        .unwrap();
    let filter = fs::read(project.stored("index/filter")).unwrap();
    let mut stages = Vec::new();
    for (name, bucket) in index.scan_prefix("b").map(Result::unwrap) {
        let rows: Vec<(Digest, (Entry, u64))> = postcard::from_bytes(&bucket).unwrap();
        for (key, (entry, _used)) in rows {
            assert_eq!(name, [b'b', key[0], key[1] & 0xF8]);
            let block =
                u64::from_be_bytes(*key.first_chunk().unwrap()) as usize % (filter.len() / 64);
            let is_set =
                |pair: &[u8]| filter[block * 64 + pair[0] as usize % 64] >> (pair[1] % 8) & 1 == 1;
            assert!(key[8..].chunks(2).all(is_set));

            let record = project.record_of(&entry);
            assert_eq!(record.key().as_bytes(), &key);
            let mut blobs = Vec::new();
            for output in record.outputs.values() {
                let is_large = project.content_of(output).len() >= 32 << 10;
                assert_eq!(is_large, matches!(output, Output::Blob(_)));
                if let Output::Blob(digest) = output {
                    blobs.push(*digest);
                }
            }
            assert_eq!(blobs, entry.1);
            let description: Value = serde_json::from_slice(&record.description).unwrap();
            check(&schema("description"), &description);
            stages.push(description["stage"].as_str().unwrap().to_owned());
        }
    }
    stages.sort();
    stages
}

#[test]
fn stored_records_fit_their_schemas() {
    let project = Project::with_one();
    project.test().expect_status(0);
    // This files what is waiting in a verdict cache.
    project.json(&["cache", "gc"]).expect_status(0);
    let (entries, stages) = (project.stat("entries"), read_whole(&project));
    assert_eq!(stages.len() as u64, entries);
    assert!(
        ["assemble", "driver", "sail", "cc", "run"]
            .iter()
            .all(|&stage| stages.contains(&stage.into()))
    );
}

#[test]
fn a_verdict_cache_is_laid_out_as_the_readme_says() {
    type Record<T> = (Digest, Vec<(String, Digest)>, T);
    type Batch = (Vec<(Digest, Entry)>, Vec<(Digest, u64)>, u64);
    type File<'a> = Vec<(&'a str, Option<u64>, &'a [u8])>;

    let project = Project::with_one();
    project.test().expect_status(0);
    project
        .json(&["test", "--quick", "--profile", "hack32"])
        .expect_status(0);
    let name = blake3::hash(project.root.as_os_str().as_encoded_bytes()).to_hex();
    let bytes = fs::read(project.stored("verdicts").join(name.as_str())).unwrap();
    assert_eq!(blake3::hash(&bytes[32..]).as_bytes(), &bytes[..32]);
    let (records, rest): (File, _) = postcard::take_from_bytes(&bytes[32..]).unwrap();
    assert!(rest.is_empty());
    let record = |name: &str| *records.iter().find(|record| record.0 == name).expect(name);

    assert!(record("Driver hack16/one").1.is_some() && record("Runner hack32/one").1.is_none());
    let (_, nodes, ()): Record<()> = postcard::from_bytes(record("Runner hack32/one").2).unwrap();
    assert_eq!(
        Vec::from_iter(nodes.iter().map(|(stage, _)| stage)),
        ["assemble", "runner"]
    );
    let (.., outputs): Record<Vec<(String, Output)>> =
        postcard::from_bytes(record("(hack16 model) memo").2).unwrap();
    assert!(
        outputs
            .iter()
            .any(|(_, output)| !project.content_of(output).is_empty())
    );
    let (key, _, (entries, uses, _)): Record<Batch> =
        postcard::from_bytes(record("(unfiled)").2).unwrap();
    assert_eq!(&key, blake3::hash(b"batch 2").as_bytes());
    for (_, key) in &nodes {
        let (_, entry) = entries.iter().find(|entry| entry.0 == *key).unwrap();
        assert_eq!(project.record_of(entry).key().as_bytes(), key);
        assert!(uses.iter().any(|used| used.0 == *key));
    }
}

#[test]
fn the_frozen_cache_is_read_whole() {
    let project = Project::cold();
    copy_tree(
        &repository("cache-schema/frozen/with-packs"),
        &project.cache,
    );
    let kept = || ["blobs", "verdicts"].map(|folder| tree(&project.stored(folder)));
    let frozen = kept();
    assert_eq!(
        project.json(&["cache", "verify"]).expect_status(0).events[0]["damage"],
        json!([])
    );
    // Collection drops a verdict cache unless it can read it and finds each node that it names.
    project.json(&["cache", "gc"]).expect_status(0);
    assert!(kept() == frozen && frozen.iter().all(|files| files.len() == 1));
    assert_eq!(
        read_whole(&project),
        ["assemble", "assemble", "assemble", "runner"]
    );
}

#[test]
#[ignore = "slow"]
fn every_event_fits_the_schema_and_has_no_field_that_it_does_not_name() {
    let project = Project::with_one();
    project
        .write("programs/bad.asm", "D=D*A\nd=m\n")
        .write("programs/wrong.asm", storing(1) + ".assert R0 == 2\n");
    project
        .write("suite/P.cases", ".case => D == 0\n")
        .write("class/a/P.asm", "HALT\n")
        .write("class/b/P.asm", "D=1\n");
    let commands: [&[&str]; 14] = [
        &["grade", "suite", "class"],
        &TEST,
        &["test", "--quick", "--sample", "2"],
        &[
            "run",
            ONE,
            "--quick",
            "--trace-steps",
            "2",
            "--coverage",
            "lcov.info",
        ],
        &["assemble", "one", "-o", "/dev/full"],
        &["explain"],
        &["graph"],
        &["list"],
        &["init", "new", "--model"],
        &[
            "-C",
            "new",
            "test",
            "tests/sail/hack16/control.sail",
            "--coverage",
            "lcov.info",
        ],
        &["toolchain", "show"],
        &["cache", "stats"],
        &["cache", "verify"],
        &["cache", "gc"],
    ];
    let open = schema("event");
    let mut closed = open.clone();
    close(&mut closed["$defs"]);
    let mut unseen: BTreeSet<_> = open["$defs"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    for mut event in commands
        .into_iter()
        .flat_map(|command| project.json(command).events)
    {
        let kind = event["event"].as_str().unwrap();
        assert!(open["$defs"].get(kind).is_some(), "{event}");
        check(&closed, &event);
        if unseen.remove(kind) {
            event["added_later"] = true.into();
            assert!(jsonschema::is_valid(&open, &event) && !jsonschema::is_valid(&closed, &event));
        }
    }
    // These come only from `play`, from an install, and from a verdict cache that cannot be saved.
    assert!(
        unseen.is_subset(&["listening", "note", "warning"].into()),
        "{unseen:?}"
    );
}
