//! A build waits for no other process's hold on the index, and keeps no more than the tests in flight need.

use std::fs::File;

use super::write_script;
use crate::support::rig::{ONE, TEST};
use crate::support::{Project, Report, Run, storing};

fn build_while_another_process_holds(lock: &str, is_worth_a_word: bool) {
    let project = Project::with_one();
    let held = File::create(project.stored(lock)).unwrap();
    held.lock().unwrap();
    let expect_a_word = |report: &Report| {
        let said = report
            .of("note")
            .iter()
            .any(|note| note["message"].as_str().unwrap().contains("index"));
        assert_eq!(said, is_worth_a_word, "{}", report.stdout);
    };

    let report = project.test().expect_status(0);
    expect_a_word(&report);
    assert_eq!(report.verdicts(), [("hack16/one", "pass")]);
    project.expect_executable("one", 1);

    project
        .write(ONE, storing(2))
        .write("programs/wrong.asm", storing(3) + ".assert R0 == 0\n");
    let report = project.test().expect_status(1);
    expect_a_word(&report);
    assert_eq!(
        report.verdicts(),
        [("hack16/one", "pass"), ("hack16/wrong", "fail")]
    );

    drop(held);
    project.json(&["cache", "verify"]).expect_status(0);
    assert_eq!(
        project.test().expect_status(1).verdicts(),
        report.verdicts()
    );
}

#[test]
#[ignore = "slow"]
fn a_build_says_that_the_index_is_held_and_goes_on() {
    build_while_another_process_holds("index.lock", true);
}

#[test]
fn a_build_passes_a_process_that_has_stopped_in_the_queue_for_the_index() {
    build_while_another_process_holds("queue.lock", false);
}

const SCRIPTS: usize = 100;
const COMPARISON_BYTES: usize = 4 << 20;

/// Less than half of what the comparisons take, if each script keeps its own.
const MOST_KIBIBYTES: usize = 160 << 10;

/// Tests scripts that each compare to the file `big{file(n)}.cmp`.
fn test_within_the_memory_limit(file: impl Fn(usize) -> usize) {
    let project = Project::new();
    for n in 0..SCRIPTS {
        let comparison = format!("big{}.cmp", file(n));
        write_script(&project, &format!("T{n}"));
        project.edit(&format!("t/T{n}.tst"), &format!("T{n}.cmp"), &comparison);
        // The first row is wrong, so that the rest costs no time. The number of rows makes each file different.
        let rest = format!("|{}|\n", "0".repeat(1021)).repeat(COMPARISON_BYTES / 1024 + file(n));
        let path = project.path("t").join(comparison);
        if !path.exists() {
            project.write(path, format!("| RAM[1] |\n|      8 |\n{rest}"));
        }
    }
    let mut command = project.command_of("sh");
    command.args([
        "-c",
        &format!("ulimit -d {MOST_KIBIBYTES} && exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_hackbuild"),
    ]);
    command.args(TEST).args(["--format", "json", "-j2"]);
    let report = Report::from(Run::of(command));
    assert_eq!(
        report.status,
        1,
        "after {} verdicts: {}",
        report.verdicts().len(),
        report.stderr
    );
    assert_eq!(report.count("fail"), SCRIPTS as u64);
    assert!(
        report
            .of("verdict")
            .iter()
            .all(|verdict| verdict.to_string().contains("RAM[1] is 7"))
    );
}

#[test]
#[ignore = "slow"]
fn scripts_that_share_a_large_comparison_do_not_each_keep_it() {
    test_within_the_memory_limit(|_| 0);
}

#[test]
#[ignore = "slow"]
fn a_large_comparison_is_let_go_when_its_script_has_its_verdict() {
    test_within_the_memory_limit(|n| n);
}
