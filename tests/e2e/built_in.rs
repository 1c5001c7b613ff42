//! The built-in runner: what works on a machine with no tools, and what says that it cannot.

use serde_json::Value;

use crate::support::rig::ONE;
use crate::support::{Project, storing};

const SCRIPT: &str = "hack16/programs/T.tst";

/// A program and a script, an empty cache, and no tool to be had. A compiler that is started leaves `was-asked`.
fn without_tools() -> Project {
    let mut project = Project::cold();
    project
        .write(ONE, storing(1))
        .write("programs/T.cmp", "|RAM[1]|\n|1|\n");
    project.write(
        "programs/T.tst",
        "load one.asm, compare-to T.cmp, output-list RAM[1]%D1.6.1; repeat 9 { ticktock; } output;",
    );
    project.script(
        "cc",
        &format!(
            ": > '{}'; exit 1",
            project.outside.join("was-asked").display()
        ),
    );
    project.environment.extend([
        ("PATH", project.outside.clone().into()),
        ("CC", "".into()),
        ("HACKBUILD_SAIL", "".into()),
        (
            "HACKBUILD_SAIL_SOURCE",
            project.outside.join("no-such-archive").into(),
        ),
        (
            "HACKBUILD_TOOLCHAIN_DIR",
            project.outside.join("toolchain").into(),
        ),
    ]);
    project
}

#[test]
fn scripts_and_quick_runs_look_for_no_tool() {
    let project = without_tools();
    let passes = |arguments: &[&str], count| {
        let report = project.json(arguments).expect_status(0);
        assert_eq!(
            (report.count("pass"), report.of("note").len()),
            (count, 0),
            "{}",
            report.stdout
        );
    };
    passes(&["test", "programs/T.tst"], 1);
    passes(&["test", "--quick"], 3);
    passes(&["run", "one", "--quick", "--trace-steps", "2"], 1);
    project.json(&["explain", "--quick"]).expect_status(0);

    project.add_model();
    passes(&["test", "--quick", "--force"], 3);
    // As git may check it out on Windows, and in another folder.
    project.write(
        "sail/core.sail",
        project.read("sail/core.sail").replace('\n', "\r\n"),
    );
    std::fs::rename(project.path("sail"), project.path("projects")).unwrap();
    passes(&["test", "--quick", "--force"], 3);
    assert!(
        !project.outside.join("toolchain").exists() && !project.outside.join("was-asked").exists()
    );
}

#[test]
fn an_edited_model_never_gets_the_built_in_runners_verdict() {
    for file in [
        "core.sail",
        "memory.sail",
        "hack_memory.h",
        "hack16.sail",
        "hack16.sail_project",
    ] {
        let (project, file) = (without_tools(), format!("sail/{file}"));
        project
            .add_model()
            .json(&["test", "--quick", "--profile", "hack16"])
            .expect_status(0);
        project.write(&file, project.read(&file) + "\n");
        let report = project
            .json(&["test", "--quick", "--profile", "hack16"])
            .expect_status(3);
        assert_eq!(report.count("lost"), 2, "{file}");
        assert!(!report.stdout.contains("--quick"), "{}", report.stdout);
    }
}

#[test]
fn a_chain_without_tools_names_quick_and_costs_only_its_own_tests() {
    let project = without_tools();
    project.write("programs/wrong.asm", storing(1) + "D=7\n");
    let report = project
        .json(&["test", "--profile", "hack16"])
        .expect_status(3);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/one", "lost"),
            (SCRIPT, "pass"),
            ("hack16/wrong", "error")
        ]
    );
    assert_eq!(report.of("error").len(), 1);
    report
        .expect_text("no-such-archive")
        .expect_text("`--quick`");
    project
        .run(&["run", "one"])
        .expect_status(3)
        .expect_text("`--quick`");
}

#[test]
fn watch_without_tools_goes_on_with_unconfirmed_verdicts() {
    let project = without_tools();
    let mut watch = project.start(&["watch", "--profile", "hack16"]);
    let counted = |report: &crate::support::Report, test: &str| -> Value {
        let is_it = |event: &&&Value| event["test"] == test && event["provisional"] == false;
        (*report.of("verdict").iter().find(is_it).unwrap()).clone()
    };
    let first = watch.round();
    assert_eq!(
        [
            first.count("pass"),
            first.count("unconfirmed"),
            first.count("faults")
        ],
        [2, 1, 0]
    );
    assert_eq!(counted(&first, "hack16/one")["unconfirmed"], true);
    assert_eq!(counted(&first, SCRIPT)["unconfirmed"], false);
    first.expect_text("no-such-archive");

    project.write(ONE, storing(1).replace("== 1", "== 2"));
    let second = watch.round();
    assert_eq!([second.count("fail"), second.count("unconfirmed")], [1, 1]);
    assert!(
        second.of("note").is_empty(),
        "the install was tried again: {}",
        second.stdout
    );
    assert!(!project.path(".build/hack16/asm").exists());
}

#[test]
fn watch_confirms_its_verdicts_once_the_tools_are_there() {
    let mut project = Project::with_one();
    let (real, link) = (project.tool("cc", "path"), project.outside.join("cc"));
    project.environment.insert("CC", link.clone().into());
    let mut watch = project.start(&["watch", "--profile", "hack16"]);
    assert_eq!(watch.round().count("unconfirmed"), 1);
    std::os::unix::fs::symlink(real, link).unwrap();
    project.write(ONE, storing(2));
    let round = watch.round();
    assert_eq!([round.count("pass"), round.count("unconfirmed")], [1, 0]);
    project.expect_executable("one", 2);
}
