//! Typed stages, evaluated through [`Evaluator`].

use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

use crate::digest::{Blob, Digest};
use crate::graph::*;
use crate::store::{Clock, Layout, Store};

/// The only error of these tests that follows from a step's inputs.
const REJECTION: Fault = Fault::Unbuilt;

/// The environment of the tests. It records the name of each step that really ran.
#[derive(Default)]
struct Workshop {
    ran: Mutex<Vec<&'static str>>,
}

impl Domain for Workshop {
    type Error = Fault;
    type Artifact = &'static str;
    type Needs = bool;

    fn is_fault(error: &Fault) -> bool {
        *error != REJECTION
    }

    fn timeout(&self, _: &PlannedNode<Self>) -> Duration {
        Duration::MAX
    }
}

struct Text(Outcome);

impl Text {
    fn new(text: &str) -> Self {
        Self(Outcome::new(0, [("text", Blob::new(text))]))
    }

    fn read(&self) -> String {
        self.0.outputs["text"].text().into_owned()
    }
}

impl FileOutput for Text {
    fn from_files(files: Outcome) -> Self {
        Self(files)
    }

    fn files(&self) -> &Outcome {
        &self.0
    }
}

/// Appends its name to the text of its inputs, and attaches its name as an artifact.
#[derive(Default, Serialize)]
struct Step {
    name: &'static str,
    fails: bool,
    is_impure: bool,
    rejects: bool,
    /// The step waits here twice, so that a test can act while the step is running.
    #[serde(skip)]
    pause: Option<Arc<Barrier>>,
}

impl Stage<Workshop> for Step {
    type Inputs = Vec<Handle<Workshop, Text>>;
    type Output = Text;

    fn info(&self) -> StageInfo<Workshop> {
        StageInfo {
            name: Some("step"),
            cost: 1,
            needs: false,
        }
    }

    fn run(&self, inputs: Vec<Arc<Text>>, context: &Context<Workshop>) -> Result<Text, Fault> {
        context.attach(self.name);
        if self.rejects {
            return Err(REJECTION);
        }
        let text = inputs.iter().map(|input| input.read()).collect::<String>() + self.name;
        let work = || {
            context.environment().ran.lock().push(self.name);
            if let Some(pause) = &self.pause {
                pause.wait();
                pause.wait();
            }
            if self.fails {
                return Err(Fault::Crash(self.name.into()));
            }
            Ok(Computed {
                pure: !self.is_impure,
                ..Computed::pure(Text::new(&text).0)
            })
        };
        let description = Description::new("step").parameter("text", &text);
        context.cached(description, &work).map(Text)
    }
}

fn step(name: &'static str) -> Step {
    Step {
        name,
        ..Step::default()
    }
}

fn plan(step: Step, inputs: Vec<Handle<Workshop, Text>>) -> Handle<Workshop, Text> {
    Handle::new(&Owner::Test("test".into()), step, inputs)
}

struct Fixture {
    store: Arc<Store>,
    _folder: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Layout::under(folder.path()), Clock::system());
        Self {
            store: Arc::new(store),
            _folder: folder,
        }
    }

    fn client(&self) -> Client<Workshop> {
        let cache = NodeCache::new(self.store.clone(), CacheMode::Normal);
        Client::new(Workshop::default(), cache, Digest::of(b"test"))
    }

    /// Evaluates `handle` on a new evaluator, so that only the store can supply an earlier result.
    /// Returns the result, and the names of the steps that ran.
    fn build(
        &self,
        handle: &Handle<Workshop, Text>,
        recall: &dyn Fn(&PlannedNode<Workshop>) -> Option<RecalledFiles>,
    ) -> (Completed<Workshop, Text>, Vec<&'static str>) {
        let evaluator = Evaluator::new(1, 0).unwrap();
        let client = Arc::new(self.client());
        let (sender, receiver) = mpsc::channel();
        let _request = evaluator.request(handle, &client, Priority::Normal, recall, move |done| {
            sender.send(done).unwrap()
        });
        let done = receiver.recv().unwrap();
        let ran = client.environment.ran.lock().clone();
        (done, ran)
    }
}

#[test]
fn a_failed_input_gives_the_request_its_error_and_the_artifacts_made_so_far() {
    let source = plan(step("source"), vec![]);
    let broken = plan(
        Step {
            fails: true,
            ..step("broken")
        },
        vec![source],
    );
    let root = plan(step("root"), vec![plan(step("sibling"), vec![]), broken]);

    let (done, ran) = Fixture::new().build(&root, &|_| None);
    assert_eq!(done.result.err(), Some(Fault::Crash("broken".into())));
    let mut artifacts: Vec<_> = done.trace.artifacts().copied().collect();
    artifacts.sort();
    assert_eq!(artifacts, ["broken", "sibling", "source"]);
    assert!(!ran.contains(&"root"));
    assert!(!done.trace.is_pure);
}

#[test]
fn nothing_that_was_made_from_an_impure_input_is_cached() {
    let fixture = Fixture::new();
    let pure = plan(step("a"), vec![]);
    let impure = plan(
        Step {
            is_impure: true,
            ..step("b")
        },
        vec![pure],
    );
    let root = plan(step("c"), vec![impure]);

    assert_eq!(fixture.build(&root, &|_| None).1, ["a", "b", "c"]);
    let (done, ran) = fixture.build(&root, &|_| None);
    assert_eq!(ran, ["b", "c"]);
    assert_eq!(done.result.unwrap().read(), "abc");
    assert!(!done.trace.is_pure);
}

#[test]
fn a_failure_is_pure_only_if_the_inputs_before_the_failed_input_are_pure() {
    for is_impure in [false, true] {
        let earlier = Step {
            is_impure,
            ..step("earlier")
        };
        let rejecting = Step {
            rejects: true,
            ..step("rejecting")
        };
        let inputs = vec![plan(earlier, vec![]), plan(rejecting, vec![])];
        let (done, _) = Fixture::new().build(&plan(step("root"), inputs), &|_| None);
        assert_eq!(done.result.err(), Some(REJECTION));
        assert_eq!(done.trace.is_pure, !is_impure);
    }
}

#[test]
fn a_recalled_node_spares_its_inputs_and_only_a_restorable_node_is_recalled() {
    let owner = Owner::Shared("shared".into());
    let inputs = vec![plan(step("a"), vec![])];
    let recall = |_: &PlannedNode<Workshop>| {
        Some(RecalledFiles {
            key: Description::new("saved").key(),
            files: Text::new("saved ").0,
        })
    };

    let restorable = Handle::restorable(&owner, step("b"), inputs.clone());
    let (done, ran) = Fixture::new().build(&plan(step("c"), vec![restorable]), &recall);
    assert_eq!(done.result.unwrap().read(), "saved c");
    assert_eq!(ran, ["c"]);

    let ordinary = Handle::new(&owner, step("b"), inputs);
    let (done, ran) = Fixture::new().build(&plan(step("c"), vec![ordinary]), &recall);
    assert_eq!(done.result.unwrap().read(), "abc");
    assert_eq!(ran, ["a", "b", "c"]);
}

#[test]
fn a_running_node_reports_to_the_client_of_the_latest_request() {
    let fixture = Fixture::new();
    let evaluator = Evaluator::new(1, 0).unwrap();
    let pause = Arc::new(Barrier::new(2));
    let node = plan(
        Step {
            pause: Some(pause.clone()),
            ..step("slow")
        },
        vec![],
    );
    let (reports, reported) = mpsc::channel();
    let (results, finished) = mpsc::channel();
    let request_as = |name: &'static str| {
        let reports = reports.clone();
        let results = results.clone();
        let client = fixture
            .client()
            .observed_by(move |_, _, _| reports.send(name).unwrap());
        evaluator.request(
            &node,
            &Arc::new(client),
            Priority::Normal,
            &|_| None,
            move |done| results.send(done.result.map(|text| text.read())).unwrap(),
        )
    };

    let _earlier = request_as("earlier");
    pause.wait();
    let _later = request_as("later");
    pause.wait();
    for _ in 0..2 {
        assert_eq!(finished.recv().unwrap(), Ok("slow".to_owned()));
    }
    assert_eq!(Vec::from_iter(reported.try_iter()), ["later"]);
}
