//! Tools that die, hang or lie, and signals to hackbuild while they run.

use rustix::process::Signal;

use crate::support::rig::{ONE, TEST, TOOLS};
use crate::support::{Project, eventually, storing};

/// Never ends. It lets go of its input, ignores what can be ignored, and has a child and a grandchild.
const HANG: &str = "exec </dev/null; trap '' INT TERM HUP PIPE; (sleep 300 & wait) & sleep 300";

#[test]
#[ignore = "slow"]
fn a_tool_that_dies_hangs_or_writes_nothing_is_not_cached() {
    let project = Project::with_wrapped_tools();
    let faults = [
        ("kill -KILL $$", "60", "crash"),
        ("\"$real\" \"$@\"; kill -SEGV $$", "60", "crash"),
        ("exit 0", "60", "crash"),
        (
            "touch hackbuild_out hackbuild_out.c hackbuild_out.h; exit 0",
            "60",
            "crash",
        ),
        ("\"$real\" \"$@\"; exit 2", "60", "crash"),
        (HANG, "0.2", "timeout"),
    ];
    // The compiler's faults are met with Sail's result in the cache, so that only the sabotaged tool can time out.
    for (tool, _) in TOOLS {
        for (commands, timeout, verdict) in faults {
            let report = project
                .hook(tool, commands)
                .json(&[&TEST[..], &["--timeout", timeout]].concat());
            assert_eq!(
                report.expect_status(1).verdicts(),
                [("hack16/one", verdict)],
                "{tool}: {commands}"
            );
            project.expect_no_children();
        }
        project.hook(tool, "");
    }
    assert!(project.published().is_empty());
    assert_eq!(
        project.test().expect_status(0).ran(),
        ["hack16/one cc", "hack16/one run"]
    );
    project.expect_executable("one", 1);
}

#[test]
#[ignore = "slow"]
fn force_is_quiet_until_a_tool_is_not_deterministic() {
    let project = Project::with_wrapped_tools();
    project.test().expect_status(0);
    let force = [&TEST[..], &["--force"]].concat();
    let quiet = project.json(&force).expect_status(0);
    assert_eq!(
        (
            quiet.of("error").len(),
            quiet.of("published").len(),
            quiet.count("cached")
        ),
        (0, 0, 0)
    );
    assert!(
        quiet.of("node").iter().all(|node| node["status"] == "ran"),
        "{}",
        quiet.stdout
    );

    project.hook(
        "cc",
        "case $* in *hackbuild_out.c*) \"$real\" \"$@\" && echo $$ >> hackbuild_out; exit; esac",
    );
    let loud = project.json(&force).expect_status(3);
    assert_eq!(loud.of("error").len(), 1);
    loud.expect_text("hack16/one: the cc node is not deterministic")
        .expect_text("(hackbuild_out)");
}

#[test]
#[ignore = "slow"]
fn a_signal_at_any_stage_leaves_the_old_closure_and_no_child() {
    let project = Project::with_wrapped_tools();
    project
        .write("programs/done.asm", storing(99))
        .test()
        .expect_status(0);
    let old = project.published();
    let endless = ".description Never ends\n.max_steps 100_000_000_000\n(L)\nINC R0\nGOTO L\n.assert R1 == 0\n";
    for (stage, before, processes) in [("sail", "driver", 4), ("cc", "sail", 4), ("run", "cc", 1)] {
        project.write(ONE, endless).hook(stage, HANG);
        for signal in [Signal::INT, Signal::KILL] {
            let mut live = project.start(&[&TEST[..], &["-j1"]].concat());
            live.until(|event| event["test"] == "hack16/one" && event["stage"] == before);
            eventually("the stage is under way", || project.children() >= processes);
            live.signal(signal);
            let report = live.finish();
            assert_eq!(report.events[0]["expected"], 2);
            if signal == Signal::INT {
                assert_eq!(
                    report.expect_status(130).verdicts(),
                    [("hack16/done", "pass"), ("hack16/one", "skip")]
                );
            } else {
                // Two were announced and one was judged, so one was lost.
                assert_eq!(
                    (report.verdicts(), report.of("summary").len()),
                    (vec![("hack16/done", "pass")], 0)
                );
            }
            project.expect_no_children();
            assert!(project.published() == old, "{stage} {signal:?}");
        }
        project.hook(stage, "");
    }
    project.write(ONE, storing(2)).test().expect_status(0);
    project.expect_executable("one", 2);
    assert_eq!(project.stored("scratch").read_dir().unwrap().count(), 0);
    project.json(&["cache", "verify"]).expect_status(0);
}
