//! `--remote-cache` and `--remote-exec`, against a fake that can misbehave and against buildbox-casd.

mod cache;
mod casd;
mod execution;
mod fake;
mod trust;

use crate::support::{Project, Report, storing};

/// A user with one program, whose cache has the runtime and the memos but nothing of that program.
fn user() -> Project {
    let project = Project::new();
    project.write("programs/one.asm", storing(1));
    project
}

/// Tests on one profile, expecting a pass.
#[track_caller]
fn passes(project: &Project, options: &[&str]) -> Report {
    project
        .json(&[&["test", "--profile", "hack16"], options].concat())
        .expect_status(0)
}

/// The statuses of the `sail`, `cc` and `run` nodes of the one program.
fn statuses(report: &Report) -> Vec<&str> {
    let nodes = report
        .of("node")
        .into_iter()
        .filter(|node| node["test"] == "hack16/one");
    nodes
        .skip(2)
        .map(|node| node["status"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn expect_one_warning(report: &Report, words: &str) {
    let warnings = report.of("warning");
    assert!(
        matches!(&warnings[..], [one] if one["message"].as_str().unwrap().contains(words)),
        "{warnings:?}"
    );
}

#[track_caller]
fn expect_no_warning(report: &Report) {
    assert!(
        report.of("warning").is_empty(),
        "{:?}",
        report.of("warning")
    );
}

/// An address on which nothing listens, for now.
fn free_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}
