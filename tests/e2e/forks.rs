//! The built-in runner as a fork server: one run's end is never another's.

use rustix::process::{Pid, Signal, getpgid, kill_process};

use crate::support::rig::ONE;
use crate::support::{Project, eventually, storing};

const ENDLESS: &str =
    ".description It never stops\n.max_steps 1000000000000\n(L)\nINC R0\nGOTO L\n.assert R1 == 0\n";
const QUICK: [&str; 5] = ["test", "--quick", "--profile", "hack16", "-j1"];

/// A server leads its process group, and a copy does not.
fn is_server(process: Pid) -> bool {
    getpgid(Some(process)) == Ok(process)
}

#[test]
fn a_run_sees_nothing_of_the_one_before() {
    let project = Project::cold();
    project.write(
        "programs/a.asm",
        ".description Leaves traces\nSET R9, 5\nD=-1\nHALT\n.assert R9 == 4\n",
    );
    project.write(
        "programs/b.asm",
        ".description Finds none\nHALT\n.assert R9 == 0\n.assert D == 0\n",
    );
    assert_eq!(
        project.json(&QUICK).verdicts(),
        [("hack16/a", "fail"), ("hack16/b", "pass")]
    );
    project.expect_no_children();
}

#[test]
fn a_timeout_or_a_killed_run_costs_that_test_alone() {
    let project = Project::cold();
    project
        .write("programs/endless.asm", ENDLESS)
        .write(ONE, storing(1));
    let report = project.json(&[&QUICK[..], &["--timeout", "1"]].concat());
    assert_eq!(
        report.verdicts(),
        [("hack16/endless", "timeout"), ("hack16/one", "pass")]
    );
    project.expect_no_children();

    project.write(ONE, storing(2));
    let mut run = project.start(&QUICK);
    let kill_copy = |process| !is_server(process) && kill_process(process, Signal::KILL).is_ok();
    eventually("a copy is at work", || {
        project.processes().into_iter().any(kill_copy)
    });
    let report = run.round();
    assert_eq!(
        report.verdicts(),
        [("hack16/endless", "crash"), ("hack16/one", "pass")]
    );
    report.expect_text("SIGKILL");
}

#[test]
fn a_server_that_dies_while_it_is_idle_costs_no_test() {
    let project = Project::cold();
    let mut watch =
        project
            .write(ONE, storing(1))
            .start(&["watch", "--quick", "--profile", "hack16"]);
    assert_eq!(watch.round().count("pass"), 1);
    let [server] = project.processes()[..] else {
        panic!("one run needs one server")
    };
    kill_process(server, Signal::KILL).unwrap();
    project.expect_no_children();
    project.write(ONE, storing(2));
    assert_eq!(watch.round().count("pass"), 1);
}

#[test]
#[ignore = "slow"]
fn a_copy_that_is_cut_short_is_reaped_before_its_verdict() {
    let project = Project::cold();
    let mut watch = project.write(ONE, ENDLESS).start(&[
        "watch",
        "--quick",
        "--profile",
        "hack16",
        "--timeout",
        "2",
    ]);
    let mut seen = Vec::new();
    eventually("a copy is at work", || {
        seen = project.processes();
        seen.len() == 2
    });
    assert_eq!(watch.round().count("timeout"), 1);
    assert!(seen.iter().all(|&process| getpgid(Some(process)).is_err()));
}
