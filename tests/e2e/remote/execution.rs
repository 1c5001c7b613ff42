//! Remote execution on a server that loses things.

use tonic::Status;

use super::fake::{Fake, Mishap};
use super::{expect_no_warning, expect_one_warning, passes, statuses, user};
use crate::support::{eventually, storing};

#[test]
fn an_operation_is_resumed_or_restarted_and_lost_inputs_are_sent_again() {
    let fake = Fake::start();
    let mishaps = [Mishap::BrokenStream, Mishap::LostOperation, Mishap::LostInputs];
    fake.state().mishaps = mishaps.into();
    let report = passes(&user(), &["--remote-exec", &fake.url]);
    expect_no_warning(&report);
    assert_eq!((statuses(&report), report.count("processes")), (vec!["remote"; 3], 0));
    let state = fake.state();
    assert_eq!((state.count("Execute"), state.count("WaitExecution"), state.results.len()), (5, 2, 3));
}

#[test]
fn a_timeout_or_a_crash_on_a_worker_is_judged_here() {
    let (workers, cache) = (Fake::start(), Fake::start());
    workers.state().mishaps = [Mishap::Timeout, Mishap::Crash, Mishap::Crash].into();
    let report = passes(&user(), &["--remote-exec", &workers.url, "--remote-cache", &cache.url]);
    expect_one_warning(&report, "Sail crashed or timed out there, but not here");
    assert_eq!(statuses(&report), ["ran"; 3]);
    assert!(workers.state().results.is_empty());
    assert_eq!(cache.state().results.values().map(|result| result.exit_code).collect::<Vec<_>>(), [0; 3]);
}

#[test]
fn busy_workers_leave_the_cache_in_use() {
    let fake = Fake::start();
    fake.state().errors = vec![("Execute", Status::unavailable("no worker is free")); 3];
    let report = passes(&user(), &["--remote-exec", &fake.url]);
    expect_one_warning(&report, "no worker is free");
    assert_eq!((statuses(&report), fake.state().results.len()), (vec!["ran", "remote", "remote"], 3));
}

#[test]
fn more_actions_are_in_flight_than_there_are_jobs() {
    let (fake, project) = (Fake::start(), user());
    for value in 2..=12 {
        project.write(format!("programs/p{value}.asm"), storing(value));
    }
    fake.state().silent = Some("Execute");
    let _live = project.start(&["test", "--profile", "hack16", "-j1", "--remote-exec", &fake.url]);
    eventually("all twelve wait for a worker", || fake.state().count("Execute") == 12);
}
