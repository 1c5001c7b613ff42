//! Tests of rounds and replays. The projects are in memory and run on the built-in runner, so these
//! tests need no Sail.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use hackbuild_engine::graph::{Cancel, Context, Owner, SourceName, Stage, StageInfo};
use hackbuild_engine::store::Layout;
use hackbuild_pipeline::{Environment, Handle, Needs, Stopped};
use hackbuild_project::verdict::{Engine, Verdict};
use hackbuild_project::{MemoryFileSystem, Reader, Selection, Snapshot, Usage};
use parking_lot::Mutex;
use serde::Serialize;
use tempfile::TempDir;

use super::{Mode, Round, Session, Settings};
use crate::plan::{Assertions, Goal, Options, Plan, plan};
use crate::report::{Ending, Event, Reporter, Sink, Summary};

/// A project whose sources are in memory. Only the cache and the published files are on disk.
pub(super) struct TestProject {
    files: MemoryFileSystem,
    root: PathBuf,
    cache: TempDir,
    _root_on_disk: TempDir,
}

/// Returns a program that stores `stored` in R0, and asserts that R0 holds `expected`.
pub(super) fn program(stored: u32, expected: u32) -> String {
    format!(".description Stores a number\nSET R0, {stored}\nHALT\n.assert R0 == {expected}\n")
}

pub(super) fn options(engine: Engine) -> Options {
    Options::new(engine, Assertions::InPrograms)
}

impl TestProject {
    /// Returns a project with a different passing program for each name.
    pub fn with_programs(names: &[&str]) -> Self {
        let root_on_disk = TempDir::new().unwrap();
        let project = Self {
            files: MemoryFileSystem::default(),
            root: dunce::canonicalize(root_on_disk.path()).unwrap(),
            cache: TempDir::new().unwrap(),
            _root_on_disk: root_on_disk,
        };
        project.write("hackbuild.toml", "");
        for (name, value) in names.iter().zip(1..) {
            project.write_program(name, &program(value, value));
        }
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        self.files.write(self.root.join(name), text);
    }

    pub fn write_program(&self, name: &str, text: &str) {
        self.write(&format!("programs/{name}.asm"), text);
    }

    pub fn remove(&self, name: &str) {
        self.files.remove(self.root.join(name));
    }

    pub fn snapshot(&self) -> Result<Snapshot, Usage> {
        let reader = Reader::new(self.files.clone());
        let selection = Selection::new(Vec::new(), vec!["hack16".into()]);
        Snapshot::take_with(&reader, &self.root, &selection, crate::embedded::SAIL)
    }

    fn plan(&self, options: &Options) -> Plan {
        plan(&self.snapshot().unwrap(), options).into_whole()
    }

    fn quick_plan(&self) -> Plan {
        self.plan(&options(Engine::Runner))
    }

    fn session(&self, mode: Mode, sink: impl Sink + 'static) -> Session {
        let settings = Settings {
            mode,
            jobs: 2,
            cache: Layout::under(self.cache.path()),
            ..Settings::from_env(&self.root).unwrap()
        };
        Session::new(settings, Reporter::new(vec![Box::new(sink)]))
    }
}

/// Keeps a line for each verdict.
#[derive(Clone, Default)]
struct Verdicts(Arc<Mutex<Vec<String>>>);

impl Sink for Verdicts {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            if let Event::Verdict(decided) = event {
                let json = serde_json::to_value(event).unwrap();
                let mut line = format!("{} {}", decided.test, json["verdict"].as_str().unwrap());
                if decided.cached {
                    line += " cached";
                }
                if decided.provisional {
                    line += " provisional";
                }
                self.0.lock().push(line);
            }
        }
        Ok(())
    }
}

impl Verdicts {
    fn take_sorted(&self) -> Vec<String> {
        let mut lines = std::mem::take(&mut *self.0.lock());
        lines.sort();
        lines
    }
}

fn run_round(session: &Session, plan: &Plan) -> Summary {
    Round::new(session, plan, &session.begin(plan)).run()
}

#[test]
fn a_round_gives_each_test_one_verdict() {
    let project = TestProject::with_programs(&["good"]);
    project.write_program("wrong", &program(2, 3));
    project.write_program("broken", ".description Multiplies\nD=D*A\n");
    let verdicts = Verdicts::default();
    let session = project.session(Mode::Command, verdicts.clone());
    assert_eq!(run_round(&session, &project.quick_plan()).exit_status(), 1);
    assert_eq!(
        verdicts.take_sorted(),
        [
            "hack16/broken error",
            "hack16/good pass",
            "hack16/wrong fail"
        ]
    );
}

#[test]
fn a_later_session_runs_only_the_test_that_changed() {
    let project = TestProject::with_programs(&["a", "b"]);
    let verdicts = Verdicts::default();
    let test = || {
        let session = project.session(Mode::Command, verdicts.clone());
        run_round(&session, &project.quick_plan());
        verdicts.take_sorted()
    };
    assert_eq!(test(), ["hack16/a pass", "hack16/b pass"]);
    project.write_program("b", &program(5, 6));
    assert_eq!(test(), ["hack16/a pass cached", "hack16/b fail"]);
    assert_eq!(test(), ["hack16/a pass cached", "hack16/b fail cached"]);
}

#[test]
fn the_mode_decides_whether_files_are_published() {
    for (mode, publishes) in [
        (Mode::Command, true),
        (Mode::Watch, true),
        (Mode::Isolated, false),
        (Mode::Editor, false),
    ] {
        let project = TestProject::with_programs(&["a"]);
        let plan = project.plan(&Options {
            goal: Goal::Image { plain: false },
            ..options(Engine::Runner)
        });
        let summary = run_round(&project.session(mode, Verdicts::default()), &plan);
        assert_eq!(summary.pass, 1, "{mode:?}");
        let image = project.root.join(".build/hack16/asm/a/a.hack");
        assert_eq!(image.exists(), publishes, "{mode:?}");
    }
}

#[test]
fn watch_stores_the_results_of_stale_tests_and_an_editor_does_not() {
    for (mode, expected) in [(Mode::Watch, 1), (Mode::Editor, 0)] {
        let project = TestProject::with_programs(&["a"]);
        let plan = project.quick_plan();
        let session = project.session(mode, Verdicts::default());
        Round::new(&session, &plan, &session.begin(&plan)).run_on_runner_first(&[0], || {});
        assert_eq!(run_round(&session, &plan).cached, expected, "{mode:?}");
    }
}

#[test]
fn a_verdict_of_the_runner_does_not_count_until_the_full_build_confirms_it() {
    let project = TestProject::with_programs(&["a", "b"]);
    let plan = project.plan(&options(Engine::Driver));
    let verdicts = Verdicts::default();
    let session = project.session(Mode::Watch, verdicts.clone());
    let tally = session.begin(&plan);
    let supersede = || tally.stop(Ending::Superseded);
    let summary = Round::new(&session, &plan, &tally).run_on_runner_first(&[1], supersede);
    assert_eq!(verdicts.take_sorted(), ["hack16/b pass provisional"]);
    assert_eq!((summary.pass, summary.superseded), (0, true));
}

/// Stops the first thread that passes through it, until the test lets that thread go on.
struct Gate(Mutex<Option<(Sender<()>, Receiver<()>)>>);

struct GateControl {
    arrived: Receiver<()>,
    /// Dropping this opens the gate.
    _closed: Sender<()>,
}

impl Gate {
    fn new() -> (Self, GateControl) {
        let (arrive, arrived) = channel();
        let (closed, opening) = channel();
        let control = GateControl {
            arrived,
            _closed: closed,
        };
        (Self(Mutex::new(Some((arrive, opening)))), control)
    }

    fn pass(&self) {
        if let Some((arrive, opening)) = self.0.lock().take() {
            arrive.send(()).unwrap();
            let _ = opening.recv();
        }
    }
}

impl GateControl {
    /// Waits until a thread is stopped at the gate, calls `work`, and then opens the gate.
    fn while_stopped(self, work: impl FnOnce()) {
        self.arrived.recv().unwrap();
        work();
    }
}

/// A node is reported before it counts as finished, so this keeps a round's first node running.
impl Sink for Gate {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        if events
            .iter()
            .any(|event| matches!(event, Event::Node { .. }))
        {
            self.pass();
        }
        Ok(())
    }
}

/// Stands in for a slow replay, such as one that measures coverage.
#[derive(Serialize)]
struct WaitAtGate {
    #[serde(skip)]
    gate: Gate,
}

impl Stage<Environment> for WaitAtGate {
    type Inputs = ();
    type Output = ();

    fn info(&self) -> StageInfo<Environment> {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, (): (), _: &Context<Environment>) -> Result<(), Stopped> {
        self.gate.pass();
        Ok(())
    }
}

/// Replays the first test of `plan` as a hover in an editor does, and checks the answer.
fn hover(session: &Session, plan: &Plan) {
    let inspect = |test: &_| vec![plan.planner.inspection(test, 1)];
    let replayed = session
        .replay(plan, 0, &Cancel::default(), inspect)
        .unwrap();
    assert_eq!(
        (replayed.described.verdict, replayed.outputs.len()),
        (Verdict::Pass, 1)
    );
}

#[test]
fn a_replay_does_not_cancel_a_round() {
    let project = TestProject::with_programs(&["a"]);
    let round_plan = project.quick_plan();
    project.write_program("a", &program(9, 9));
    let hover_plan = project.quick_plan();
    let (gate, control) = Gate::new();
    let session = project.session(Mode::Editor, gate);
    std::thread::scope(|scope| {
        let round = scope.spawn(|| run_round(&session, &round_plan));
        control.while_stopped(|| hover(&session, &hover_plan));
        assert_eq!(round.join().unwrap().pass, 1);
    });
}

#[test]
fn a_replay_does_not_cancel_another_replay() {
    let project = TestProject::with_programs(&["a", "b"]);
    let plan = project.quick_plan();
    let session = project.session(Mode::Editor, Verdicts::default());
    let (gate, control) = Gate::new();
    let owner = Owner::Test("hack16/b".into());
    let slow_node = Handle::new(&owner, WaitAtGate { gate }, ());
    std::thread::scope(|scope| {
        let slow_replay =
            scope.spawn(|| session.replay(&plan, 1, &Cancel::default(), |_| vec![slow_node]));
        control.while_stopped(|| hover(&session, &plan));
        assert_eq!(slow_replay.join().unwrap().unwrap().outputs.len(), 1);
    });
}
