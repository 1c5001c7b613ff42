//! The store in a temporary folder, with a clock that the test sets.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::index::Batch;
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
    cache.build("p", false, |store, _| put(store, "a"));
    assert_eq!(
        (cache.get("p", "a"), cache.get("p", "b")),
        (Ok(outcome("a")), Err(Miss::Unknown))
    );
    let digest = Blob::new("a").digest();
    std::fs::write(cache.layout.blob(digest), "damaged").unwrap();
    assert_eq!(cache.get("p", "a"), Err(Miss::LostBlob(digest)));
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
    cache
        .open()
        .collect(
            Budget {
                bytes: LARGE,
                age: Some(Duration::from_millis(2 * DAY)),
            },
            LOCK_TIMEOUT,
        )
        .unwrap();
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
fn a_batch_that_the_first_release_left_waiting_is_taken_in_unless_it_is_damaged() {
    for is_damaged in [false, true] {
        let cache = Cache::new();
        let first = cache.open();
        put(&first, "a");
        let batch: Batch = first.file_results(true, LARGE).unwrap();
        let json = Blob::new(serde_json::to_vec(&batch).unwrap());
        let text = json.text().replace(
            r#""status":0"#,
            if is_damaged {
                r#""status":1"#
            } else {
                r#""status":0"#
            },
        );
        crate::files::write_new(
            &cache
                .layout
                .root()
                .join("waiting")
                .join(json.digest().to_string()),
            text.as_bytes(),
        )
        .unwrap();
        assert_eq!(
            cache.open().verify(LOCK_TIMEOUT).unwrap().len(),
            usize::from(is_damaged)
        );
        assert_eq!(cache.get("p", "a").is_ok(), !is_damaged);
    }
}
