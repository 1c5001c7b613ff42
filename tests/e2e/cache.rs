//! The `cache` commands, the size limit, and what they and `clean` leave alone.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::rig::{Damage, ONE};
use crate::support::{Project, storing, tree};

/// Caches about 100 kB with no tool, and says whether it was there already.
fn assemble(project: &Project, value: u32) -> bool {
    project.write(ONE, "INC R0\n".repeat(1000) + &storing(value));
    project
        .json(&["assemble", "one", "-o", "one.hack"])
        .expect_status(0)
        .ran()
        .is_empty()
}

fn size_on_disk(project: &Project) -> u64 {
    ["blobs", "index", "packs", "verdicts"]
        .iter()
        .flat_map(|name| tree(&project.stored(name)))
        .map(|file| file.1.len().next_multiple_of(4096) as u64)
        .sum()
}

#[test]
fn verify_reports_damage_once_and_gc_goes_by_age() {
    let project = Project::cold();
    assert_eq!(
        (project.stat("entries"), project.cache.exists()),
        (0, false)
    );
    assert!(!assemble(&project, 1) && !assemble(&project, 2));
    assert_eq!(
        (project.stat("entries"), project.stat("blobs")),
        (2, tree(&project.stored("blobs")).len() as u64)
    );
    let image = blake3::hash(project.read("one.hack").as_bytes()).to_hex();
    Damage::Flip(500).apply(&project.stored("blobs").join(image.as_str()));
    project
        .run(&["cache", "verify"])
        .expect_status(1)
        .expect_text(&format!("blob {image} does not match"));
    project.run(&["cache", "verify"]).expect_status(0);
    assert!(assemble(&project, 1) && !assemble(&project, 2));
    project
        .run(&["cache", "gc", "--max-age", "1day"])
        .expect_text("removed 0 entries");
    project
        .run(&["cache", "gc", "--max-age", "0s"])
        .expect_text("removed 2 entries");
    assert_eq!(size_on_disk(&project), 0);
}

#[test]
#[ignore = "slow"]
fn the_limit_holds_and_spares_what_is_in_use_even_after_the_index_is_lost() {
    let mut project = Project::cold();
    project
        .environment
        .insert("HACKBUILD_CACHE_MAX_SIZE", "1000000".into());
    assemble(&project, 0);
    for value in 1..24 {
        assert!(
            !assemble(&project, value) && size_on_disk(&project) <= 1_000_000,
            "{value}"
        );
        assert!(assemble(&project, 0), "{value}");
    }
    assert!(!assemble(&project, 1));
    for value in 24..40 {
        let _ = fs::remove_dir_all(project.stored("index"));
        assert!(
            !assemble(&project, value) && size_on_disk(&project) <= 1_000_000,
            "{value}"
        );
    }
}

#[test]
fn a_use_that_only_the_verdict_cache_saw_counts() {
    let project = Project::cold();
    // An assembly error is remembered, and needs no tool.
    let test = || {
        project
            .json(&["test", "bad.asm", "--profile", "hack16"])
            .expect_status(1)
            .count("cached")
    };
    project.write("bad.asm", "D=D*A\n");
    assert_eq!((test(), assemble(&project, 1)), (0, false));
    let index = tree(&project.stored("index"));
    assert!(test() == 1 && tree(&project.stored("index")) == index);
    let limit = (project.stat("bytes") - 20_000).to_string();
    project
        .run(&["cache", "gc", "--max-size", &limit])
        .expect_text("removed 1 entries");
    project.forget_verdicts();
    assert_eq!((test(), assemble(&project, 1)), (1, false));
}

#[test]
fn many_small_results_take_few_files_and_no_more_space_than_is_reported() {
    let project = Project::cold();
    for value in 0..300 {
        project.write(format!("programs/p{value}.asm"), storing(value));
    }
    project.json(&["test", "--quick"]).expect_status(0);
    let files = walkdir::WalkDir::new(&project.cache).into_iter();
    let blocks = files.map(|file| fs::metadata(file.unwrap().path()).unwrap().blocks());
    let blocks = Vec::from_iter(blocks);
    assert!(project.stat("entries") >= 600 && blocks.len() < 30);
    assert!(blocks.iter().sum::<u64>() * 512 <= project.stat("bytes") / 4 * 5);
}

#[test]
fn other_files_and_a_newer_cache_are_left_alone() {
    let project = Project::cold();
    let blob = format!("blobs/{}", "0".repeat(64));
    for name in [
        "notes",
        "index/db",
        &blob,
        &format!("hackbuild-v3/{blob}"),
        "hackbuild-v3/index/db",
        "hackbuild-v2/blobs/notes",
        "hackbuild-v2/packs/ABC",
    ] {
        project.write(project.cache.join(name), name);
    }
    let theirs = tree(&project.cache);
    assemble(&project, 1);
    for command in ["stats", "verify", "gc", "clear"] {
        project.run(&["cache", command]).expect_status(0);
    }
    let mut left = tree(&project.cache);
    left.retain(|name, _| !name.ends_with(".lock") && !name.ends_with("CACHEDIR.TAG"));
    assert!(left == theirs, "{:?}", left.keys());
}

#[test]
fn clean_removes_only_closures_from_a_linked_folder() {
    let project = Project::cold();
    let linked = project.outside.join("linked");
    for name in [
        "notes",
        ".staging/notes",
        "hack16/notes",
        "hack16/asm/mine/notes",
    ] {
        project.write(linked.join(name), name);
    }
    let theirs = tree(&linked);
    std::os::unix::fs::symlink(&linked, project.path(".build")).unwrap();
    project
        .write(ONE, storing(1))
        .json(&["assemble", "one"])
        .expect_status(0);
    assert!(linked.join("hack16/asm/one/one.hack").is_file());
    project.run(&["clean"]).expect_status(0);
    assert!(tree(&linked) == theirs && project.path(".build").is_symlink());
}
