//! What the store does besides storing results: it keeps to its limit, and cleans up after itself.

use super::*;

#[test]
fn closing_a_store_that_has_outgrown_its_limit_evicts_the_oldest_results() {
    let cache = Cache::new();
    let store = cache.open();
    for (index, name) in (0..).zip(["a", "b", "c", "d", "e", "f", "g", "h"]) {
        cache.pass(1);
        put_large(&store, name, index);
    }
    store.file_results(false, LARGE).unwrap();
    store.close(600_000).unwrap();
    assert!(cache.open().stats(LOCK_TIMEOUT).unwrap().bytes <= 600_000);
    assert!(cache.get("p", "a").is_err() && cache.get("p", "h").is_ok());
}

#[test]
fn the_scratch_folder_of_a_killed_process_is_removed_and_that_of_a_live_process_is_not() {
    let cache = Cache::new();
    let [live, later] = [cache.open(), cache.open()];
    let in_use = live.scratch.fresh_path().unwrap();
    std::fs::write(&in_use, "work").unwrap();
    assert!(cache.layout.tag().exists());
    assert!(!live.scratch.take_found_abandoned());

    // A killed process releases its lock and leaves its files.
    let dead = cache.layout.scratch().join("dead");
    std::fs::create_dir(&dead).unwrap();
    std::fs::write(dead.with_extension("lock"), "").unwrap();
    later.scratch.fresh_path().unwrap();
    assert!(later.scratch.take_found_abandoned());
    assert!(!dead.exists() && in_use.exists());

    live.scratch.remove();
    assert!(!in_use.exists());
}

#[test]
fn a_file_in_the_place_of_one_of_the_caches_folders_is_replaced() {
    let cache = Cache::new();
    std::fs::create_dir_all(cache.layout.root()).unwrap();
    for folder in [
        cache.layout.scratch(),
        cache.layout.blobs(),
        cache.layout.packs(),
    ] {
        std::fs::write(folder, "damage").unwrap();
    }
    cache.build("p", false, |store, _| put_large(store, "a", 0));
    assert!(cache.get("p", "a").is_ok());
}

#[test]
fn a_record_that_a_build_keeps_or_writes_again_does_not_expire() {
    let cache = Cache::new();
    let names = ["kept", "same", "left"];
    cache.build("p", false, |_, verdicts| {
        names.map(|name| verdicts.put(name.into(), &record(name)))
    });
    for new in ["first", "second"] {
        cache.pass(20 * DAY);
        cache.build("p", false, |_, verdicts| {
            // Records expire only when the file is rewritten.
            verdicts.put(new.into(), &record(new));
            verdicts.keep("kept");
            verdicts.put("same".into(), &record("same"));
        });
    }
    let found = cache.build("p", false, |_, verdicts| {
        names.map(|name| verdicts.get::<u8>(name, key("inputs")).is_some())
    });
    assert_eq!(found, [true, true, false]);
}
