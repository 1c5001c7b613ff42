//! The typed interface to the scheduler.

use std::marker::PhantomData;
use std::sync::{Arc, mpsc};

use super::handle::{ErasedValue, downcast};
use super::scheduler::{Attempt, Evaluate, Hold, Scheduler};
use super::{
    Cancel, Client, Context, Domain, ErasedStage, Fault, Handle, Id, Key, Outcome, PlannedNode,
    Trace,
};

/// Evaluates nodes on a pool of threads. Each node is evaluated once, however many requests need it
/// at the same time.
pub struct Evaluator<D: Domain> {
    scheduler: Arc<Scheduler<RunStages<D>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Normal,
    /// An urgent node goes first and may take a spare thread. Unless the node is shared, it also
    /// skips the cache, so that it never waits for the cache's index.
    Urgent,
}

/// Keeps work alive. Dropping it cancels the nodes that no other request needs, and discards their
/// results.
#[must_use = "dropping a request cancels its work"]
pub struct Request<D: Domain> {
    _hold: Hold<RunStages<D>>,
}

/// The result of a node.
pub struct Completed<D: Domain, T> {
    pub result: Result<Arc<T>, D::Error>,
    pub trace: Trace<D>,
}

/// The saved output of a shared node that was planned with [`Handle::restorable`].
///
/// Restoring such a node spares its inputs too, which a lookup by key cannot do, because a key
/// depends on the inputs' outputs.
pub struct RecalledFiles {
    pub key: Key,
    pub files: Outcome,
}

impl<D: Domain> Evaluator<D> {
    /// Starts `threads` threads, and `spare` more that are kept for urgent nodes, so that an urgent
    /// node never waits for a long build.
    pub fn new(threads: usize, spare: usize) -> anyhow::Result<Self> {
        Ok(Self {
            scheduler: Scheduler::new(RunStages(PhantomData), threads, spare)?,
        })
    }

    /// Starts evaluating `handle`, and calls `listener` with the result.
    ///
    /// `recall` is asked about each restorable shared node before that node is scheduled. Both
    /// callbacks run while the scheduler is locked, so they must not use the evaluator or drop a
    /// request.
    pub fn request<T: Send + Sync + 'static>(
        &self,
        handle: &Handle<D, T>,
        client: &Arc<Client<D>>,
        priority: Priority,
        recall: &dyn Fn(&PlannedNode<D>) -> Option<RecalledFiles>,
        listener: impl FnOnce(Completed<D, T>) + Send + 'static,
    ) -> Request<D> {
        let restore = |node: &PlannedNode<D>| {
            if !node.stage.is_restorable() {
                return None;
            }
            let RecalledFiles { key, files } = recall(node)?;
            let mut trace = Trace::after([]);
            trace.is_reused = true;
            trace.key = Some(key);
            Some(Traced {
                value: node.stage.restore(files)?,
                trace,
            })
        };
        let typed = move |result: ErasedResult<D>| match result {
            Ok(Traced { value, trace }) => listener(Completed {
                result: Ok(downcast(value)),
                trace,
            }),
            Err(Traced { value, trace }) => listener(Completed {
                result: Err(value),
                trace,
            }),
        };
        let is_urgent = priority == Priority::Urgent;
        Request {
            _hold: self.scheduler.request(
                handle.node(),
                client.clone(),
                is_urgent,
                &restore,
                typed,
            ),
        }
    }

    /// Evaluates `handle` and waits for the result.
    pub fn evaluate<T: Send + Sync + 'static>(
        &self,
        handle: &Handle<D, T>,
        client: &Arc<Client<D>>,
    ) -> Completed<D, T> {
        let (sender, receiver) = mpsc::channel();
        let _request = self.request(handle, client, Priority::Normal, &|_| None, move |done| {
            drop(sender.send(done))
        });
        receiver
            .recv()
            .expect("a listener is called as long as its request is held")
    }

    /// Keeps these nodes running, and keeps their results, if another request starts them. This
    /// starts nothing itself.
    pub fn hold(&self, nodes: impl IntoIterator<Item = Id>) -> Request<D> {
        Request {
            _hold: self.scheduler.hold(nodes.into_iter().collect()),
        }
    }

    /// Holds the unfinished nodes that `is_wanted` accepts, so that they survive the end of the
    /// requests that started them.
    pub fn hold_unfinished(&self, is_wanted: impl Fn(&PlannedNode<D>) -> bool) -> Request<D> {
        Request {
            _hold: self.scheduler.hold_unfinished(is_wanted),
        }
    }

    /// Makes `client` the client of every unfinished node, as if it had just requested them.
    pub fn adopt_unfinished(&self, client: &Arc<Client<D>>) {
        self.scheduler.adopt_unfinished(client);
    }

    /// Cancels the nodes that `is_invalid` accepts and discards their results, whoever holds them.
    /// The nodes that are still waiting for them are cancelled too, and every listener concerned
    /// gets [`Fault::Cancelled`].
    pub fn invalidate(&self, is_invalid: impl Fn(&PlannedNode<D>) -> bool) {
        self.scheduler.invalidate(|node, _| is_invalid(node));
    }

    /// Discards the held results that did not follow from their inputs, such as timeouts, so that
    /// they are tried again.
    pub fn forget_impure_results(&self) {
        self.scheduler.invalidate(|_, result| match result {
            Some(Ok(Traced { trace, .. }) | Err(Traced { trace, .. })) => !trace.is_pure,
            None => false,
        });
    }

    /// Returns the output of a restorable node, if the node has ended with a pure result that is
    /// still held.
    pub fn saved_files(&self, node: &PlannedNode<D>) -> Option<RecalledFiles> {
        let Traced { value, trace } = self.scheduler.result(node.id)?.ok()?;
        if !trace.is_pure {
            return None;
        }
        Some(RecalledFiles {
            key: trace.key?,
            files: node.stage.save(&value)?.clone(),
        })
    }

    /// Waits until no node is running. A node that was cancelled counts as running until its
    /// processes are gone.
    pub fn wait_until_idle(&self) {
        self.scheduler.wait_until_idle();
    }

    /// Calls `work` on each item until `cancel` is set. The evaluator's threads help if they have no
    /// node to evaluate.
    pub fn for_each<T: Sync>(&self, items: &[T], cancel: &Cancel, work: impl Fn(&T) + Sync) {
        self.scheduler.for_each(items, cancel, work);
    }
}

/// Tells the scheduler how to run the stages of the domain `D`.
struct RunStages<D>(PhantomData<D>);

struct Traced<D: Domain, T> {
    value: T,
    trace: Trace<D>,
}

type ErasedResult<D> = Result<Traced<D, ErasedValue>, Traced<D, <D as Domain>::Error>>;

impl<D: Domain, T: Clone> Clone for Traced<D, T> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            trace: self.trace.clone(),
        }
    }
}

impl<D: Domain> Evaluate for RunStages<D> {
    type Stage = ErasedStage<D>;
    type Client = Arc<Client<D>>;
    type Value = Traced<D, ErasedValue>;
    type Failure = Traced<D, D::Error>;

    fn evaluate(
        &self,
        node: &PlannedNode<D>,
        inputs: Vec<Self::Value>,
        attempt: &Attempt<Self::Client>,
    ) -> ErasedResult<D> {
        let context = Context::new(
            node,
            attempt,
            Trace::after(inputs.iter().map(|input| &input.trace)),
        );
        let result = node.stage.run(
            inputs.into_iter().map(|input| input.value).collect(),
            &context,
        );
        let mut trace = context.into_trace();
        match result {
            Ok(value) => Ok(Traced { value, trace }),
            Err(value) => {
                trace.is_pure &= !D::is_fault(&value);
                Err(Traced { value, trace })
            }
        }
    }

    fn is_same_client(first: &Self::Client, second: &Self::Client) -> bool {
        Arc::ptr_eq(first, second)
    }

    fn from_fault(fault: Fault) -> Self::Failure {
        Traced {
            value: fault.into(),
            trace: Trace::default(),
        }
    }

    fn inherit(failure: &mut Self::Failure, earlier_input: &Self::Value) {
        // If the earlier input ended differently next time, it could decide the error instead.
        failure.trace.is_pure &= earlier_input.trace.is_pure;
        failure.trace.absorb_artifacts(&earlier_input.trace);
    }
}
