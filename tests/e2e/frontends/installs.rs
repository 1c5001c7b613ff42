//! Whatever a frontend can read outside the project is in its key, and `watch` follows it.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::support::rig::not_run;
use crate::support::{Live, Run, eventually};

const RIGHT: &str = "@15\nD=A\n@256\nM=D\n";
/// It has the same size.
const WRONG: &str = "@16\nD=A\n@256\nM=D\n";

/// `None` if this system has no sandbox, so that nothing is reused.
fn sandboxed_course() -> Option<Project> {
    let project = course();
    if project
        .run(&["toolchain", "show"])
        .stdout
        .contains("can read and write whatever you can")
    {
        not_run("there is no sandbox");
        return None;
    }
    Some(project)
}

/// Installs a tool under `prefix`, outside the project. It runs `commands` with the path of a data file in `$code`, and
/// that path is returned.
fn install(project: &Project, prefix: &str, commands: &str) -> PathBuf {
    let data = project.outside.join(prefix).join("lib/tool/code");
    project.write(&data, RIGHT);
    fs::create_dir_all(project.outside.join(prefix).join("bin")).unwrap();
    let program = project.script(
        &format!("{prefix}/bin/tool"),
        &format!("code={data:?}\n{commands}"),
    );
    configure(project, &format!("run = [{program:?}]\noutput = 'stdout'"));
    data
}

/// Changes a file in place, and gives it its old modification time again.
fn overwrite_unobtrusively(path: &Path, text: &str) {
    let before = path.metadata().unwrap();
    fs::write(path, text).unwrap();
    fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_modified(before.modified().unwrap())
        .unwrap();
    assert_eq!(path.metadata().unwrap().len(), before.len());
}

fn test_add(project: &Project) -> Report {
    project.json(&["test", "07"])
}

/// One change can take several rounds, if the monitor sees it half done.
fn wait_for(watch: &mut Live, verdict: &str) {
    while watch.round().verdicts() != [(ADD, verdict)] {}
}

#[test]
fn an_edit_beside_a_tool_outside_the_project_is_seen_whatever_its_size_and_time() {
    let Some(project) = sandboxed_course() else {
        return;
    };
    let data = install(&project, "tools", "cat \"$code\"");
    test_add(&project).expect_status(0);
    assert_eq!(test_add(&project).expect_status(0).count("processes"), 0);

    overwrite_unobtrusively(&data, WRONG);
    let reason = format!(
        "<the files in {}> changed",
        project.outside.join("tools").display()
    );
    project.run(&["explain", "07"]).expect_text(&reason);
    assert_eq!(test_add(&project).verdicts(), [(ADD, "fail")]);
}

#[test]
#[ignore = "slow"]
fn a_package_that_is_reinstalled_under_the_same_version_is_seen() {
    let Some(project) = sandboxed_course() else {
        return;
    };
    let environment = project.path(".venv");
    let created = Command::new("python3")
        .args(["-m", "venv", "--without-pip"])
        .arg(&environment)
        .status();
    assert!(created.unwrap().success());
    let packages = environment
        .join("lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages");
    let reinstall = |code: &str| {
        fs::remove_dir_all(packages.join("writer")).ok();
        project.write(
            packages.join("writer/__init__.py"),
            format!("print({code:?})\n"),
        );
        project.write(
            packages.join("writer-1.0.dist-info/METADATA"),
            "Version: 1.0\n",
        );
    };
    configure(
        &project,
        "run = ['.venv/bin/python', '-c', 'import writer']\noutput = 'stdout'",
    );
    reinstall(RIGHT);
    test_add(&project).expect_status(0);
    reinstall(WRONG);
    assert_eq!(test_add(&project).verdicts(), [(ADD, "fail")]);

    let mut watch = project.start(&["watch", "07"]);
    assert_eq!(watch.round().verdicts(), [(ADD, "fail")]);
    reinstall(RIGHT);
    wait_for(&mut watch, "pass");
}

#[test]
fn a_result_from_an_edit_that_was_made_and_undone_during_the_run_is_not_reused() {
    let Some(project) = sandboxed_course() else {
        return;
    };
    // The tool says that it has started, and then waits. The test answers in the tool's own working folder.
    let data = install(
        &project,
        "tools",
        ": >started; until [ -e go ]; do sleep 0.01; done; cat \"$code\"",
    );
    let run_with = |meanwhile: &dyn Fn()| {
        let run = project.start(&["test", "07"]);
        let mut marker = None;
        eventually("the tool has started", || {
            let mut entries = walkdir::WalkDir::new(&project.outside)
                .into_iter()
                .flatten();
            marker = entries.find(|entry| entry.file_name() == "started");
            marker.is_some()
        });
        meanwhile();
        fs::write(marker.unwrap().path().with_file_name("go"), "").unwrap();
        run.finish()
    };
    overwrite_unobtrusively(&data, WRONG);
    assert_eq!(
        run_with(&|| overwrite_unobtrusively(&data, RIGHT)).verdicts(),
        [(ADD, "pass")]
    );
    overwrite_unobtrusively(&data, WRONG);
    assert_eq!(run_with(&|| ()).verdicts(), [(ADD, "fail")]);
}

#[test]
fn watch_follows_an_install_with_and_without_file_events() {
    for options in [&["watch", "07"][..], &["watch", "07", "--poll"]] {
        let project = course();
        let data = install(&project, "tools", "cat \"$code\"");
        let link = project.outside.join("hard link");
        fs::hard_link(&data, &link).unwrap();
        let mut watch = project.start(options);
        assert_eq!(watch.round().verdicts(), [(ADD, "pass")]);
        overwrite_unobtrusively(&data, WRONG);
        wait_for(&mut watch, "fail");
        overwrite_unobtrusively(&link, RIGHT);
        wait_for(&mut watch, "pass");
        fs::remove_dir_all(project.outside.join("tools")).unwrap();
        wait_for(&mut watch, "error");
        install(&project, "tools", "cat \"$code\"");
        wait_for(&mut watch, "pass");
    }
}

#[test]
fn watch_polls_when_the_system_has_no_inotify_watches_left() {
    let project = course();
    let data = install(&project, "tools", "cat \"$code\"");
    let arguments = ["--format", "json", "watch", "07"];
    let mut watch = Live::start(with_failing_call(
        &project,
        libc::SYS_inotify_add_watch,
        libc::ENOSPC,
        &arguments,
    ));
    watch.round().expect_text("so hackbuild polls");
    overwrite_unobtrusively(&data, WRONG);
    wait_for(&mut watch, "fail");
    project.edit("07/Add/Add.cmp", "15", "16");
    wait_for(&mut watch, "pass");
}

#[test]
fn other_applications_data_under_dot_local_does_not_outdate_a_tool() {
    let Some(project) = sandboxed_course() else {
        return;
    };
    let data = install(&project, ".local", "cat \"$code\"");
    project.write("../.local/share/shell/history", "one");
    test_add(&project).expect_status(0);
    project.write("../.local/share/shell/history", "two");
    assert_eq!(test_add(&project).expect_status(0).count("processes"), 0);
    overwrite_unobtrusively(&data, WRONG);
    assert_eq!(test_add(&project).verdicts(), [(ADD, "fail")]);
}

#[test]
fn without_a_sandbox_nothing_that_rests_on_a_frontend_is_reused_by_the_next_command() {
    let project = course();
    let data = project.outside.join("undeclared");
    project.write(&data, RIGHT);
    configure(
        &project,
        &format!("build = ['cp', {data:?}, 'code']\nrun = ['cat', 'code']\noutput = 'stdout'"),
    );
    let test = || {
        Report::from(Run::of(without_sandbox(
            &project,
            &["--format", "json", "test", "07"],
        )))
    };
    for _ in 0..2 {
        let report = test().expect_status(0);
        assert!(
            report.ran().contains(&format!("{ADD} frontend")),
            "{}",
            report.stdout
        );
        assert_eq!(report.verdict(ADD)["cached"], false);
    }
    overwrite_unobtrusively(&data, WRONG);
    assert_eq!(test().verdicts(), [(ADD, "fail")]);
}
