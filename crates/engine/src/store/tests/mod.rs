//! The store in a temporary folder, with a clock that the test sets.

mod housekeeping;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::{Budget, Clock, Layout, Miss, Store, VerdictRecord};
use crate::digest::Blob;
use crate::graph::{Description, Key, Outcome};
use crate::sys::Lock;

const DAY: u64 = 24 * 3600 * 1000;
const LARGE: u64 = 1 << 30;
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

struct Cache {
    layout: Layout,
    time: Arc<AtomicU64>,
    _folder: tempfile::TempDir,
}

impl Cache {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            layout: Layout::under(folder.path()),
            time: Arc::new((1000 * DAY).into()),
            _folder: folder,
        }
    }

    /// Opens the same cache again, as another process would.
    fn open(&self) -> Store {
        let time = self.time.clone();
        Store::open(&self.layout, Clock(Arc::new(move || time.load(SeqCst))))
    }

    fn pass(&self, milliseconds: u64) {
        self.time.fetch_add(milliseconds, SeqCst);
    }

    /// Simulates one build of the project at `root`, from reading its verdict cache to saving it.
    fn build<T>(
        &self,
        root: &str,
        may_wait: bool,
        work: impl FnOnce(&Store, &mut super::VerdictCache) -> T,
    ) -> T {
        let store = self.open();
        let mut verdicts = store.verdict_cache(Path::new(root));
        let result = work(&store, &mut verdicts);
        verdicts
            .save(&store.file_results(may_wait, LARGE).unwrap())
            .unwrap();
        store.close(LARGE).unwrap();
        result
    }

    fn packs(&self) -> Vec<PathBuf> {
        let packs = crate::files::entries(&self.layout.packs()).unwrap();
        packs.iter().map(|pack| pack.path()).collect()
    }

    fn collect(&self, age: Option<u64>) {
        let age = age.map(Duration::from_millis);
        let budget = Budget { bytes: LARGE, age };
        self.open().collect(budget, LOCK_TIMEOUT).unwrap();
    }

    fn get(&self, root: &str, name: &str) -> Result<Outcome, Miss> {
        self.build(root, true, |store, _| store.get(key(name)).unwrap())
    }
}

fn key(name: &str) -> Key {
    Description::new(name).key()
}

fn outcome(name: &str) -> Outcome {
    Outcome::new(0, [("out", Blob::new(name))])
}

fn put(store: &Store, name: &str) {
    store.put(&Description::new(name), &outcome(name)).unwrap();
}

fn record(name: &str) -> VerdictRecord<u8> {
    VerdictRecord {
        key: key("inputs"),
        nodes: vec![("stage".into(), key(name))],
        content: 7,
    }
}

#[test]
fn each_miss_has_its_reason() {
    let cache = Cache::new();
    let large = "large".repeat(10_000);
    cache.build("p", false, |store, _| {
        put(store, "a");
        put(store, &large);
    });
    assert_eq!(cache.get("p", "a"), Ok(outcome("a")));
    assert_eq!(cache.get("p", &large), Ok(outcome(&large)));
    assert_eq!(cache.get("p", "b"), Err(Miss::NoEntry));
    let digest = Blob::new(&large).digest();
    std::fs::write(cache.layout.blob(digest), "damaged").unwrap();
    assert_eq!(cache.get("p", &large), Err(Miss::LostBlob(digest)));
    std::fs::write(&cache.packs()[0], "damaged").unwrap();
    assert_eq!(cache.get("p", "a"), Err(Miss::LostRecord));
    std::fs::remove_dir_all(cache.layout.index()).unwrap();
    assert_eq!(cache.get("p", "a"), Err(Miss::NoEntry));
}

#[test]
fn while_the_index_is_held_a_build_goes_on_and_its_results_are_filed_later() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| put(store, "old"));
    let held = Lock::take(&cache.layout.index_lock()).unwrap();
    cache.build("p", false, |store, _| {
        assert_eq!(
            (store.get(key("old")).unwrap(), store.has_just_given_up()),
            (Err(Miss::IndexHeld), true)
        );
        put(store, "new");
    });
    assert_eq!(cache.get("p", "new"), Ok(outcome("new")));
    drop(held);
    assert_eq!(cache.get("other", "new"), Err(Miss::NoEntry));
    cache.build("p", false, |store, _| put(store, "newer"));
    assert_eq!(cache.get("other", "new"), Ok(outcome("new")));
}

#[test]
fn a_stopped_process_in_the_queue_keeps_nobody_from_a_free_index() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| put(store, "a"));
    let _queued = Lock::take(&cache.layout.index_queue()).unwrap();
    assert_eq!(cache.get("p", "a"), Ok(outcome("a")));
}

#[test]
fn a_few_results_wait_in_the_verdict_cache_and_many_go_to_the_index() {
    let cache = Cache::new();
    cache.build("p", true, |store, _| put(store, "a"));
    assert_eq!(cache.get("p", "a"), Ok(outcome("a")));
    assert!(!cache.layout.index().exists());
    assert_eq!(cache.open().stats(LOCK_TIMEOUT).unwrap().entries, 1);

    cache.build("p", true, |store, _| {
        (0..200).for_each(|n| put(store, &n.to_string()))
    });
    assert_eq!(cache.get("other", "a"), Ok(outcome("a")));
    assert!(cache.build("p", true, |_, verdicts| verdicts.unfiled().is_empty()));
}

#[test]
fn results_reach_the_index_during_a_long_build() {
    let cache = Cache::new();
    let long = cache.open();
    put(&long, "a");
    cache.pass(500);
    put(&long, "b");
    assert_eq!(cache.get("p", "a"), Err(Miss::NoEntry));
    cache.pass(1);
    put(&long, "c");
    assert_eq!(cache.get("p", "a"), Ok(outcome("a")));
}

#[test]
fn collection_goes_by_last_use_through_the_index_or_through_a_record() {
    let cache = Cache::new();
    cache.build("p", false, |store, verdicts| {
        ["idle", "looked up", "recorded"]
            .iter()
            .for_each(|name| put(store, name));
        verdicts.put("test".into(), &record("recorded"));
    });
    cache.pass(3 * DAY);
    cache.build("p", false, |store, verdicts| {
        store.note_use(key("looked up"));
        assert!(verdicts.get::<u8>("test", key("inputs")).is_some());
    });
    cache.pass(DAY);
    cache.collect(Some(2 * DAY));
    assert_eq!(
        ["idle", "looked up", "recorded"].map(|name| cache.get("p", name).is_ok()),
        [false, true, true]
    );
}

#[test]
fn a_record_answers_only_to_its_key_and_goes_after_a_month_unused() {
    let cache = Cache::new();
    cache.build("p", false, |_, verdicts| {
        ["kept", "left"].map(|name| verdicts.put(name.into(), &record(name)))
    });
    for (days, is_there) in [(29, true), (2, false)] {
        cache.pass(days * DAY);
        cache.build("p", false, |_, verdicts| {
            assert!(verdicts.get::<u8>("left", key("other inputs")).is_none());
            verdicts.put(
                "kept".into(),
                &VerdictRecord {
                    content: days as u8,
                    ..record("kept")
                },
            );
        });
        assert_eq!(
            !cache
                .open()
                .verdict_cache(Path::new("p"))
                .last_nodes("left")
                .is_empty(),
            is_there
        );
    }
}

#[test]
fn a_flipped_bit_anywhere_in_a_pack_costs_exactly_one_result() {
    let cache = Cache::new();
    let names = ["a", "b"];
    cache.build("p", true, |store, _| names.map(|name| put(store, name)));
    let pack = &cache.packs()[0];
    let sound = std::fs::read(pack).unwrap();
    let store = cache.open();
    store.verdict_cache(Path::new("p"));
    for position in 0..sound.len() {
        let mut damaged = sound.clone();
        damaged[position] ^= 1;
        std::fs::write(pack, damaged).unwrap();
        let expected = if position < sound.len() / 2 {
            [Err(Miss::LostRecord), Ok(outcome("b"))]
        } else {
            [Ok(outcome("a")), Err(Miss::LostRecord)]
        };
        assert_eq!(names.map(|name| store.get(key(name)).unwrap()), expected);
    }
    assert_eq!(cache.open().verify(LOCK_TIMEOUT).unwrap().len(), 1);
    assert_eq!(cache.open().verify(LOCK_TIMEOUT).unwrap().len(), 0);
    assert_eq!(cache.get("p", "a"), Ok(outcome("a")));
}

#[test]
fn a_sound_record_of_another_key_is_a_miss() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| {
        ["a", "b"].map(|name| put(store, name))
    });
    let pack = &cache.packs()[0];
    let mut records = std::fs::read(pack).unwrap();
    let half = records.len() / 2;
    records.rotate_left(half);
    std::fs::write(pack, records).unwrap();
    assert_eq!(cache.get("p", "a"), Err(Miss::LostRecord));
}

#[test]
fn collection_merges_small_packs_and_leaves_no_evicted_bytes() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| {
        put(store, "evicted");
        cache.pass(2 * DAY);
        put(store, "filed");
    });
    cache.build("p", true, |store, _| put(store, "unfiled"));
    assert_eq!(cache.packs().len(), 2);
    cache.collect(Some(DAY));
    let packs = cache.packs();
    let bytes = std::fs::read(&packs[0]).unwrap();
    assert!(packs.len() == 1 && memchr::memmem::find(&bytes, b"evicted").is_none());
    // The verdict cache of `p` still has the old location of the unfiled result.
    for (root, name) in [("other", "filed"), ("other", "unfiled"), ("p", "unfiled")] {
        assert_eq!(cache.get(root, name), Ok(outcome(name)), "{root}");
    }
    assert_eq!(cache.open().verify(LOCK_TIMEOUT).unwrap(), [""; 0]);
    cache.collect(None);
    assert_eq!(cache.packs(), packs, "a pack without waste is not copied");
}

#[test]
fn a_build_whose_pack_is_collected_begins_another_and_files_nothing_that_is_gone() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| {
        put(store, "before");
        cache.collect(None);
        put(store, "after");
    });
    assert_eq!(cache.get("p", "before"), Err(Miss::NoEntry));
    assert_eq!(cache.get("p", "after"), Ok(outcome("after")));
    assert_eq!(cache.open().verify(LOCK_TIMEOUT).unwrap(), [""; 0]);
}

#[test]
fn the_filter_grows_with_the_index_and_verification_repairs_it() {
    let cache = Cache::new();
    let names = Vec::from_iter((0..1000).map(|number| number.to_string()));
    for names in names.chunks(500) {
        cache.build("p", false, |store, _| {
            names.iter().for_each(|name| put(store, name))
        });
    }
    let hits = || {
        cache.build("other", true, |store, _| {
            let is_hit = |name: &&String| store.get(key(name)).unwrap().is_ok();
            names.iter().filter(is_hit).count()
        })
    };
    let filter = cache.layout.index().join("filter");
    assert_eq!((hits(), filter.metadata().unwrap().len()), (1000, 8192));
    std::fs::write(&filter, [0; 8192]).unwrap();
    assert_eq!(hits(), 0);
    let damage = cache.open().verify(LOCK_TIMEOUT).unwrap();
    assert_eq!(
        (hits(), damage),
        (1000, vec!["the index was damaged".into()])
    );
}

#[test]
fn a_miss_does_not_wait_for_the_index() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| put(store, "a"));
    let _held = Lock::take(&cache.layout.index_lock()).unwrap();
    assert_eq!(cache.open().get(key("b")).unwrap(), Err(Miss::NoEntry));
}

/// Stores a result with a small output of 20 kB and a blob of 100 kB, which is the blob `shared`.
fn put_large(store: &Store, name: &str, shared: u8) {
    let outputs = [
        ("small", Blob::new([1; 20_000])),
        ("large", Blob::new([shared; 100_000])),
    ];
    let outcome = Outcome::new(0, outputs);
    store.put(&Description::new(name), &outcome).unwrap();
}

#[test]
fn collection_keeps_the_newest_results_that_fit_and_counts_a_shared_blob_once() {
    let cache = Cache::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    cache.build("p", false, |store, _| {
        for (index, name) in (0..).zip(names) {
            cache.pass(1);
            put_large(store, name, index / 2);
        }
    });
    let before = cache.open().stats(LOCK_TIMEOUT).unwrap();
    assert_eq!((before.entries, before.blobs), (8, 4));
    // Each pair of results takes 140 kB, so two pairs have to go.
    let bytes = before.bytes - 260_000;
    let budget = Budget { bytes, age: None };
    cache.open().collect(budget, LOCK_TIMEOUT).unwrap();
    let kept = names.map(|name| cache.get("p", name).is_ok());
    assert_eq!(kept, [false, false, false, false, true, true, true, true]);
    let after = cache.open().stats(LOCK_TIMEOUT).unwrap();
    assert!(after.blobs == 2 && after.bytes <= bytes);
}

#[test]
fn the_running_total_equals_the_measured_size_and_a_full_pack_is_closed() {
    let cache = Cache::new();
    cache.build("p", false, |store, _| put(store, "first"));
    let store = cache.open();
    for index in 0..250 {
        put_large(&store, &index.to_string(), index % 3);
    }
    store.file_results(false, LARGE).unwrap();
    let total = store.index.close(false).unwrap();
    assert_eq!(total, Some(store.stats(LOCK_TIMEOUT).unwrap().bytes));
    assert_eq!(cache.packs().len(), 3);
}

#[test]
fn a_result_that_has_lost_its_blob_is_removed_with_the_verdict_cache_that_names_it() {
    for verifies in [false, true] {
        let cache = Cache::new();
        for (name, shared) in [("lost", 1), ("whole", 2)] {
            cache.build(name, false, |store, verdicts| {
                put_large(store, name, shared);
                verdicts.put("test".into(), &record(name));
            });
        }
        let blob = Blob::new([1; 100_000]).digest();
        std::fs::remove_file(cache.layout.blob(blob)).unwrap();
        if verifies {
            let damage = cache.open().verify(LOCK_TIMEOUT).unwrap();
            assert_eq!(
                damage,
                [format!("entry {} has lost blob {blob}", key("lost"))]
            );
        } else {
            cache.collect(None);
        }
        let has_verdicts = |root| cache.layout.verdict_cache(Path::new(root)).exists();
        assert_eq!(["lost", "whole"].map(has_verdicts), [false, true]);
        assert_eq!(cache.get("p", "lost"), Err(Miss::NoEntry));
        assert!(cache.get("p", "whole").is_ok());
    }
}

#[test]
fn an_old_cache_that_was_not_migrated_survives_collection_until_the_cache_is_cleared() {
    let cache = Cache::new();
    let old = cache.layout.root().with_file_name("hackbuild-v1");
    std::fs::create_dir_all(old.join("blobs")).unwrap();
    let store = cache.open();
    let held = Lock::take(&old.join("index.lock")).unwrap();
    store.migrate(Duration::ZERO);
    drop(held);
    for (bytes, is_kept) in [(LARGE, true), (0, false)] {
        let budget = Budget { bytes, age: None };
        store.collect(budget, LOCK_TIMEOUT).unwrap();
        assert_eq!(old.join("blobs").exists(), is_kept);
    }
}
