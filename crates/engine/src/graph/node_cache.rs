//! Gets a node's outcome from the store if its key is there, and puts the outcome into the store if
//! it is pure.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Computed, Description, Fault, Key, Origin, Outcome, Status};
use crate::store::{Miss, Store};

#[derive(Clone, Copy, PartialEq)]
pub enum CacheMode {
    Normal,
    /// Runs every node once, and compares its outcome with the cached outcome.
    Forced,
    /// Starts no process, stores nothing, and does not change which entries are evicted next.
    Dry,
}

/// Says how a node with a key got its outcome, or failed to get one.
#[derive(Clone)]
pub struct Evaluation {
    pub description: Description,
    pub key: Key,
    pub status: Status,
    pub is_pure: bool,
    /// Whether the outcome came from a cache, either on this machine or on a server.
    pub is_reused: bool,
    pub miss: Option<Miss>,
    /// The outputs that a forced run found to differ from the cached outputs.
    pub differing: Vec<String>,
}

type Work<'a> = &'a dyn Fn() -> Result<Computed, Fault>;

/// Clones share their state, so several clients can count as one build.
#[derive(Clone)]
pub struct NodeCache {
    pub store: Arc<Store>,
    pub mode: CacheMode,
    /// Whether an outcome is still used if it cannot be stored, as when another test is filling the
    /// disk.
    pub ignores_write_errors: bool,
    already_forced: Arc<Mutex<HashSet<Key>>>,
    /// The outcomes of urgent nodes, which wait for [`Self::store_deferred`].
    deferred: Arc<Mutex<Vec<(Description, Outcome)>>>,
}

impl Evaluation {
    /// An evaluation counts as failed until the node has an outcome.
    pub(super) fn new(description: Description) -> Self {
        Self {
            key: description.key(),
            description,
            status: Status::Failed,
            is_pure: false,
            is_reused: false,
            miss: None,
            differing: Vec::new(),
        }
    }

    fn record(&mut self, computed: &Computed) {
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
    pub fn new(store: Arc<Store>, mode: CacheMode) -> Self {
        Self {
            store,
            mode,
            ignores_write_errors: false,
            already_forced: Arc::default(),
            deferred: Arc::default(),
        }
    }

    pub(super) fn get_or_run(
        &self,
        evaluation: &mut Evaluation,
        work: Work,
    ) -> Result<Outcome, Fault> {
        let key = evaluation.key;
        let is_forced = self.mode == CacheMode::Forced && self.already_forced.lock().insert(key);
        let cached = match self.store.get(key)? {
            Ok(outcome) if is_forced => Some(outcome),
            Ok(outcome) => {
                if self.mode != CacheMode::Dry {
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
        let computed = work()?;
        if computed.pure && self.mode != CacheMode::Dry {
            match self.store.put(&evaluation.description, &computed.outcome) {
                Err(error) if self.ignores_write_errors => {
                    tracing::debug!(%error, "an outcome was not stored")
                }
                stored => stored?,
            }
        }
        evaluation.record(&computed);
        if let Some(cached) = cached {
            evaluation.differing = differing_outputs(&cached, &computed.outcome);
        }
        Ok(computed.outcome)
    }

    /// Does the work without touching the store, and so never waits for the store's index.
    pub(super) fn run_urgently(
        &self,
        evaluation: &mut Evaluation,
        work: Work,
    ) -> Result<Outcome, Fault> {
        let computed = work()?;
        if computed.pure {
            self.deferred
                .lock()
                .push((evaluation.description.clone(), computed.outcome.clone()));
        }
        evaluation.record(&computed);
        Ok(computed.outcome)
    }

    /// Stores the outcomes of the urgent nodes that have ended so far.
    pub fn store_deferred(&self) -> anyhow::Result<()> {
        let deferred = std::mem::take(&mut *self.deferred.lock());
        for (description, outcome) in &deferred {
            self.store.put(description, outcome)?;
        }
        Ok(())
    }
}

fn differing_outputs(old: &Outcome, new: &Outcome) -> Vec<String> {
    let changed = old
        .outputs
        .keys()
        .filter(|name| old.outputs.get(*name) != new.outputs.get(*name));
    let added = new
        .outputs
        .keys()
        .filter(|name| !old.outputs.contains_key(*name));
    let mut names: Vec<_> = changed.chain(added).cloned().collect();
    if old.status != new.status {
        names.push("exit status".to_owned());
    }
    names
}
