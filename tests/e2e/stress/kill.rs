//! SIGKILL at random moments of building, publishing, collecting and cleaning.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::rig::{ONE, TEST, seeded, size};
use crate::support::{Project, storing};

/// A build of one program writes its plan, five nodes and its verdict before it publishes its last line.
const LINES: usize = 7;

#[test]
#[ignore = "slow"]
fn a_kill_at_any_moment_leaves_a_whole_closure_and_a_right_next_build() {
    let (wanted, mut random, project) = (
        size("HACKBUILD_TEST_KILLS", 12),
        seeded(),
        Project::with_one(),
    );
    project.test().expect_status(0);
    let mut closures = HashMap::from([(1, project.published())]);
    let (mut kills, mut tries) = (HashMap::<&str, u64>::new(), 0);
    while kills.values().sum::<u64>() < wanted {
        tries += 1;
        let (old, newest) = (project.published(), closures.len() as u32);
        // A new program is killed among its tools. A known one is killed among its look-ups and while it is published.
        let (what, arguments, value): (_, &[&str], _) = match random.usize(..10) {
            0..=2 => ("new program", &TEST, newest + 1),
            3..=7 => ("known program", &TEST, random.u32(1..=newest)),
            8 => ("gc", &["cache", "gc"], newest),
            _ => ("clean", &["clean"], newest),
        };
        let mut live = project.write(ONE, storing(value)).start(arguments);
        for _ in 0..if arguments == TEST {
            random.usize(..=LINES)
        } else {
            0
        } {
            live.line();
        }
        let longest = if value > newest || what == "gc" {
            100_000
        } else {
            10_000
        };
        let pause = Duration::from_micros(random.u64(..longest) >> random.u32(..5));
        std::thread::sleep(pause);
        live.signal(Signal::KILL);
        let report = live.finish();
        println!(
            "{tries}: {what} {value}, after {} lines and {pause:?}: {}",
            report.events.len(),
            report.status
        );
        assert!(
            report.status <= 0
                && report
                    .verdicts()
                    .iter()
                    .all(|(_, verdict)| *verdict == "pass"),
            "{report:?}"
        );
        *kills.entry(what).or_default() += u64::from(report.status == -1);
        project.expect_no_children();

        let left = project.published();
        project.test().expect_status(0);
        project.expect_executable("one", value);
        let new = closures.entry(value).or_insert_with(|| project.published());
        assert!(project.published() == *new);
        // Whoever has read the verdict must find its files.
        assert!(
            left == *new
                || (report.verdicts().is_empty() && left == old)
                || (what == "clean" && left.is_empty())
        );
        assert!(!project.path(".build/.hackbuild.staging").exists());
    }
    println!("{tries} tries, killed: {kills:?}");
    project.json(&["cache", "verify"]).expect_status(0);
    project.json(&["cache", "gc"]).expect_status(0);
    assert_eq!(project.stored("scratch").read_dir().unwrap().count(), 0);
}
