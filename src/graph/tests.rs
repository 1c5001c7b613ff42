//! The engine and the scheduler, with no process and no disk.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use super::*;
use crate::digest::{Blob, Digest};

#[derive(Default)]
struct Memory(Mutex<HashMap<Key, Outcome>>);

impl Cache for Memory {
    fn get(&self, key: Key) -> anyhow::Result<Option<Outcome>> {
        Ok(self.0.lock().unwrap().get(&key).cloned())
    }

    fn put(&self, description: &Description, outcome: &Outcome) -> anyhow::Result<()> {
        self.0.lock().unwrap().insert(description.key(), outcome.clone());
        Ok(())
    }
}

impl Memory {
    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

struct Fake<F> {
    external: bool,
    runs: AtomicUsize,
    body: F,
}

fn fake<F: Fn(usize) -> Result<Computed, Fault>>(body: F) -> Fake<F> {
    Fake { external: true, runs: AtomicUsize::new(0), body }
}

impl<F: Fn(usize) -> Result<Computed, Fault>> Node for Fake<F> {
    fn describe(&self) -> Description {
        Description::new("fake")
    }

    fn run(&self) -> Result<Computed, Fault> {
        (self.body)(self.runs.fetch_add(1, SeqCst))
    }

    fn is_external(&self) -> bool {
        self.external
    }
}

fn gives(status: i32, text: &str) -> Result<Computed, Fault> {
    Ok(Computed::pure(Outcome::new(status, [("out", Blob::new(text))])))
}

fn once(cache: &Memory, mode: Mode, node: &dyn Node) -> Evaluation {
    Engine::new(cache, mode, &Cancel::default()).evaluate(node)
}

#[test]
fn the_key_is_blake3_of_the_documented_encoding() {
    let description = Description::new("cc").parameter("b", 2).parameter("a", "\"").input("x.c", Digest::of(b""));
    let encoded = format!(
        r#"{{"stage":"cc","parameters":{{"a":"\"","b":"2"}},"inputs":{{"x.c":"{}"}}}}"#,
        "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"
    );
    assert_eq!(description.encode().text(), encoded);
    assert_eq!(description.key().to_string(), blake3::hash(encoded.as_bytes()).to_string());
}

#[test]
fn moving_text_between_fields_changes_the_key() {
    let digest = Digest::of(b"x");
    let keys: std::collections::HashSet<_> = [
        Description::new("s"),
        Description::new("t"),
        Description::new("s").parameter("ab", "c"),
        Description::new("s").parameter("a", "bc"),
        Description::new("s").parameter("a", digest),
        Description::new("s").input("a", digest),
        Description::new("s").input("b", digest),
        Description::new("s").input("a", Digest::of(b"y")),
    ]
    .iter()
    .map(Description::key)
    .collect();
    assert_eq!(keys.len(), 8);
}

#[test]
fn changes_name_what_differs_and_nothing_else() {
    let (x, y) = (Digest::of(b"x"), Digest::of(b"y"));
    let common = Description::new("s").parameter("same", 1).input("kept", x);
    let before = common.clone().parameter("level", 0).input("edited", x).input("gone", x);
    let after = common.parameter("level", 2).input("edited", y).input("added", x);
    assert_eq!(
        after.changes_since(&before, str::to_uppercase),
        ["level changed from `0` to `2`", "ADDED is new", "EDITED changed", "GONE is no longer an input"]
    );
}

#[test]
fn a_pure_outcome_is_cached_whatever_its_status() {
    for (code, status) in [(0, Status::Ran), (1, Status::Failed)] {
        let (cache, node) = (Memory::default(), fake(|_| gives(code, "a")));
        assert_eq!(once(&cache, Mode::Cached, &node).status, status);
        let again = once(&cache, Mode::Cached, &node);
        assert_eq!((again.status, again.pure, again.result.unwrap().status), (Status::Cached, true, code));
        assert_eq!(node.runs.load(SeqCst), 1);
    }
}

#[test]
fn a_remote_outcome_says_so_and_is_cached() {
    for (origin, reused) in [(Origin::RemoteCache, true), (Origin::RemoteWorker, false)] {
        let (cache, node) = (Memory::default(), fake(|_| Ok(Computed { origin, ..gives(0, "a")? })));
        let evaluation = once(&cache, Mode::Cached, &node);
        assert_eq!((evaluation.status, evaluation.reused, cache.len()), (Status::Remote, reused, 1));
        assert!(once(&cache, Mode::Cached, &node).reused);
    }
}

#[test]
fn faults_and_impure_outcomes_run_once_per_build_and_are_not_cached() {
    let crash = fake(|_| Err(Fault::Crash("boom".into())));
    let impure = fake(|_| Ok(Computed { pure: false, ..gives(1, "a")? }));
    for (node, runs) in [(&crash as &dyn Node, &crash.runs), (&impure, &impure.runs)] {
        let (cache, cancel) = (Memory::default(), Cancel::default());
        let engine = Engine::new(&cache, Mode::Cached, &cancel);
        for _ in 0..2 {
            let evaluation = engine.evaluate(node);
            assert_eq!((evaluation.status, evaluation.pure), (Status::Failed, false));
        }
        assert_eq!((runs.load(SeqCst), cache.len()), (1, 0));
    }
}

#[test]
fn equal_work_asked_for_at_once_runs_once() {
    for (mode, cached) in [(Mode::Cached, 7), (Mode::Forced, 7), (Mode::Dry, 0)] {
        let (cache, cancel, start) = (Memory::default(), Cancel::default(), Barrier::new(8));
        let engine = Engine::new(&cache, mode, &cancel);
        let slow = |_| {
            std::thread::sleep(Duration::from_millis(30));
            gives(0, "a")
        };
        let node = Fake { external: false, ..fake(slow) };
        let hits = AtomicUsize::new(0);
        in_parallel(&[(); 8], 8, |()| {
            start.wait();
            hits.fetch_add(usize::from(engine.evaluate(&node).status == Status::Cached), SeqCst);
        })
        .unwrap();
        assert_eq!(hits.load(SeqCst), cached);
        assert!(mode == Mode::Dry || node.runs.load(SeqCst) == 1);
    }
}

#[test]
fn a_finished_outcome_is_left_to_the_cache() {
    let (cache, cancel, node) = (Memory::default(), Cancel::default(), fake(|_| gives(0, "a")));
    let engine = Engine::new(&cache, Mode::Cached, &cancel);
    engine.evaluate(&node);
    cache.0.lock().unwrap().clear();
    assert_eq!(engine.evaluate(&node).status, Status::Ran);
}

#[test]
fn force_reruns_once_and_names_what_differs() {
    let (cache, cancel) = (Memory::default(), Cancel::default());
    let node = fake(|run| match run {
        0 | 1 => gives(0, "a"),
        _ => Ok(Computed::pure(Outcome::new(1, [("out", Blob::new("b")), ("more", Blob::new(""))]))),
    });
    once(&cache, Mode::Cached, &node);
    assert_eq!(once(&cache, Mode::Forced, &node).differing, [""; 0]);
    let engine = Engine::new(&cache, Mode::Forced, &cancel);
    assert_eq!(engine.evaluate(&node).differing, ["out", "more", "exit status"]);
    assert_eq!(engine.evaluate(&node).result.unwrap().status, 1);
    assert_eq!(node.runs.load(SeqCst), 3);
}

#[test]
fn a_dry_run_starts_nothing_and_stores_nothing() {
    let (cache, tool) = (Memory::default(), fake(|_| gives(0, "a")));
    assert_eq!(once(&cache, Mode::Dry, &tool).result, Err(Fault::Unbuilt));
    assert_eq!(once(&cache, Mode::Dry, &Fake { external: false, ..fake(|_| gives(0, "a")) }).status, Status::Ran);
    assert_eq!((tool.runs.load(SeqCst), cache.len()), (0, 0));
    once(&cache, Mode::Cached, &tool);
    assert_eq!(once(&cache, Mode::Dry, &tool).status, Status::Cached);
}

#[test]
fn an_uncached_run_neither_reads_nor_writes() {
    let (cache, node) = (Memory::default(), fake(|_| gives(0, "a")));
    once(&cache, Mode::Uncached, &node);
    assert_eq!(cache.len(), 0);
    once(&cache, Mode::Cached, &node);
    assert_eq!(once(&cache, Mode::Uncached, &node).status, Status::Ran);
}

#[test]
fn nothing_starts_after_cancellation() {
    let (cache, cancel, node) = (Memory::default(), Cancel::default(), fake(|_| gives(0, "a")));
    cancel.clone().cancel();
    assert_eq!(Engine::new(&cache, Mode::Cached, &cancel).evaluate(&node).status, Status::Cancelled);
    assert_eq!(node.runs.load(SeqCst), 0);
}

#[test]
fn a_panic_costs_one_item_and_one_worker_keeps_the_order() {
    let seen = Mutex::new(Vec::new());
    in_parallel(&[1, 2, 3, 4], 1, |&n| if n == 2 { panic!("on purpose") } else { seen.lock().unwrap().push(n) })
        .unwrap();
    assert_eq!(*seen.lock().unwrap(), [1, 3, 4]);
}

#[test]
fn the_pool_has_exactly_the_workers_asked_for() {
    let (threads, all_in) = (Mutex::new(std::collections::HashSet::new()), Barrier::new(3));
    in_parallel(&[(); 30], 3, |()| {
        threads.lock().unwrap().insert(std::thread::current().id());
        all_in.wait();
        std::thread::sleep(Duration::from_millis(1));
    })
    .unwrap();
    assert_eq!(threads.lock().unwrap().len(), 3);
}

#[test]
fn slots_are_filled_and_never_exceeded() {
    let (slots, pair) = (Slots::new(2), Barrier::new(2));
    let (inside, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    in_parallel(&[(); 12], 6, |()| {
        let _slot = slots.take();
        most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        pair.wait();
        std::thread::sleep(Duration::from_millis(3));
        inside.fetch_sub(1, SeqCst);
    })
    .unwrap();
    assert_eq!(most.load(SeqCst), 2);
}
