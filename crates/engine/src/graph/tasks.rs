//! The state of each node that has been asked for. Nothing here runs anything, or knows of threads.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Cancel, Fault, Id, Node, Weighted};

/// May know what a shared node comes to.
pub type Recall<'a, S, T> = &'a dyn Fn(&Node<S>) -> Option<T>;

type Listener<R> = Box<dyn FnOnce(R) + Send>;

enum State<R> {
    /// For its inputs.
    Waiting,
    /// For a worker.
    Ready,
    /// On a worker, or set aside until equal work has ended.
    Started,
    /// Only a shared node stays in this state. Any other is forgotten once its dependents have its result.
    Done(R),
}

/// How soon a task should start. The greater goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub is_urgent: bool,
    /// The cost of the longest path from the task to a node that was asked for.
    pub remaining: u32,
}

struct Task<S, T, E> {
    node: Arc<Node<S>>,
    state: State<Result<T, E>>,
    rank: Rank,
    /// A place for the result of each of the node's inputs.
    inputs: Vec<Option<Result<T, E>>>,
    dependents: Vec<Id>,
    listeners: Vec<Listener<Result<T, E>>>,
    cancel: Cancel,
}

/// What a worker needs to evaluate a node.
pub struct Work<S, T> {
    pub node: Arc<Node<S>>,
    pub inputs: Vec<T>,
    pub is_urgent: bool,
    pub cancel: Cancel,
}

pub struct Tasks<S, T, E> {
    tasks: HashMap<Id, Task<S, T, E>>,
    /// In the order in which they became so.
    ready: Vec<Id>,
}

impl<S: Weighted, T: Clone, E: Clone + From<Fault>> Tasks<S, T, E> {
    pub fn new() -> Self {
        Self { tasks: HashMap::new(), ready: Vec::new() }
    }

    /// Adds `root` and what it rests on. `recall` may give a shared node's result, which spares its inputs too.
    pub fn request(
        &mut self,
        root: &Arc<Node<S>>,
        is_urgent: bool,
        recall: Recall<S, T>,
        listener: Listener<Result<T, E>>,
    ) {
        let mut added = Vec::new();
        let task = self.add(root, Rank { is_urgent, remaining: 0 }, recall, &mut added);
        match &task.state {
            State::Done(result) => listener(result.clone()),
            _ => task.listeners.push(listener),
        }
        added.into_iter().for_each(|id| self.advance(id));
    }

    fn add(
        &mut self,
        node: &Arc<Node<S>>,
        mut rank: Rank,
        recall: Recall<S, T>,
        added: &mut Vec<Id>,
    ) -> &mut Task<S, T, E> {
        if self.tasks.contains_key(&node.id) {
            self.raise(node, rank);
            return self.tasks.get_mut(&node.id).expect("it is there");
        }
        rank.remaining += node.stage.cost();
        let recalled = if node.owner.is_shared() { recall(node) } else { None };
        let mut inputs = Vec::new();
        if recalled.is_none() {
            for input in &node.inputs {
                let input = self.add(input, rank, recall, added);
                inputs.push(input.result().cloned());
                if input.result().is_none() {
                    input.dependents.push(node.id);
                }
            }
            added.push(node.id);
        }
        self.tasks.entry(node.id).or_insert(Task {
            node: node.clone(),
            state: recalled.map_or(State::Waiting, |value| State::Done(Ok(value))),
            rank,
            inputs,
            dependents: Vec::new(),
            listeners: Vec::new(),
            cancel: Cancel::default(),
        })
    }

    /// A longer or more urgent path has been found to lead from `node`.
    fn raise(&mut self, node: &Node<S>, mut rank: Rank) {
        rank.remaining += node.stage.cost();
        if let Some(task) = self.tasks.get_mut(&node.id).filter(|task| task.rank < rank) {
            task.rank = rank;
            node.inputs.iter().for_each(|input| self.raise(input, rank));
        }
    }

    /// Makes a waiting task ready, or fails it, if its inputs allow. They are taken in order, so that which failure
    /// it gets does not depend on which came first.
    fn advance(&mut self, id: Id) {
        let Some(task) = self.tasks.get(&id).filter(|task| matches!(task.state, State::Waiting)) else { return };
        match task.inputs.iter().find(|input| !matches!(input, Some(Ok(_)))) {
            None => self.make_ready(id),
            Some(Some(failure)) => self.finish(id, failure.clone()),
            Some(None) => {}
        }
    }

    /// Also for a task that was set aside.
    pub fn make_ready(&mut self, id: Id) {
        if let Some(task) = self.tasks.get_mut(&id) {
            task.state = State::Ready;
            self.ready.push(id);
        }
    }

    /// The ready task that should run next, if it is urgent or `only_urgent` is not set. One that starts no process
    /// goes before those that do: it takes no time, and may end its test.
    pub fn start_next(&mut self, only_urgent: bool) -> Option<Work<S, T>> {
        let order = |(position, id): &(usize, &Id)| {
            let Task { rank, node, .. } = &self.tasks[id];
            (rank.is_urgent, node.stage.cost() == 0, rank.remaining, Reverse(*position))
        };
        let (position, &id) = self.ready.iter().enumerate().max_by_key(order)?;
        let task = self.tasks.get_mut(&id).filter(|task| task.rank.is_urgent || !only_urgent)?;
        self.ready.remove(position);
        task.state = State::Started;
        let inputs = task.inputs.iter().flatten().flatten().cloned().collect();
        Some(Work { node: task.node.clone(), inputs, is_urgent: task.rank.is_urgent, cancel: task.cancel.clone() })
    }

    /// Hands a task's result to all that wait for it.
    pub fn finish(&mut self, id: Id, result: Result<T, E>) {
        let Some(mut task) = self.tasks.remove(&id) else { return };
        let dependents = std::mem::take(&mut task.dependents);
        task.listeners.drain(..).for_each(|listener| listener(result.clone()));
        if task.node.owner.is_shared() {
            self.tasks.insert(id, Task { state: State::Done(result.clone()), inputs: Vec::new(), ..task });
        }
        for dependent in dependents {
            let Some(task) = self.tasks.get_mut(&dependent) else { continue };
            for (input, place) in task.node.inputs.iter().zip(&mut task.inputs) {
                if input.id == id {
                    *place = Some(result.clone());
                }
            }
            self.advance(dependent);
        }
    }

    /// Forgets the results and cancels the tasks that `keep` refuses, with all that wait for those.
    pub fn retain(&mut self, keep: impl Fn(&Node<S>, Option<&Result<T, E>>) -> bool) {
        let refused = self.tasks.values().filter(|task| !keep(&task.node, task.result()));
        let mut doomed: Vec<_> = refused.map(|task| task.node.id).collect();
        while let Some(id) = doomed.pop() {
            let Some(task) = self.tasks.remove(&id) else { continue };
            task.cancel.cancel();
            task.listeners.into_iter().for_each(|listener| listener(Err(Fault::Cancelled.into())));
            doomed.extend(task.dependents);
        }
        self.ready.retain(|id| self.tasks.contains_key(id));
    }

    /// What a shared node came to, if it has ended.
    pub fn result(&self, id: Id) -> Option<&Result<T, E>> {
        self.tasks.get(&id)?.result()
    }
}

impl<S, T, E> Task<S, T, E> {
    fn result(&self) -> Option<&Result<T, E>> {
        match &self.state {
            State::Done(result) => Some(result),
            _ => None,
        }
    }
}
