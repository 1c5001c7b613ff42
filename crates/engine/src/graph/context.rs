//! What a stage can use while it runs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::scheduler::Attempt;
use super::{
    CacheMode, Cancel, Client, Computed, Description, Domain, Evaluation, Fault, KeyedNode,
    Outcome, PlannedNode, Status, Trace,
};
use crate::sys::Stopwatch;

/// Long computations call this now and then. It fails once the node has been cancelled or has run
/// out of time.
pub type CheckProgress<'a> = &'a dyn Fn() -> Result<(), Fault>;

pub struct Context<'a, D: Domain> {
    /// The client for which the node started.
    client: Arc<Client<D>>,
    node: &'a PlannedNode<D>,
    attempt: &'a Attempt<'a, Arc<Client<D>>>,
    trace: RefCell<Trace<D>>,
    clock: Stopwatch,
    /// The reading of `clock` when the present computation began. The time spent waiting for a
    /// process does not count.
    computation_began: Cell<Duration>,
}

impl<'a, D: Domain> Context<'a, D> {
    pub(super) fn new(
        node: &'a PlannedNode<D>,
        attempt: &'a Attempt<'a, Arc<Client<D>>>,
        trace: Trace<D>,
    ) -> Self {
        Self {
            client: attempt.client(),
            node,
            attempt,
            trace: trace.into(),
            clock: Stopwatch::start(),
            computation_began: Cell::default(),
        }
    }

    pub(super) fn into_trace(self) -> Trace<D> {
        self.trace.into_inner()
    }

    pub fn environment(&self) -> &D {
        &self.client.environment
    }

    pub fn node(&self) -> &PlannedNode<D> {
        self.node
    }

    pub fn stage_name(&self) -> &'static str {
        self.node
            .stage
            .name()
            .expect("only a stage with a name uses the cache")
    }

    pub fn cancel(&self) -> &Cancel {
        self.attempt.cancel
    }

    pub fn timeout(&self) -> Duration {
        self.environment().timeout(self.node)
    }

    /// Returns whether this is a dry run, in which no process may be started.
    pub fn is_dry_run(&self) -> bool {
        self.client.cache.mode == CacheMode::Dry
    }

    /// Returns whether the results of all the node's inputs may be cached.
    pub fn has_pure_inputs(&self) -> bool {
        self.trace.borrow().is_pure
    }

    /// Adds `artifact` to the trace that the request receives, even if a later node fails.
    pub fn attach(&self, artifact: D::Artifact) {
        self.trace.borrow_mut().attach(self.node.id, artifact);
    }

    /// Returns the cached outcome of `function` on `arguments`, or else calls it.
    ///
    /// The key is derived from `arguments`. A function pointer cannot capture anything, so the key
    /// covers everything that the function can read.
    pub fn compute<A: Serialize>(
        &self,
        arguments: &A,
        function: fn(&A, CheckProgress) -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        let description = Description::new(self.stage_name())
            .arguments(arguments)
            .input("<hackbuild>", self.client.code);
        let attempt = || {
            self.computation_began.set(self.clock.elapsed());
            function(arguments, &|| self.check_progress())
        };
        self.cached(description, &|| {
            self.environment()
                .run_computation(self.cancel(), &attempt)
                .map(Computed::pure)
        })
    }

    /// Returns the cached outcome of the work that `description` describes, or else calls `run` to
    /// do that work.
    pub fn cached(
        &self,
        description: Description,
        run: &dyn Fn() -> Result<Computed, Fault>,
    ) -> Result<Outcome, Fault> {
        let mut evaluation = Evaluation::new(description);
        let key = evaluation.key;
        let is_shared = self.node.owner.is_shared();
        let _span = tracing::info_span!("node", stage = self.stage_name(), %key).entered();
        self.cancel().check()?;

        // Nothing that was made from an impure result may be cached.
        let run = &|| {
            run().map(|computed| Computed {
                pure: computed.pure && self.has_pure_inputs(),
                ..computed
            })
        };
        let result = if self.attempt.is_urgent && !is_shared {
            self.client.cache.run_urgently(&mut evaluation, run)
        } else {
            (self.attempt.claim)(key)?;
            self.client.cache.get_or_run(&mut evaluation, run)
        };
        if result == Err(Fault::Cancelled) {
            evaluation.status = Status::Cancelled;
        }
        tracing::info!(status = ?evaluation.status);

        // A later request may have taken the node over while it ran, and the evaluation is then
        // reported to that request's client.
        let elapsed = self.clock.elapsed();
        self.computation_began.set(elapsed);
        (self.attempt.client().observer)(self.node, &evaluation, elapsed);

        let mut trace = self.trace.borrow_mut();
        trace.is_pure &= evaluation.is_pure;
        trace.is_reused = evaluation.is_reused;
        trace.key = Some(key);
        if !is_shared {
            trace.nodes.push(KeyedNode {
                id: self.node.id,
                stage: self.stage_name(),
                key,
                elapsed,
            });
        }
        result
    }

    /// See [`CheckProgress`].
    pub fn check_progress(&self) -> Result<(), Fault> {
        let limit = self.timeout();
        if self.clock.elapsed() - self.computation_began.get() > limit {
            return Err(Fault::Timeout {
                what: format!("the {} stage", self.stage_name()),
                limit,
                said: String::new(),
            });
        }
        self.cancel().check()
    }
}
