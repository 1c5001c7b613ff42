//! The remote cache: what is shared, and what happens when the server misbehaves.

use rustix::process::Signal;
use tonic::Status;

use super::fake::Fake;
use super::{expect_no_warning, expect_one_warning, free_address, passes, statuses, user};
use crate::support::{Project, eventually};

/// Has a first user fill the cache.
fn warmed(fake: &Fake) -> Project {
    let first = user();
    let report = passes(&first, &["--remote-cache", &fake.url]);
    expect_no_warning(&report);
    assert_eq!(
        (statuses(&report), fake.state().results.len()),
        (vec!["ran"; 3], 3)
    );
    first
}

#[test]
fn a_second_user_runs_nothing_and_the_stated_batch_limit_is_kept() {
    let fake = Fake::start();
    fake.state().batch_limit = 2000;
    let (first, second) = (warmed(&fake), user());
    let report = passes(&second, &["--remote-cache", &fake.url]);
    expect_no_warning(&report);
    assert_eq!(
        (statuses(&report), report.count("processes")),
        (vec!["remote"; 3], 0)
    );
    assert!(first.published() == second.published());
    assert!(
        ["Read", "Write", "BatchReadBlobs", "BatchUpdateBlobs"]
            .iter()
            .all(|method| fake.state().count(method) > 0)
    );
    assert!(fake.state().blobs.values().all(|blob| !blob.is_empty()));

    fake.state().calls.clear();
    assert_eq!(
        statuses(&passes(&second, &["--remote-cache", &fake.url])),
        ["cached"; 3]
    );
    assert!(fake.state().calls.is_empty());
}

#[test]
fn a_read_only_user_stores_nothing() {
    let fake = Fake::start();
    passes(
        &user(),
        &["--remote-cache", &fake.url, "--remote-read-only"],
    );
    let state = fake.state();
    assert_eq!(
        (
            state.count("GetActionResult"),
            state.blobs.len(),
            state.results.len()
        ),
        (3, 0, 0)
    );
}

#[test]
fn a_server_is_not_sent_what_it_says_it_will_not_take() {
    let fake = Fake::start();
    fake.state().closed = true;
    expect_no_warning(&passes(&user(), &["--remote-cache", &fake.url]));
    assert!(fake.state().blobs.is_empty());

    fake.state().closed = false;
    fake.state().blob_limit = 2000;
    expect_one_warning(
        &passes(&user(), &["--remote-cache", &fake.url]),
        "outside the limit of 2000",
    );
    assert!(fake.state().blobs.values().all(|blob| blob.len() <= 2000));
    assert_eq!(fake.state().results.len(), 1);
}

#[test]
fn force_looks_nothing_up() {
    let (fake, project) = (Fake::start(), user());
    project
        .json(&[
            "check",
            "--profile",
            "hack16",
            "--force",
            "--remote-cache",
            &fake.url,
        ])
        .expect_status(0);
    assert_eq!(fake.state().count("GetActionResult"), 0);
    assert!(!fake.state().results.is_empty());
}

#[test]
fn a_corrupt_blob_is_refused_in_a_batch_and_in_a_stream() {
    let fake = Fake::start();
    let first = warmed(&fake);
    fake.state()
        .blobs
        .values_mut()
        .for_each(|blob| blob[0] ^= 1);
    for limit in [0, 200] {
        fake.state().batch_limit = limit;
        let second = user();
        let report = passes(
            &second,
            &["--remote-cache", &fake.url, "--remote-read-only"],
        );
        expect_one_warning(&report, "does not match its digest");
        assert_eq!(statuses(&report), ["ran"; 3]);
        assert!(first.published() == second.published());
    }
    assert!(fake.state().count("Read") > 0);
}

#[test]
fn a_dropped_blob_is_built_here_and_put_back() {
    let fake = Fake::start();
    warmed(&fake);
    fake.state()
        .blobs
        .retain(|_, blob| !blob.starts_with(b"\x7fELF"));
    let report = passes(&user(), &["--remote-cache", &fake.url]);
    expect_one_warning(&report, "dropped a blob");
    assert_eq!(statuses(&report), ["remote", "ran", "remote"]);
    assert_eq!(
        statuses(&passes(&user(), &["--remote-cache", &fake.url])),
        ["remote"; 3]
    );
}

#[test]
fn a_stored_crash_or_a_success_without_its_files_is_not_believed() {
    let fake = Fake::start();
    warmed(&fake);
    for result in fake.state().results.values_mut() {
        if std::mem::take(&mut result.output_files).is_empty() {
            result.exit_code = 139;
        }
    }
    assert_eq!(
        statuses(&passes(&user(), &["--remote-cache", &fake.url])),
        ["ran"; 3]
    );
}

#[test]
fn a_server_that_is_down_or_silent_costs_one_warning() {
    let report = passes(
        &user(),
        &["--remote-exec", &format!("grpc://{}", free_address())],
    );
    expect_one_warning(&report, "refused");

    let fake = Fake::start();
    fake.state().silent = Some("GetCapabilities");
    let report = passes(
        &user(),
        &["--remote-cache", &fake.url, "--remote-timeout", "0.5"],
    );
    expect_one_warning(&report, "no answer within 500ms");
    assert_eq!(statuses(&report), ["ran"; 3]);
    assert!(fake.state().calls.len() <= 1);
}

#[test]
fn a_passing_error_is_retried_but_not_for_ever() {
    let fake = Fake::start();
    fake.state().errors = vec![("GetActionResult", Status::unavailable("busy")); 2];
    warmed(&fake);

    fake.state().errors = vec![("GetActionResult", Status::unavailable("busy")); 10];
    expect_one_warning(&passes(&user(), &["--remote-cache", &fake.url]), "busy");
    assert_eq!(fake.state().errors.len(), 7);
}

#[test]
fn an_interrupt_ends_the_wait_for_a_server() {
    let (fake, project) = (Fake::start(), user());
    fake.state().silent = Some("GetActionResult");
    let live = project.start(&[
        "test",
        "--remote-cache",
        &fake.url,
        "--remote-timeout",
        "1000",
    ]);
    eventually("it asks", || fake.state().count("GetActionResult") == 2);
    live.signal(Signal::INT);
    let report = live.finish().expect_status(130);
    assert_eq!(statuses(&report), ["cancelled"]);
}

#[test]
fn the_runner_waits_for_no_server() {
    let (fake, project) = (Fake::start(), user());
    passes(&project, &["--quick", "--remote-exec", &fake.url]);
    assert!(fake.state().calls.is_empty());

    fake.state().silent = Some("GetCapabilities");
    let mut live = project.start(&[
        "watch",
        "--remote-exec",
        &fake.url,
        "--remote-timeout",
        "1000",
    ]);
    let first = live.until(|event| event["event"] == "verdict");
    assert_eq!(
        (first["engine"].as_str(), first["verdict"].as_str()),
        (Some("runner"), Some("pass"))
    );
}
