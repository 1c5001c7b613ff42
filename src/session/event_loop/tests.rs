//! Tests of the dispatcher on a project in memory. They use no thread and no clock.

use hackbuild_project::verdict::Engine;

use super::dispatcher::{Dispatcher, Effect, Input};
use crate::session::follow::Change;
use crate::session::tests::{TestProject, options, program};

const NOTHING: [&str; 0] = [];

struct Fixture {
    project: TestProject,
    dispatcher: Dispatcher,
}

impl Fixture {
    /// Returns a project with the programs `a` and `b`, whose first round has started.
    fn new() -> Self {
        let mut fixture = Self {
            project: TestProject::with_programs(&["a", "b"]),
            dispatcher: Dispatcher::new(options(Engine::Driver)),
        };
        assert_eq!(fixture.refresh(Change::Anything), NOTHING);
        assert_eq!(fixture.settle(false), ["stale: a b; first: a b"]);
        fixture
    }

    /// Passes `input` to the dispatcher, and describes each effect.
    fn handle(&mut self, input: Input) -> Vec<String> {
        let describe = |effect| match effect {
            Effect::SupersedeRound => "supersede".to_owned(),
            Effect::StartRound(round) => {
                let name = |&position: &usize| round.plan.test_list[position].name.clone();
                let first: Vec<_> = round.runner_first.iter().map(name).collect();
                format!(
                    "stale: {}; first: {}",
                    round.stale.join(" "),
                    first.join(" ")
                )
                .replace("hack16/", "")
            }
            Effect::Halt(_) => "halt".to_owned(),
            Effect::Acknowledge(_) => "acknowledge".to_owned(),
        };
        let effects = self.dispatcher.handle(input);
        effects.into_iter().map(describe).collect()
    }

    fn refresh(&mut self, change: Change) -> Vec<String> {
        let result = self.project.snapshot().map(|snapshot| (snapshot, change));
        self.handle(Input::Refreshed(result))
    }

    /// Saves a program that stores `value`, and reports that the test at `position` was read again.
    fn save(&mut self, name: &str, position: usize, value: u32) {
        self.project.write_program(name, &program(value, value));
        assert_eq!(self.refresh(Change::Tests(vec![position])), NOTHING);
    }

    /// Lets the project settle, expects the current round to be superseded, and returns the effects
    /// that follow.
    fn settle(&mut self, was_cut_short: bool) -> Vec<String> {
        assert!(self.dispatcher.is_waiting_to_settle());
        assert_eq!(self.handle(Input::Settled), ["supersede"]);
        let effects = self.handle(Input::RoundSuperseded { was_cut_short });
        assert!(!self.dispatcher.is_waiting_to_settle());
        effects
    }
}

#[test]
fn a_save_makes_only_its_own_test_stale() {
    let mut fixture = Fixture::new();
    fixture.save("b", 1, 9);
    assert_eq!(fixture.settle(false), ["stale: b; first: b"]);
}

#[test]
fn a_change_that_affects_no_test_starts_no_round() {
    let mut fixture = Fixture::new();
    fixture.project.write("notes.txt", "hello");
    fixture.refresh(Change::Anything);
    fixture.refresh(Change::Tests(vec![0]));
    fixture.handle(Input::ProgramsChanged);
    assert!(!fixture.dispatcher.is_waiting_to_settle());
    assert_eq!(fixture.handle(Input::Settled), NOTHING);
}

#[test]
fn saves_before_the_project_settles_share_one_round() {
    let mut fixture = Fixture::new();
    fixture.save("b", 1, 8);
    fixture.save("a", 0, 9);
    assert_eq!(fixture.settle(false), ["stale: b a; first: b a"]);
}

#[test]
fn the_tests_of_a_round_that_was_cut_short_follow_the_stale_tests() {
    let mut fixture = Fixture::new();
    fixture.save("b", 1, 9);
    assert_eq!(fixture.settle(true), ["stale: b; first: b a"]);
}

#[test]
fn removing_a_test_starts_a_round_with_no_stale_test() {
    let mut fixture = Fixture::new();
    fixture.project.remove("programs/a.asm");
    fixture.refresh(Change::Anything);
    assert_eq!(fixture.settle(true), ["stale: ; first: b"]);
}

#[test]
fn a_rerun_makes_every_test_stale() {
    let mut fixture = Fixture::new();
    fixture.handle(Input::RerunRequested);
    fixture.refresh(Change::Anything);
    assert_eq!(fixture.settle(false), ["stale: a b; first: a b"]);
}

#[test]
fn a_broken_configuration_halts_once_and_its_repair_runs_every_test() {
    let mut fixture = Fixture::new();
    fixture.save("a", 0, 9);
    fixture.project.write("hackbuild.toml", "[model");
    assert_eq!(fixture.refresh(Change::Anything), ["halt"]);
    assert_eq!(fixture.refresh(Change::Anything), NOTHING);
    assert_eq!(fixture.handle(Input::Settled), NOTHING);

    fixture.handle(Input::RerunRequested);
    assert_eq!(fixture.refresh(Change::Anything), ["halt"]);

    fixture.project.write("hackbuild.toml", "");
    fixture.refresh(Change::Anything);
    assert_eq!(fixture.settle(false), ["stale: a b; first: a b"]);
}

#[test]
fn an_edit_is_acknowledged_after_its_tests_are_reported_as_stale() {
    let mut fixture = Fixture::new();
    assert_eq!(
        fixture.handle(Input::BufferEdited(Box::new(|| {}))),
        NOTHING
    );
    fixture.save("a", 0, 9);
    assert_eq!(fixture.settle(false), ["stale: a; first: a", "acknowledge"]);
}

#[test]
fn an_edit_that_affects_no_test_is_acknowledged_too() {
    let mut fixture = Fixture::new();
    fixture.handle(Input::BufferEdited(Box::new(|| {})));
    fixture.refresh(Change::Tests(Vec::new()));
    assert!(fixture.dispatcher.is_waiting_to_settle());
    assert_eq!(fixture.handle(Input::Settled), ["acknowledge"]);
}
