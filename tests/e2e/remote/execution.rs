//! Remote execution on a server that loses things.

use tonic::Status;

use super::fake::{Fake, Mishap};
use super::{expect_no_warning, expect_one_warning, passes, statuses, user};
use crate::support::{eventually, storing};

#[test]
fn an_operation_is_resumed_or_restarted_and_lost_inputs_are_sent_again() {
    let fake = Fake::start();
    let mishaps = [
        Mishap::BrokenStream,
        Mishap::LostOperation,
        Mishap::LostInputs,
    ];
    fake.state().mishaps = mishaps.into();
    let report = passes(&user(), &["--remote-exec", &fake.url]);
    expect_no_warning(&report);
    assert_eq!(
        (statuses(&report), report.count("processes")),
        (vec!["remote"; 3], 0)
    );
    let state = fake.state();
    assert_eq!(
        (
            state.count("Execute"),
            state.count("WaitExecution"),
            state.results.len()
        ),
        (5, 2, 3)
    );
}

#[test]
fn a_timeout_or_a_crash_on_a_worker_is_judged_here() {
    let (workers, cache) = (Fake::start(), Fake::start());
    workers.state().mishaps = [Mishap::Timeout, Mishap::Crash, Mishap::Crash].into();
    let report = passes(
        &user(),
        &["--remote-exec", &workers.url, "--remote-cache", &cache.url],
    );
    expect_one_warning(&report, "Sail crashed or timed out there, but not here");
    assert_eq!(statuses(&report), ["ran"; 3]);
    assert!(workers.state().results.is_empty());
    assert_eq!(
        cache
            .state()
            .results
            .values()
            .map(|result| result.exit_code)
            .collect::<Vec<_>>(),
        [0; 3]
    );
}

#[test]
fn busy_workers_leave_the_cache_in_use() {
    let fake = Fake::start();
    fake.state().errors = vec![("Execute", Status::unavailable("no worker is free")); 3];
    let report = passes(&user(), &["--remote-exec", &fake.url]);
    expect_one_warning(&report, "no worker is free");
    assert_eq!(
        (statuses(&report), fake.state().results.len()),
        (vec!["ran", "remote", "remote"], 3)
    );
}

#[test]
fn more_actions_are_in_flight_than_there_are_jobs() {
    let (fake, project) = (Fake::start(), user());
    for value in 2..=12 {
        project.write(format!("programs/p{value}.asm"), storing(value));
    }
    fake.state().silent = Some("Execute");
    let _live = project.start(&[
        "test",
        "--profile",
        "hack16",
        "-j1",
        "--remote-exec",
        &fake.url,
    ]);
    eventually("all twelve wait for a worker", || {
        fake.state().count("Execute") == 12
    });
}

#[test]
#[ignore = "slow"]
fn blobs_go_through_the_cache_unless_the_workers_have_their_own() {
    let (shared, cache, apart) = (Fake::start(), Fake::start(), Fake::start());
    for (cache, workers) in [
        (&shared.url, &shared.port_for_execution()),
        (&cache.url, &apart.url),
    ] {
        let report = passes(
            &user(),
            &[
                "--remote-cache",
                cache,
                "--remote-exec",
                workers,
                "--timeout",
                "9999",
            ],
        );
        expect_no_warning(&report);
        assert_eq!(statuses(&report), ["remote"; 3]);
    }
}

#[test]
#[ignore = "slow"]
fn properties_choose_the_worker_and_are_no_part_of_a_result() {
    let fake = Fake::start();
    let property = |(name, value): (&str, &str)| super::fake::wire::platform::Property {
        name: name.into(),
        value: value.into(),
    };
    fake.state().properties = [("OSFamily", "linux"), ("image", "a=b")]
        .map(property)
        .into();
    expect_one_warning(
        &passes(&user(), &["--remote-exec", &fake.url, "--remote-read-only"]),
        "no workers exist for this platform",
    );
    let properties = [
        "--remote-property",
        "image=a=b",
        "--remote-property",
        "OSFamily=linux",
    ];
    expect_no_warning(&passes(
        &user(),
        &[&["--remote-exec", &fake.url][..], &properties].concat(),
    ));
    assert_eq!(
        statuses(&passes(&user(), &["--remote-cache", &fake.url])),
        ["remote"; 3]
    );
}

#[test]
fn a_frontend_runs_here_and_its_result_is_shared() {
    let fake = Fake::start();
    let student = || {
        let project = crate::support::Project::cold();
        let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['*.py']\nrun = ['python3', 'T.py', '{source}']";
        project
            .write("hackbuild.toml", table)
            .write("T.py", include_str!("../frontends/VMTranslator.py"));
        let script = "compare-to A.cmp, set RAM[0] 256, repeat 60 { ticktock; } output-list RAM[256]%D1.6.1; output;";
        project
            .write("A/A.vm", "push constant 7\n")
            .write("A/A.tst", script)
            .write("A/A.cmp", "|RAM[256]|\n|      7 |\n");
        project
    };
    expect_one_warning(
        &passes(&student(), &["--remote-exec", &fake.url]),
        "never on a worker",
    );
    let report = passes(&student(), &["--remote-cache", &fake.url]);
    let frontend = report
        .of("node")
        .into_iter()
        .find(|node| node["stage"] == "frontend")
        .unwrap();
    assert_eq!(
        (frontend["status"].as_str(), fake.state().count("Execute")),
        (Some("remote"), 0)
    );
}

#[test]
fn a_second_grader_runs_no_students_tool() {
    let fake = Fake::start();
    let statuses = || {
        let project = crate::support::Project::cold();
        let frontend = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['made']\noutput = 'stdout'\nrun = ['cat', 'made']\n";
        project
            .write("suite/hackbuild.toml", frontend)
            .write("suite/P/P.vm", "")
            .write("class/ada/made", "D=1\n");
        project.write(
            "suite/P/P.tst",
            "compare-to P.cmp, output-list D%D1.1.1; ticktock; output;",
        );
        project.write("suite/P/P.cmp", "| D |\n| 1 |\n");
        let report = project.json(&[
            "grade",
            "suite",
            "class",
            "--no-sandbox",
            "--remote-cache",
            &fake.url,
        ]);
        assert_eq!(report.count("pass"), 1, "{}", report.stdout);
        let of_frontend = report
            .of("node")
            .into_iter()
            .filter(|node| node["stage"] == "frontend");
        of_frontend
            .map(|node| node["status"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!([statuses(), statuses()], [["ran"], ["remote"]]);
}
