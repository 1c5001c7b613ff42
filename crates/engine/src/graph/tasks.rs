//! The state of each node that has been requested. Nothing here runs a node, or knows about
//! threads.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::node::{Node, Weighted};
use super::scheduler::{Evaluate, NodeResult};
use super::{Cancel, Fault, Id};

/// Returns the result of a shared node if it is known without evaluating the node.
pub type Recall<'a, E> =
    &'a dyn Fn(&Node<<E as Evaluate>::Stage>) -> Option<<E as Evaluate>::Value>;

type Listener<E> = Box<dyn FnOnce(NodeResult<E>) + Send>;

enum State<E: Evaluate> {
    /// At least one input has no result yet, and no earlier input has failed.
    Waiting,
    /// Every input has succeeded, and the task is in the list of tasks that wait for a thread.
    Ready,
    /// The task is on a thread, or has been set aside until another task with the same key has
    /// ended.
    Started,
    /// The task has a result, and is kept only because it is held.
    Done(NodeResult<E>),
}

/// Decides how soon a task starts. The greater rank goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_urgent: bool,
    /// The cost of the longest path from the task to a node that was requested.
    remaining: u32,
}

struct Task<E: Evaluate> {
    node: Arc<Node<E::Stage>>,
    state: State<E>,
    rank: Rank,
    /// The client of the latest request that needs the task. The thread that runs the task shares
    /// this slot.
    client: Arc<Mutex<E::Client>>,
    /// One slot for the result of each of the node's inputs.
    inputs: Vec<Option<NodeResult<E>>>,
    /// The unfinished tasks that wait for this task.
    dependents: Vec<Id>,
    listeners: Vec<Listener<E>>,
    cancel: Cancel,
}

/// What a thread needs in order to evaluate a node.
pub struct Job<E: Evaluate> {
    pub node: Arc<Node<E::Stage>>,
    pub inputs: Vec<E::Value>,
    pub client: Arc<Mutex<E::Client>>,
    pub is_urgent: bool,
    pub cancel: Cancel,
}

/// A task exists only while its id is held, or while an unfinished task waits for it.
pub struct Tasks<E: Evaluate> {
    tasks: HashMap<Id, Task<E>>,
    /// The tasks that are ready, in the order in which they became ready.
    ready: Vec<Id>,
    /// How many holds there are on each id. An id may be held before it has a task.
    holds: HashMap<Id, usize>,
}

impl<E: Evaluate> Tasks<E> {
    pub fn new() -> Self {
        Self {
            tasks: HashMap::new(),
            ready: Vec::new(),
            holds: HashMap::new(),
        }
    }

    /// Adds a task for `root` and for each node that it depends on. The caller must already hold
    /// the id of `root`.
    pub fn request(
        &mut self,
        root: &Arc<Node<E::Stage>>,
        client: &E::Client,
        is_urgent: bool,
        recall: Recall<E>,
        listener: Listener<E>,
    ) {
        let mut added = Vec::new();
        let task = self.add(
            root,
            client,
            Rank {
                is_urgent,
                remaining: 0,
            },
            recall,
            &mut added,
        );
        match task.result() {
            Some(result) => listener(result.clone()),
            None => task.listeners.push(listener),
        }
        for id in added {
            self.advance(id);
        }
    }

    fn add(
        &mut self,
        node: &Arc<Node<E::Stage>>,
        client: &E::Client,
        mut rank: Rank,
        recall: Recall<E>,
        added: &mut Vec<Id>,
    ) -> &mut Task<E> {
        if self.tasks.contains_key(&node.id) {
            self.take_over(node, client, rank);
            return self
                .tasks
                .get_mut(&node.id)
                .expect("the task was just found");
        }
        rank.remaining += node.stage.cost();
        let recalled = if node.owner.is_shared() {
            recall(node)
        } else {
            None
        };
        let mut inputs = Vec::new();
        if recalled.is_none() {
            for input in &node.inputs {
                let input = self.add(input, client, rank, recall, added);
                inputs.push(input.result().cloned());
                if input.result().is_none() {
                    input.dependents.push(node.id);
                }
            }
            // A recalled input has given this task its result, and is needed no longer unless it is
            // held.
            for input in &node.inputs {
                self.collect(input.id);
            }
            added.push(node.id);
        }
        self.tasks.entry(node.id).or_insert(Task {
            node: node.clone(),
            state: recalled.map_or(State::Waiting, |value| State::Done(Ok(value))),
            rank,
            client: Arc::new(Mutex::new(client.clone())),
            inputs,
            dependents: Vec::new(),
            listeners: Vec::new(),
            cancel: Cancel::default(),
        })
    }

    /// Gives an unfinished task and its inputs to a later request, which may have found a longer or
    /// more urgent path.
    fn take_over(&mut self, node: &Node<E::Stage>, client: &E::Client, mut rank: Rank) {
        rank.remaining += node.stage.cost();
        let Some(task) = self.tasks.get_mut(&node.id) else {
            return;
        };
        let mut slot = task.client.lock();
        if task.result().is_some() || (task.rank >= rank && E::is_same_client(&slot, client)) {
            return;
        }
        *slot = client.clone();
        drop(slot);
        task.rank = task.rank.max(rank);
        for input in &node.inputs {
            self.take_over(input, client, rank);
        }
    }

    /// Makes a waiting task ready, or fails it, if its inputs allow that. The inputs are examined
    /// in order, so that the failure which the task gets does not depend on timing.
    fn advance(&mut self, id: Id) {
        let Some(task) = self
            .tasks
            .get(&id)
            .filter(|task| matches!(task.state, State::Waiting))
        else {
            return;
        };
        let mut succeeded = Vec::new();
        for input in &task.inputs {
            match input {
                None => return,
                Some(Ok(value)) => succeeded.push(value),
                Some(Err(failure)) => {
                    let mut failure = failure.clone();
                    for value in succeeded {
                        E::inherit(&mut failure, value);
                    }
                    return self.finish(id, Err(failure));
                }
            }
        }
        self.make_ready(id);
    }

    /// Queues a task whose inputs have all succeeded. This is also how a task that was set aside is
    /// resumed.
    pub fn make_ready(&mut self, id: Id) {
        if let Some(task) = self.tasks.get_mut(&id) {
            task.state = State::Ready;
            self.ready.push(id);
        }
    }

    /// Starts the ready task that should run next. A task that starts no process goes before the
    /// others, because it takes no time and may end its test.
    pub fn start_next(&mut self, only_urgent: bool) -> Option<Job<E>> {
        let order = |(position, id): &(usize, &Id)| {
            let Task { rank, node, .. } = &self.tasks[id];
            (
                rank.is_urgent,
                node.stage.cost() == 0,
                rank.remaining,
                Reverse(*position),
            )
        };
        let (position, &id) = self.ready.iter().enumerate().max_by_key(order)?;
        let task = self.tasks.get_mut(&id)?;
        if only_urgent && !task.rank.is_urgent {
            return None;
        }
        self.ready.remove(position);
        task.state = State::Started;
        Some(Job {
            node: task.node.clone(),
            inputs: task.inputs.iter().flatten().flatten().cloned().collect(),
            client: task.client.clone(),
            is_urgent: task.rank.is_urgent,
            cancel: task.cancel.clone(),
        })
    }

    /// Hands the result of a task to its listeners and its dependents.
    pub fn finish(&mut self, id: Id, result: NodeResult<E>) {
        let Some(task) = self.tasks.get_mut(&id) else {
            return;
        };
        task.state = State::Done(result.clone());
        task.inputs.clear();
        let node = task.node.clone();
        let dependents = std::mem::take(&mut task.dependents);
        for listener in task.listeners.drain(..) {
            listener(result.clone());
        }
        // A task that failed because of one input no longer needs the others.
        self.stop_waiting(&node);
        self.collect(id);

        for dependent in dependents {
            let Some(task) = self.tasks.get_mut(&dependent) else {
                continue;
            };
            for (input, slot) in task.node.inputs.iter().zip(&mut task.inputs) {
                if input.id == id {
                    *slot = Some(result.clone());
                }
            }
            self.advance(dependent);
        }
    }

    pub fn hold(&mut self, id: Id) {
        *self.holds.entry(id).or_default() += 1;
    }

    pub fn release(&mut self, id: Id) {
        let holds = self.holds.get_mut(&id).expect("only a held id is released");
        *holds -= 1;
        if *holds == 0 {
            self.holds.remove(&id);
            self.collect(id);
        }
    }

    /// Removes a task if nothing holds it and nothing waits for it.
    fn collect(&mut self, id: Id) {
        let is_unused = !self.holds.contains_key(&id)
            && self
                .tasks
                .get(&id)
                .is_some_and(|task| task.dependents.is_empty());
        if is_unused {
            self.remove(id);
        }
    }

    /// Removes a task and cancels its work. Any input that only this task needed is removed too.
    fn remove(&mut self, id: Id) -> Option<Task<E>> {
        let task = self.tasks.remove(&id)?;
        if matches!(task.state, State::Ready) {
            self.ready.retain(|ready| *ready != id);
        }
        if task.result().is_none() {
            task.cancel.cancel();
            self.stop_waiting(&task.node);
        }
        Some(task)
    }

    fn stop_waiting(&mut self, node: &Node<E::Stage>) {
        for input in &node.inputs {
            if let Some(task) = self.tasks.get_mut(&input.id) {
                task.dependents.retain(|dependent| *dependent != node.id);
                self.collect(input.id);
            }
        }
    }

    /// Removes the tasks that `is_invalid` accepts, whoever holds them, together with every task
    /// that waits for them.
    pub fn invalidate(
        &mut self,
        is_invalid: impl Fn(&Node<E::Stage>, Option<&NodeResult<E>>) -> bool,
    ) {
        let invalid = self
            .tasks
            .values()
            .filter(|task| is_invalid(&task.node, task.result()));
        let mut doomed: Vec<_> = invalid.map(|task| task.node.id).collect();
        while let Some(id) = doomed.pop() {
            let Some(task) = self.remove(id) else {
                continue;
            };
            for listener in task.listeners {
                listener(Err(E::from_fault(Fault::Cancelled)));
            }
            doomed.extend(task.dependents);
        }
    }

    pub fn adopt_unfinished(&mut self, client: &E::Client) {
        for task in self.tasks.values().filter(|task| task.result().is_none()) {
            *task.client.lock() = client.clone();
        }
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Node<E::Stage>> {
        self.tasks
            .values()
            .filter(|task| task.result().is_none())
            .map(|task| &*task.node)
    }

    /// Returns the result of a node that has ended and is still held.
    pub fn result(&self, id: Id) -> Option<&NodeResult<E>> {
        self.tasks.get(&id)?.result()
    }
}

impl<E: Evaluate> Task<E> {
    fn result(&self) -> Option<&NodeResult<E>> {
        match &self.state {
            State::Done(result) => Some(result),
            _ => None,
        }
    }
}
