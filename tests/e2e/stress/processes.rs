//! Eight processes on one cache and one project, while a source keeps changing.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::rig::{ONE, TEST, size};
use crate::support::{Project, storing};

/// Emptying the cache makes every process build the runtime, so only the long form has time for it.
const CLEAR_EVERY: Duration = Duration::from_secs(25);

/// `oldest` is the value that `one` stored when the build began, or any earlier one.
fn check(event: &Value, oldest: u32) {
    assert!(
        event["event"] != "error" && event["event"] != "warning",
        "{event}"
    );
    if event["event"] == "verdict" {
        let (verdict, stored) = (event["verdict"].as_str(), event["state"]["ram"][1].as_u64());
        match event["test"].as_str().unwrap() {
            "hack16/bad" => assert_eq!((verdict, stored), (Some("fail"), Some(20_000)), "{event}"),
            _ => assert!(
                verdict == Some("pass") && stored >= Some(oldest.into()),
                "{event}"
            ),
        }
    }
}

#[test]
#[ignore = "slow"]
fn eight_processes_share_one_cache_and_one_project() {
    let (seconds, project) = (size("HACKBUILD_TEST_SECONDS", 3), &Project::with_one());
    project
        .write("programs/bad.asm", storing(20_000) + ".assert R0 == 0\n")
        .test()
        .expect_status(1);
    let (limit, saved) = (&project.stat("bytes").to_string(), &AtomicU32::new(1));
    let started = Instant::now();
    let goes_on = move || started.elapsed().as_secs() < seconds;
    let repeat = move |name: &str, pause: u64, work: &mut dyn FnMut()| {
        let mut times = 0;
        while times == 0 || goes_on() {
            work();
            times += 1;
            std::thread::sleep(Duration::from_millis(pause));
        }
        println!("{name}: {times} times");
    };
    std::thread::scope(|scope| {
        for options in [&[][..], &["-j1"], &["--comments", "full"], &["--quick"]] {
            scope.spawn(move || {
                repeat("test", 0, &mut || {
                    let oldest = saved.load(SeqCst);
                    let report = project.json(&[&TEST, options].concat()).expect_status(1);
                    assert_eq!((report.verdicts().len(), report.stderr.as_str()), (2, ""));
                    report.events.iter().for_each(|event| check(event, oldest));
                });
            });
        }
        scope.spawn(move || {
            repeat("clean", 20, &mut || {
                _ = project.run(&["clean"]).expect_status(0)
            })
        });
        scope.spawn(move || {
            let mut cleared = started;
            repeat("gc", 20, &mut || {
                project
                    .json(&["cache", "gc", "--max-size", limit])
                    .expect_status(0);
                if cleared.elapsed() > CLEAR_EVERY {
                    project.json(&["cache", "clear"]).expect_status(0);
                    cleared = Instant::now();
                }
            });
        });
        let watchers = [(); 2].map(|()| project.start(&["watch", "--profile", "hack16"]));
        repeat("save", 700, &mut || {
            project.write("next", storing(saved.load(SeqCst) + 1));
            std::fs::rename(project.path("next"), project.path(ONE)).unwrap();
            saved.fetch_add(1, SeqCst);
        });
        for mut watcher in watchers {
            loop {
                let round = watcher.round();
                round.events.iter().for_each(|event| check(event, 1));
                if round
                    .of("verdict")
                    .iter()
                    .any(|verdict| verdict["state"]["ram"][1] == saved.load(SeqCst))
                {
                    break;
                }
            }
            watcher.signal(Signal::INT);
            watcher.finish();
        }
    });
    project.test().expect_status(1);
    project.expect_executable("one", saved.load(SeqCst));
    project.json(&["cache", "verify"]).expect_status(0);
}
