//! One node's outcome: from the store if its key is there, and into the store if it is pure.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use hackbuild_engine::graph::{Computed, Description, Fault, Key, Origin, Outcome, Status};
use hackbuild_engine::store::{Miss, Store};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Cached,
    /// Runs every node once, and compares its outcome with the cached one.
    Forced,
    /// Starts no process, stores nothing, and does not change what is evicted next.
    Dry,
}

/// How a node with a key came by its outcome, or failed to.
#[derive(Clone)]
pub struct Evaluation {
    pub description: Description,
    pub key: Key,
    pub status: Status,
    pub is_pure: bool,
    /// Whether it came from a cache, here or on a server.
    pub is_reused: bool,
    pub miss: Option<Miss>,
    /// The outputs that a forced run found to differ from the cached ones.
    pub differing: Vec<String>,
}

pub type Run<'a> = &'a dyn Fn() -> Result<Computed, Fault>;

pub struct NodeCache {
    pub store: Arc<Store>,
    pub mode: Mode,
    already_forced: Mutex<HashSet<Key>>,
    /// The outcomes of urgent nodes, which are stored once their verdicts are out.
    deferred: Mutex<Vec<(Description, Outcome)>>,
}

impl Evaluation {
    /// As it stands until the node has an outcome.
    pub fn new(description: Description) -> Self {
        let (key, status, differing) = (description.key(), Status::Failed, Vec::new());
        Self { description, key, status, is_pure: false, is_reused: false, miss: None, differing }
    }

    fn take_in(&mut self, computed: &Computed) {
        self.is_pure = computed.pure;
        self.is_reused = computed.origin == Origin::RemoteCache;
        self.status = match (computed.origin, computed.outcome.status) {
            (Origin::Here, 0) => Status::Ran,
            (Origin::Here, _) => Status::Failed,
            _ => Status::Remote,
        };
    }
}

impl NodeCache {
    pub fn new(store: Arc<Store>, mode: Mode) -> Self {
        Self { store, mode, already_forced: Mutex::default(), deferred: Mutex::default() }
    }

    /// When grading, an outcome that cannot be stored is still used. A classmate's tool may be filling the disk.
    pub fn get_or_run(&self, evaluation: &mut Evaluation, run: Run, is_grading: bool) -> Result<Outcome, Fault> {
        let key = evaluation.key;
        let is_forced = self.mode == Mode::Forced && self.already_forced.lock().insert(key);
        let cached = match self.store.get(key)? {
            Ok(outcome) if is_forced => Some(outcome),
            Ok(outcome) => {
                if self.mode != Mode::Dry {
                    self.store.note_use(key);
                }
                evaluation.status = Status::Cached;
                evaluation.is_pure = true;
                evaluation.is_reused = true;
                return Ok(outcome);
            }
            Err(miss) => {
                tracing::debug!(%miss);
                evaluation.miss = Some(miss);
                None
            }
        };
        let computed = run()?;
        if computed.pure && self.mode != Mode::Dry {
            match self.store.put(&evaluation.description, &computed.outcome) {
                Err(error) if is_grading => tracing::debug!(%error, "an outcome was not stored"),
                stored => stored?,
            }
        }
        evaluation.take_in(&computed);
        evaluation.differing = cached.map(|cached| differing(&cached, &computed.outcome)).unwrap_or_default();
        Ok(computed.outcome)
    }

    /// Leaves the store alone for now, and so never waits for the index.
    pub fn run_urgently(&self, evaluation: &mut Evaluation, run: Run) -> Result<Outcome, Fault> {
        let computed = run()?;
        if computed.pure {
            self.deferred.lock().push((evaluation.description.clone(), computed.outcome.clone()));
        }
        evaluation.take_in(&computed);
        Ok(computed.outcome)
    }

    pub fn store_deferred(&self) -> anyhow::Result<()> {
        let deferred = std::mem::take(&mut *self.deferred.lock());
        deferred.iter().try_for_each(|(description, outcome)| self.store.put(description, outcome))
    }
}

fn differing(old: &Outcome, new: &Outcome) -> Vec<String> {
    let added = new.outputs.keys().filter(|name| !old.outputs.contains_key(*name));
    let changed = old.outputs.keys().filter(|name| old.outputs.get(*name) != new.outputs.get(*name));
    let status = (old.status != new.status).then(|| "exit status".to_owned());
    changed.chain(added).cloned().chain(status).collect()
}
