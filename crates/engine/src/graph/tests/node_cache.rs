//! The node cache, with no process.

use std::cell::Cell;
use std::sync::Arc;

use crate::digest::Blob;
use crate::graph::{
    CacheMode, Computed, Description, Evaluation, Fault, NodeCache, Origin, Outcome, Status,
};
use crate::store::{Clock, Layout, Store};

fn store() -> (Arc<Store>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (
        Store::open(&Layout::under(folder.path()), Clock::system()).into(),
        folder,
    )
}

fn gives(status: i32, text: &str) -> Computed {
    Computed::pure(Outcome::new(status, [("out", Blob::new(text))]))
}

/// Evaluates the same node each time it is called. Returns the evaluation, and whether the node
/// ran.
fn evaluate(cache: &NodeCache, result: impl Fn() -> Result<Computed, Fault>) -> (Evaluation, bool) {
    let (mut evaluation, has_run) = (Evaluation::new(Description::new("fake")), Cell::new(false));
    let run = || {
        has_run.set(true);
        result()
    };
    let _ = cache.get_or_run(&mut evaluation, &run);
    (evaluation, has_run.get())
}

#[test]
fn a_pure_outcome_is_cached_whatever_its_status_and_wherever_it_came_from() {
    let cases = [
        (0, Origin::Here, Status::Ran, false),
        (1, Origin::Here, Status::Failed, false),
        (0, Origin::RemoteWorker, Status::Remote, false),
        (0, Origin::RemoteCache, Status::Remote, true),
    ];
    for (code, origin, status, is_reused) in cases {
        let (store, _folder) = store();
        let cache = NodeCache::new(store, CacheMode::Normal);
        let (first, _) = evaluate(&cache, || {
            Ok(Computed {
                origin,
                ..gives(code, "a")
            })
        });
        assert_eq!(
            (first.status, first.is_reused, first.is_pure),
            (status, is_reused, true)
        );
        let (again, has_run) = evaluate(&cache, || Ok(gives(code, "a")));
        assert_eq!(
            (again.status, again.is_reused, has_run),
            (Status::Cached, true, false)
        );
    }
}

#[test]
fn a_fault_an_impure_outcome_and_a_dry_run_leave_nothing() {
    let results: [(CacheMode, fn() -> _); 3] = [
        (CacheMode::Normal, || Err(Fault::Crash("boom".into()))),
        (CacheMode::Normal, || {
            Ok(Computed {
                pure: false,
                ..gives(0, "a")
            })
        }),
        (CacheMode::Dry, || Ok(gives(0, "a"))),
    ];
    for (mode, result) in results {
        let (store, _folder) = store();
        let (first, _) = evaluate(&NodeCache::new(store.clone(), mode), result);
        assert_eq!(
            (first.is_pure, store.get(first.key).unwrap().is_ok()),
            (mode == CacheMode::Dry, false)
        );
    }
}

#[test]
fn force_reruns_once_and_names_what_differs() {
    let (store, _folder) = store();
    evaluate(&NodeCache::new(store.clone(), CacheMode::Normal), || {
        Ok(gives(0, "a"))
    });
    let (same, has_run) = evaluate(&NodeCache::new(store.clone(), CacheMode::Forced), || {
        Ok(gives(0, "a"))
    });
    assert!(has_run && same.differing.is_empty());

    let cache = NodeCache::new(store, CacheMode::Forced);
    let other = || {
        Ok(Computed::pure(Outcome::new(
            1,
            [("out", Blob::new("b")), ("more", Blob::new(""))],
        )))
    };
    assert_eq!(
        evaluate(&cache, other).0.differing,
        ["out", "more", "exit status"]
    );
    assert!(!evaluate(&cache, other).1);
}

#[test]
fn an_urgent_node_is_stored_only_afterwards() {
    let (store, folder) = store();
    let (cache, mut evaluation) = (
        NodeCache::new(store.clone(), CacheMode::Normal),
        Evaluation::new(Description::new("fake")),
    );
    cache
        .run_urgently(&mut evaluation, &|| Ok(gives(0, "a")))
        .unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    cache.store_deferred().unwrap();
    assert_eq!(
        store.get(evaluation.key).unwrap(),
        Ok(gives(0, "a").outcome)
    );
}

#[test]
fn an_outcome_that_cannot_be_stored_is_an_error_unless_write_errors_are_ignored() {
    for ignores_write_errors in [false, true] {
        let (store, folder) = store();
        let mut cache = NodeCache::new(store, CacheMode::Normal);
        cache.ignores_write_errors = ignores_write_errors;
        let (evaluation, _) = evaluate(&cache, || {
            std::fs::remove_dir_all(folder.path()).unwrap();
            std::fs::write(folder.path(), "a file in the way").unwrap();
            Ok(gives(0, "a"))
        });
        std::fs::remove_file(folder.path()).unwrap();
        assert_eq!(evaluation.status == Status::Ran, ignores_write_errors);
    }
}
