//! Runs each node on a thread pool once its inputs are ready. No thread ever waits for another
//! node.

use std::cell::Cell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex};

use super::node::{Node, Weighted};
use super::tasks::{Job, Recall, Tasks};
use super::{Cancel, Fault, Id, Key};

/// Gives a node its result. This is all that the scheduler knows about stages, caches and
/// processes.
pub trait Evaluate: Send + Sync + 'static {
    type Stage: Weighted + Send + Sync;
    /// Whatever a request passes to the nodes that it needs.
    type Client: Clone + Send;
    type Value: Clone + Send;
    type Failure: Clone + Send;

    fn evaluate(
        &self,
        node: &Node<Self::Stage>,
        inputs: Vec<Self::Value>,
        attempt: &Attempt<Self::Client>,
    ) -> NodeResult<Self>;

    fn is_same_client(first: &Self::Client, second: &Self::Client) -> bool;

    fn from_fault(fault: Fault) -> Self::Failure;

    /// When a node fails because of one input, this is called for each input that comes before the
    /// failed input.
    fn inherit(failure: &mut Self::Failure, earlier_input: &Self::Value);
}

pub type NodeResult<E> = Result<<E as Evaluate>::Value, <E as Evaluate>::Failure>;

/// One attempt to evaluate a node.
pub struct Attempt<'a, C> {
    pub cancel: &'a Cancel,
    pub is_urgent: bool,
    /// Reserves a key, and fails if another node is working under that key. The node must then
    /// return at once. It is attempted again when that work has ended, and will usually find the
    /// result in the cache.
    pub claim: &'a dyn Fn(Key) -> Result<(), Fault>,
    client: &'a Mutex<C>,
}

impl<C: Clone> Attempt<'_, C> {
    /// Returns the client of the latest request that needs the node.
    pub fn client(&self) -> C {
        self.client.lock().clone()
    }
}

#[derive(Clone, Copy)]
enum Claim {
    Granted(Key),
    Refused(Key),
}

pub struct Scheduler<E: Evaluate> {
    pub evaluator: E,
    pool: rayon::ThreadPool,
    /// The number of threads in the pool, not counting those that are kept for urgent nodes.
    threads: usize,
    queue: Mutex<Queue<E>>,
    idle: Condvar,
}

struct Queue<E: Evaluate> {
    tasks: Tasks<E>,
    running: usize,
    /// The keys that are being worked on, each with the tasks that were set aside until that work
    /// ends.
    claims: HashMap<Key, Vec<(Id, Cancel)>>,
}

/// Keeps the tasks of some nodes alive until it is dropped.
pub struct Hold<E: Evaluate> {
    scheduler: Arc<Scheduler<E>>,
    ids: Vec<Id>,
}

impl<E: Evaluate> Drop for Hold<E> {
    fn drop(&mut self) {
        let mut queue = self.scheduler.queue.lock();
        for &id in &self.ids {
            queue.tasks.release(id);
        }
    }
}

impl<E: Evaluate> Queue<E> {
    /// Ends the claim on `key`, and resumes the nodes that have waited for it.
    fn release(&mut self, key: Key) {
        for (id, cancel) in self.claims.remove(&key).unwrap_or_default() {
            if !cancel.is_cancelled() {
                self.tasks.make_ready(id);
            }
        }
    }
}

impl<E: Evaluate> Scheduler<E> {
    pub fn new(evaluator: E, threads: usize, spare: usize) -> anyhow::Result<Arc<Self>> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads + spare)
            .build()?;
        let queue = Mutex::new(Queue {
            tasks: Tasks::new(),
            running: 0,
            claims: HashMap::new(),
        });
        Ok(Arc::new(Self {
            evaluator,
            pool,
            threads,
            queue,
            idle: Condvar::new(),
        }))
    }

    /// Starts evaluating `root`. The scheduler is locked while `recall` and `listener` run.
    pub fn request(
        self: &Arc<Self>,
        root: &Arc<Node<E::Stage>>,
        client: E::Client,
        is_urgent: bool,
        recall: Recall<E>,
        listener: impl FnOnce(NodeResult<E>) + Send + 'static,
    ) -> Hold<E> {
        let hold = self.hold(vec![root.id]);
        let mut queue = self.queue.lock();
        queue
            .tasks
            .request(root, &client, is_urgent, recall, Box::new(listener));
        self.dispatch(&mut queue);
        drop(queue);
        hold
    }

    pub fn hold(self: &Arc<Self>, ids: Vec<Id>) -> Hold<E> {
        self.hold_in(&mut self.queue.lock(), ids)
    }

    pub fn hold_unfinished(
        self: &Arc<Self>,
        is_wanted: impl Fn(&Node<E::Stage>) -> bool,
    ) -> Hold<E> {
        let mut queue = self.queue.lock();
        let ids = queue
            .tasks
            .unfinished()
            .filter(|node| is_wanted(node))
            .map(|node| node.id)
            .collect();
        self.hold_in(&mut queue, ids)
    }

    fn hold_in(self: &Arc<Self>, queue: &mut Queue<E>, ids: Vec<Id>) -> Hold<E> {
        for &id in &ids {
            queue.tasks.hold(id);
        }
        Hold {
            scheduler: self.clone(),
            ids,
        }
    }

    pub fn adopt_unfinished(&self, client: &E::Client) {
        self.queue.lock().tasks.adopt_unfinished(client);
    }

    /// Cancels each node that `is_invalid` accepts, and its dependents. A node that has ended is
    /// passed with its result.
    pub fn invalidate(&self, is_invalid: impl Fn(&Node<E::Stage>, Option<&NodeResult<E>>) -> bool) {
        self.queue.lock().tasks.invalidate(is_invalid);
    }

    /// Returns the result of a node that has ended and is still held.
    pub fn result(&self, id: Id) -> Option<NodeResult<E>> {
        self.queue.lock().tasks.result(id).cloned()
    }

    pub fn wait_until_idle(&self) {
        self.idle
            .wait_while(&mut self.queue.lock(), |queue| queue.running > 0);
    }

    /// Calls `work` on each item until `cancel` is set. The pool's threads help if they have no
    /// node to evaluate.
    pub fn for_each<T: Sync>(&self, items: &[T], cancel: &Cancel, work: impl Fn(&T) + Sync) {
        let next = AtomicUsize::new(0);
        let drain = || {
            while !cancel.is_cancelled()
                && let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed))
            {
                // The panic hook has printed the message, and the caller will find that this item
                // has no result.
                let _ = catch_unwind(AssertUnwindSafe(|| work(item)));
            }
        };
        let is_busy = self.queue.lock().running > 0;
        let threads = if is_busy {
            1
        } else {
            self.threads.min(items.len())
        };
        self.pool.in_place_scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|_| drain());
            }
            drain();
        });
    }

    fn dispatch(self: &Arc<Self>, queue: &mut Queue<E>) {
        while queue.running < self.pool.current_num_threads()
            && let Some(job) = queue.tasks.start_next(queue.running >= self.threads)
        {
            queue.running += 1;
            let scheduler = self.clone();
            self.pool.spawn(move || scheduler.run(job));
        }
    }

    fn run(self: Arc<Self>, job: Job<E>) {
        let Job {
            node,
            inputs,
            client,
            is_urgent,
            cancel,
        } = job;
        let claimed = Cell::new(None);
        let claim = |key| {
            let queue = &mut *self.queue.lock();
            // A node works under one key at a time, so its work under an earlier key has ended.
            if let Some(Claim::Granted(earlier)) = claimed.take() {
                queue.release(earlier);
                self.dispatch(queue);
            }
            match queue.claims.entry(key) {
                Entry::Vacant(free) => {
                    free.insert(Vec::new());
                    claimed.set(Some(Claim::Granted(key)));
                    Ok(())
                }
                Entry::Occupied(_) => {
                    claimed.set(Some(Claim::Refused(key)));
                    Err(Fault::Cancelled)
                }
            }
        };
        let attempt = Attempt {
            cancel: &cancel,
            is_urgent,
            claim: &claim,
            client: &client,
        };
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.evaluator.evaluate(&node, inputs, &attempt)
        }));
        let result = result.unwrap_or_else(|_| {
            Err(E::from_fault(Fault::Broken(
                "a fault in hackbuild: it panicked".into(),
            )))
        });

        let queue = &mut *self.queue.lock();
        if let Some(Claim::Refused(key)) = claimed.get() {
            match queue.claims.get_mut(&key) {
                Some(waiting) => waiting.push((node.id, cancel)),
                // The other node has ended in the meantime.
                None if !cancel.is_cancelled() => queue.tasks.make_ready(node.id),
                None => {}
            }
        } else {
            // A cancelled task has been removed, and a new task may have the same id by now.
            if !cancel.is_cancelled() {
                queue.tasks.finish(node.id, result);
            }
            if let Some(Claim::Granted(key)) = claimed.get() {
                queue.release(key);
            }
        }
        queue.running -= 1;
        self.dispatch(queue);
        self.idle.notify_all();
    }
}
