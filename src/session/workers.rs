//! What a round, a replay or a dry run needs in order to request nodes from the evaluator.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec::remote::Remote;
use hackbuild_engine::graph::{self, Client, Evaluation, Evaluator, Fault, Key, NodeCache};
use hackbuild_pipeline::{Environment, Node, PlannedTest, Stopped, TestResult, Tested};
use hackbuild_project::Frontend;
use hackbuild_toolchain::Progress;

use crate::report::Tally;

pub type Completed<T> = graph::Completed<Environment, T>;
pub type Request = graph::Request<Environment>;
pub type Trace = graph::Trace<Environment>;

type Observer = Arc<dyn Fn(&Node, &Evaluation, Duration) + Send + Sync>;

/// What the nodes of one round have in common, whichever tools the round turns out to need.
pub struct RoundContext {
    pub tally: Arc<Tally>,
    pub cache: NodeCache,
    /// See [`Environment::remote`].
    pub remote: Arc<OnceLock<Remote>>,
    /// Whether the session may discard impure results, such as timeouts, and release the shared
    /// nodes of the previous plan. This is false for a replay that runs beside other work, because
    /// doing so could cancel that work.
    pub starts_afresh: bool,
    observer: Observer,
}

impl RoundContext {
    /// `observer` is called each time a node with a key ends, with the time that the node took.
    pub fn new(
        tally: Arc<Tally>,
        cache: NodeCache,
        observer: impl Fn(&Node, &Evaluation, Duration) + Send + Sync + 'static,
    ) -> Self {
        Self {
            tally,
            cache,
            remote: Arc::default(),
            starts_afresh: true,
            observer: Arc::new(observer),
        }
    }

    /// Tells the user if the store has just stopped waiting for another process to unlock the
    /// index.
    pub fn report_locked_index(&self) {
        if self.cache.store.has_just_given_up() {
            self.tally.note(
                "another hackbuild has held the cache's index for a second; going on without it",
            );
        }
    }
}

/// The session's evaluator, with the client that carries one round's tools, cache and observer.
pub struct Workers {
    pub evaluator: Arc<Evaluator<Environment>>,
    pub client: Arc<Client<Environment>>,
}

impl Workers {
    pub fn new(
        evaluator: Arc<Evaluator<Environment>>,
        environment: Environment,
        round: &Arc<RoundContext>,
    ) -> Self {
        let client = Client::new(
            environment,
            round.cache.clone(),
            crate::embedded::code_identity(),
        );
        let round = round.clone();
        let client = client.observed_by(move |node, evaluation, elapsed| {
            round.report_locked_index();
            (round.observer)(node, evaluation, elapsed);
        });
        Self {
            evaluator,
            client: Arc::new(client),
        }
    }

    /// Returns the key of a shared `node` in the verdict cache. The key covers everything that the
    /// node's result can depend on, and is known without evaluating anything.
    pub fn record_key(&self, node: &Node) -> Key {
        self.key_with_frontends(node, &[])
    }

    /// This is like [`Self::record_key`], for a test whose frontends need not be the project's own.
    pub fn test_key(&self, test: &PlannedTest) -> Key {
        let frontends = match &test.spec {
            Some(spec) if test.root.needs().frontend => spec.frontends(),
            _ => Vec::new(),
        };
        self.key_with_frontends(test.root.node(), &frontends)
    }

    fn key_with_frontends(&self, node: &Node, frontends: &[&Frontend]) -> Key {
        let environment = &self.client.environment;
        let needs = node.stage.needs();
        let tools = match &environment.tools {
            Some(tools) if needs.tools => Some((tools.sail.tool.identity, tools.cc.tool.identity)),
            _ => None,
        };
        let programs = if needs.frontend {
            Some(environment.programs.identity(frontends))
        } else {
            None
        };
        Key::from_description_digest(Digest::of_value(&(
            node.id,
            crate::embedded::code_identity(),
            tools,
            programs,
        )))
    }
}

/// Returns the result of a test from the output of its last node, or `None` if the test was
/// cancelled.
pub fn result_of(completed: &Completed<Tested>) -> Option<TestResult> {
    match &completed.result {
        Ok(tested) => Some(tested.result.clone()),
        Err(stopped) => stopped.result(),
    }
}

/// Combines a failed test with the result of the node that was to find the cause. If that node
/// fails, the verdict stays.
pub fn with_cause(mut failure: Completed<Tested>, cause: Completed<Tested>) -> Completed<Tested> {
    match cause.result {
        Ok(explained) => {
            failure.result = Ok(explained);
            failure.trace.absorb(&cause.trace);
        }
        Err(Stopped::Fault(Fault::Cancelled)) => return cause,
        // A failure is not recorded without its cause, so that the next round tries again.
        Err(_) => failure.trace.is_pure = false,
    }
    failure
}
