//! What a save does to the work under way, and to the screen.

use super::gate::Gate;
use super::terminal::Terminal;
use super::{BUILDS_THE_RUNNER, write_script};
use crate::support::rig::ONE;
use crate::support::{Project, storing};

/// With a second job, a tool that is held leaves room for the others.
const WATCH: [&str; 6] = ["watch", "--profile", "hack16", "-j2", "--timeout", "600"];

#[test]
fn a_saved_script_runs_once() {
    let project = Project::new();
    write_script(&project, "T");
    let mut watch = project.start(&WATCH);
    watch.round();
    for (file, old, new, verdict) in [
        ("t/T.tst", "repeat 9", "repeat 8", "pass"),
        ("t/T.asm", "7", "6", "fail"),
    ] {
        project.edit(file, old, new);
        let round = watch.round();
        assert_eq!(round.verdicts(), [("hack16/t/T.tst", verdict)]);
        let runs = round
            .ran()
            .into_iter()
            .filter(|node| node == "hack16/t/T.tst runner");
        assert_eq!(runs.count(), 1, "after a save of {file}:\n{}", round.stdout);
        assert_eq!(
            round.count("processes"),
            1 + u64::from(verdict == "fail"),
            "only a failure has a cause"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_save_leaves_the_build_of_another_test_running() {
    let project = Project::with_wrapped_tools();
    project.write("programs/two.asm", storing(2));
    let mut watch = project.start(&WATCH);
    watch.round();

    let gate = Gate::for_the_first(&project, "sail", "[ -f driver.sail ]");
    project.write(ONE, storing(11));
    gate.wait_until_it_holds();
    project.write("programs/two.asm", storing(12));
    watch.until(|event| event["engine"] == "driver" && event["state"]["ram"][1] == 12);
    gate.open();

    assert_eq!(watch.until(|event| event["event"] == "summary")["pass"], 2);
    assert!(
        gate.was_passed(),
        "the Sail that was compiling the other program was killed"
    );
    assert_eq!(gate.arrivals(), 2);
    project.expect_executable("one", 11);
    project.expect_executable("two", 12);
}

#[test]
#[ignore = "slow"]
fn a_save_leaves_the_build_of_the_runner_running() {
    let project = Project::with_wrapped_tools();
    let gate = Gate::for_the_first(project.add_edited_model(), "cc", BUILDS_THE_RUNNER);
    let mut watch = project.start(&[&WATCH[..], &["--quick"]].concat());
    watch.until(|event| event["event"] == "plan");
    gate.wait_until_it_holds();

    // Once the saved text is assembled, the round that it starts has cancelled all that it is going to.
    project.write(ONE, storing(12));
    watch.until(|event| event["event"] == "plan");
    watch.until(|event| event["stage"] == "assemble");
    gate.open();

    let verdict = watch.until(|event| event["event"] == "verdict");
    assert!(
        verdict["verdict"] == "pass" && verdict["state"]["ram"][1] == 12,
        "{verdict}"
    );
    assert!(
        gate.was_passed(),
        "the compiler that was building the runner was killed"
    );
    assert_eq!(gate.arrivals(), 1);
}

const CONFORMANCE: &str = "tests/sail/hack16/zero.sail";

/// A program and a conformance test on the full screen, both passed, with a gate before Sail.
fn two_passes_on_the_screen(project: &Project) -> (Terminal, Gate) {
    project.add_model().write(
        CONFORMANCE,
        "function main() -> unit = assert(unsigned(PC) == 0)\n",
    );
    let mut terminal = Terminal::start(project, &WATCH);
    terminal.wait_until("the first round ends", |screen| screen.contains("2 passed"));
    assert!(
        !terminal.screen().contains("stale"),
        "{}",
        terminal.screen()
    );
    (terminal, Gate::for_every(project, "sail"))
}

/// Whether the line that heads `test` has `word`.
fn says(screen: &str, test: &str, word: &str) -> bool {
    screen
        .lines()
        .find(|line| line.contains(test))
        .is_some_and(|line| line.contains(word))
}

#[test]
fn an_edit_of_the_model_marks_every_verdict_as_stale_until_the_new_ones_come() {
    let project = Project::with_wrapped_tools();
    let (mut terminal, gate) = two_passes_on_the_screen(&project);
    project.edit("sail/core.sail", "x + y", "x & y");
    gate.wait_until_it_holds();
    terminal.wait_until("both are marked", |screen| {
        says(screen, "hack16/one", "stale") && says(screen, "hack16/sail/zero", "stale")
    });
    gate.open();
    terminal.wait_until("the marks go", |screen| {
        screen.contains(" passed, ") && !screen.contains("stale")
    });
}

#[test]
fn a_save_marks_only_the_verdict_that_it_outdates() {
    let project = Project::with_wrapped_tools();
    let (mut terminal, gate) = two_passes_on_the_screen(&project);
    project.edit(CONFORMANCE, "== 0", "== 1");
    gate.wait_until_it_holds();
    terminal.wait_until("it is marked", |screen| {
        says(screen, "hack16/sail/zero", "stale")
    });
    let screen = terminal.screen();
    assert!(
        says(&screen, "hack16/one", "pass") && !says(&screen, "hack16/one", "stale"),
        "{screen}"
    );
    gate.open();
    terminal.wait_until("it fails", |screen| {
        says(screen, "hack16/sail/zero", "fail") && !screen.contains("stale")
    });
}
