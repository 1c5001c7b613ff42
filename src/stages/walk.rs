//! One test's way through the graph: it evaluates nodes and remembers which.

use std::cell::{Cell, RefCell};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::digest::Blob;
use crate::exec::Run;
use crate::graph::{Computed, Description, Engine, Evaluation, Fault, Key, Node, Outcome};
use crate::verdict::{Judgement, Verdict};

/// Hears of each evaluation, with the name of the test or the shared work that asked for it.
pub type Observer<'a> = &'a (dyn Fn(&str, &Evaluation) + Sync);

/// Why a test did not reach its last node.
#[derive(Clone)]
pub enum Stopped {
    Fault(Fault),
    /// Its verdict is known already.
    Judged(Box<Judgement>),
}

impl Stopped {
    /// `None` if it was cancelled.
    pub fn judgement(self) -> Option<Judgement> {
        match self {
            Self::Fault(fault) => Judgement::of_fault(&fault),
            Self::Judged(judgement) => Some(*judgement),
        }
    }
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Judgement> for Stopped {
    fn from(judgement: Judgement) -> Self {
        Self::Judged(Box::new(judgement))
    }
}

pub struct Walk<'a> {
    engine: &'a Engine<'a>,
    observer: Observer<'a>,
    name: &'a str,
    nodes: RefCell<Vec<(String, Key)>>,
    pure: Cell<bool>,
    cached: Cell<bool>,
}

impl<'a> Walk<'a> {
    pub fn new(engine: &'a Engine<'a>, observer: Observer<'a>, name: &'a str) -> Self {
        Self { engine, observer, name, nodes: RefCell::default(), pure: Cell::new(true), cached: Cell::new(false) }
    }

    /// Whether the last node came from a cache.
    pub fn was_cached(&self) -> bool {
        self.cached.get()
    }

    /// The stage and key of each node, if the test's inputs alone decided how it went.
    pub fn into_nodes(self) -> Option<Vec<(String, Key)>> {
        let nodes = self.nodes.into_inner();
        (self.pure.get() && !nodes.is_empty()).then_some(nodes)
    }

    fn evaluate(&self, node: &dyn Node) -> Result<Outcome, Fault> {
        let evaluation = self.engine.evaluate(node);
        (self.observer)(self.name, &evaluation);
        self.pure.set(self.pure.get() && evaluation.pure);
        self.cached.set(evaluation.reused);
        self.nodes.borrow_mut().push((evaluation.description.stage, evaluation.key));
        evaluation.result
    }

    /// Evaluates a stage written in Rust.
    pub(super) fn compute(
        &self,
        description: Description,
        body: impl Fn() -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        self.evaluate(&Stage { description, run: &|| body().map(Computed::pure), is_external: false })
    }

    /// Evaluates a stage that starts a process.
    pub(super) fn external(&self, description: Description, run: Run) -> Result<Outcome, Fault> {
        self.evaluate(&Stage { description, run, is_external: true })
    }

    /// Takes what the workshop made. A failure there is not this test's to remember.
    pub(super) fn shared<T>(&self, result: Result<T, Stopped>) -> Result<T, Stopped> {
        result.inspect_err(|_| {
            self.pure.set(false);
            self.cached.set(false);
        })
    }

    /// A verdict that no node gave.
    pub(super) fn unkeyed(&self, verdict: Verdict, why: &str) -> Stopped {
        self.pure.set(false);
        Judgement::new(verdict, why).into()
    }
}

struct Stage<'a> {
    description: Description,
    run: Run<'a>,
    is_external: bool,
}

impl Node for Stage<'_> {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn run(&self) -> Result<Computed, Fault> {
        (self.run)()
    }

    fn is_external(&self) -> bool {
        self.is_external
    }
}

/// For outputs that only hackbuild reads. Their format may change freely, since the code is part of the key.
pub(super) fn encode(value: &impl Serialize) -> Blob {
    Blob::new(postcard::to_stdvec(value).expect("plain data"))
}

pub(super) fn decode<T: DeserializeOwned>(blob: &Blob) -> Result<T, Fault> {
    postcard::from_bytes(blob.bytes()).map_err(|error| Fault::Broken(format!("a result cannot be read back: {error}")))
}
