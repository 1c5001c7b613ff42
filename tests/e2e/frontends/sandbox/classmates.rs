//! A failure that other work may have caused counts only if it happens again alone.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use super::*;

/// Shell commands that write a correct result for `Add.vm`.
const TRANSLATE: &str = "printf '@15\\nD=A\\n@256\\nM=D\\n' > Add.asm";

/// The files called `name` that running tools have written.
fn written(project: &Project, name: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(&project.cache).into_iter().flatten();
    entries
        .filter(|entry| entry.file_name() == name)
        .map(walkdir::DirEntry::into_path)
        .collect()
}

#[test]
fn the_first_hang_is_shown_before_the_tool_is_started_on_every_input() {
    let Some(project) = confined() else { return };
    use_shell(&project, "exec sleep 600");
    let report = project.json(&["test", "--timeout", "2", "-j1", "--fail-fast"]);
    assert_eq!(report.verdicts()[0], (ADD, "timeout"));
    // A busy machine may cost a retry, and the next test may have been started.
    assert!(report.count("processes") <= 3, "{}", report.stdout);
}

#[test]
fn a_tool_that_hangs_or_fails_only_beside_a_classmate_keeps_its_mark() {
    let Some(project) = confined() else { return };
    for name in ["Add.vm", "Add.tst", "Add.cmp"] {
        project.write(
            format!("suite/{name}"),
            project.read(&format!("07/Add/{name}")),
        );
    }
    let table =
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['*.sh']\nrun = ['sh', 'tool.sh']\n";
    project
        .write("suite/hackbuild.toml", table)
        .write("class/greedy/tool.sh", ": > busy; exec sleep 600");
    // A tool cannot see a classmate's folder, so the test tells each tool whether the greedy one is running.
    let is_crowded = ": > asking; sleep 0.5; [ -e crowded ]";
    for (student, trouble) in [
        ("hangs", "sleep 600"),
        ("fails", "exit 1"),
        ("dies", "kill -9 $$"),
    ] {
        project.write(
            format!("class/{student}/tool.sh"),
            format!("{is_crowded} && {trouble}; {TRANSLATE}"),
        );
    }
    let mut grade = project.command(&[
        "grade",
        "suite",
        "class",
        "-j4",
        "--timeout",
        "3",
        "--csv",
        "marks.csv",
    ]);
    let mut hackbuild = grade.stdout(Stdio::null()).spawn().unwrap();
    while hackbuild.try_wait().unwrap().is_none() {
        let questions = written(&project, "asking");
        if has_written(&project, "busy") {
            for question in questions {
                // The tool may have ended meanwhile.
                let _ = fs::write(question.with_file_name("crowded"), "");
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(hackbuild.wait().unwrap().success());
    let marks = project.read("marks.csv");
    for row in ["dies,1,", "fails,1,", "greedy,0,", "hangs,1,"] {
        assert!(marks.contains(row), "{marks}");
    }
}

#[test]
fn grading_is_refused_without_seccomp_or_without_landlock() {
    // This installs a filter that fails the `seccomp` call with ENOSYS, and then starts its arguments.
    const WITHOUT_SECCOMP: &str = "\
import ctypes, os, struct, sys
seccomp = {'x86_64': 317, 'aarch64': 277}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, seccomp), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl = lambda *arguments: ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, arguments))
program = ctypes.create_string_buffer(struct.pack('HP', len(steps), ctypes.addressof(code)))
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, ctypes.addressof(program), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])";
    let Some(mut project) = confined() else {
        return;
    };
    project.write(project.outside.join("class/ada/VMTranslator.py"), "");
    let class = project.outside.join("class");
    let grade = ["grade", ".", class.to_str().unwrap()];
    let without_seccomp = |arguments: &[&str]| {
        let mut command = project.command_of("python3");
        command
            .args(["-c", WITHOUT_SECCOMP, env!("CARGO_BIN_EXE_hackbuild")])
            .args(arguments);
        crate::support::Run::of(command)
    };
    without_seccomp(&grade)
        .expect_status(2)
        .expect_text("--no-sandbox");
    without_seccomp(&["toolchain", "show"]).expect_text("incomplete, since seccomp");
    without_seccomp(&["test", "07"]).expect_status(0);

    project
        .environment
        .insert("HACKBUILD_LANDLOCK_ABI", "0".into());
    project
        .run(&grade)
        .expect_status(2)
        .expect_text("--no-sandbox");
}
