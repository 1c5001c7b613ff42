//! Spawns each node on rayon once its inputs are ready. No worker ever waits for another node.

use std::cell::Cell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex};

use super::tasks::{Recall, Tasks, Work};
use super::{Cancel, Fault, Id, Key, Node, Weighted};

/// Gives a node its result. The scheduler knows no more than this of stages, caches and processes.
pub trait Evaluate: Send + Sync + 'static {
    type Stage: Weighted + Send + Sync;
    type Value: Clone + Send;
    type Failure: Clone + Send + From<Fault>;

    fn evaluate(&self, node: &Node<Self::Stage>, inputs: &[Self::Value], turn: &Turn) -> Evaluated<Self>;
}

type Evaluated<E> = Result<<E as Evaluate>::Value, <E as Evaluate>::Failure>;

/// One go of one node on a worker.
pub struct Turn<'a> {
    pub cancel: &'a Cancel,
    pub is_urgent: bool,
    /// Fails while another node is at work under the same key. The node should then return at once: it gets another
    /// turn when that one has ended, and finds the result in the cache.
    pub claim: &'a dyn Fn(Key) -> Result<(), Fault>,
}

#[derive(Clone, Copy)]
enum Claim {
    Held(Key),
    Refused(Key),
}

pub struct Scheduler<E: Evaluate> {
    pub evaluator: E,
    pool: rayon::ThreadPool,
    workers: usize,
    queue: Mutex<Queue<E>>,
    idle: Condvar,
}

struct Queue<E: Evaluate> {
    tasks: Tasks<E::Stage, E::Value, E::Failure>,
    running: usize,
    /// The keys that are being worked on, each with the tasks that were set aside for it.
    claims: HashMap<Key, Vec<(Id, Cancel)>>,
}

impl<E: Evaluate> Scheduler<E> {
    /// `spare` more workers are kept for urgent nodes, which therefore wait for no long build.
    pub fn new(evaluator: E, workers: usize, spare: usize) -> anyhow::Result<Arc<Self>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(workers + spare).build()?;
        let queue = Mutex::new(Queue { tasks: Tasks::new(), running: 0, claims: HashMap::new() });
        Ok(Arc::new(Self { evaluator, pool, workers, queue, idle: Condvar::new() }))
    }

    /// Has `root` evaluated. `recall` may know what a shared node comes to. `listener` must not block.
    pub fn request(
        self: &Arc<Self>,
        root: &Arc<Node<E::Stage>>,
        is_urgent: bool,
        recall: Recall<E::Stage, E::Value>,
        listener: impl FnOnce(Evaluated<E>) + Send + 'static,
    ) {
        let mut queue = self.queue.lock();
        queue.tasks.request(root, is_urgent, recall, Box::new(listener));
        self.dispatch(&mut queue);
    }

    /// Cancels each node that `keep` refuses, and its dependents. A shared node that has ended comes with its result.
    pub fn retain(&self, keep: impl Fn(&Node<E::Stage>, Option<&Evaluated<E>>) -> bool) {
        self.queue.lock().tasks.retain(keep);
    }

    /// What a shared node came to, if it has ended.
    pub fn result(&self, id: Id) -> Option<Evaluated<E>> {
        self.queue.lock().tasks.result(id).cloned()
    }

    pub fn wait_until_idle(&self) {
        self.idle.wait_while(&mut self.queue.lock(), |queue| queue.running > 0);
    }

    /// Calls `work` on each item, on this thread and on the workers if they have no node, until it is cancelled.
    pub fn for_each<T: Sync>(&self, items: &[T], cancel: &Cancel, work: impl Fn(&T) + Sync) {
        let next = AtomicUsize::new(0);
        let drain = || {
            while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !cancel.is_cancelled()) {
                // The panic hook has printed the message, and whoever counts the items finds this one missing.
                let _ = catch_unwind(AssertUnwindSafe(|| work(item)));
            }
        };
        let has_work = self.queue.lock().running > 0;
        let threads = if has_work { 1 } else { self.workers.min(items.len()) };
        self.pool.in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
    }

    fn dispatch(self: &Arc<Self>, queue: &mut Queue<E>) {
        while queue.running < self.pool.current_num_threads()
            && let Some(work) = queue.tasks.start_next(queue.running >= self.workers)
        {
            queue.running += 1;
            let scheduler = self.clone();
            self.pool.spawn(move || scheduler.run(work));
        }
    }

    fn run(self: Arc<Self>, Work { node, inputs, is_urgent, cancel }: Work<E::Stage, E::Value>) {
        let claimed = Cell::new(None);
        let claim = |key| match self.queue.lock().claims.entry(key) {
            Entry::Vacant(free) => {
                free.insert(Vec::new());
                claimed.set(Some(Claim::Held(key)));
                Ok(())
            }
            Entry::Occupied(_) => {
                claimed.set(Some(Claim::Refused(key)));
                Err(Fault::Cancelled)
            }
        };
        let turn = Turn { cancel: &cancel, is_urgent, claim: &claim };
        let result = catch_unwind(AssertUnwindSafe(|| self.evaluator.evaluate(&node, &inputs, &turn)));
        let result = result.unwrap_or_else(|_| Err(Fault::Broken("a fault in hackbuild: it panicked".into()).into()));

        let queue = &mut *self.queue.lock();
        let mut again = Vec::new();
        match claimed.get() {
            Some(Claim::Refused(key)) => queue.claims.get_mut(&key).unwrap_or(&mut again).push((node.id, cancel)),
            held => {
                if let Some(Claim::Held(key)) = held {
                    again = queue.claims.remove(&key).unwrap_or_default();
                }
                // A cancelled task is gone, and a new one may have its id.
                if !cancel.is_cancelled() {
                    queue.tasks.finish(node.id, result);
                }
            }
        }
        for (id, _) in again.into_iter().filter(|(_, cancel)| !cancel.is_cancelled()) {
            queue.tasks.make_ready(id);
        }
        queue.running -= 1;
        self.dispatch(queue);
        self.idle.notify_all();
    }
}
