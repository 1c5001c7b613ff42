//! What every kind of round needs: a store, an engine, a workshop, and someone to tell.

use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::{Haste, Session, Snapshot};
use crate::exec::Local;
use crate::exec::remote::Remote;
use crate::graph::{Engine, Evaluation, Key, Mode, Slots};
use crate::publish::{BUILD, Closure, Publisher, Receipt};
use crate::report::{Event, Reporter, Tally};
use crate::stages::{Observer, Workshop};
use crate::store::Store;
use crate::toolchain::Progress;

pub struct Round<'a> {
    pub(super) session: &'a Session,
    pub(super) snapshot: &'a Snapshot,
    pub(super) tally: &'a Tally,
    pub(super) store: Store,
    pub(super) publisher: Publisher,
    /// The shared nodes that were evaluated, for the ledger.
    pub(super) shared_nodes: Mutex<Vec<(String, Key)>>,
}

impl<'a> Round<'a> {
    pub fn new(session: &'a Session, snapshot: &'a Snapshot, tally: &'a Tally) -> Self {
        let (store, publisher) = (Store::open(&session.settings.cache), Publisher::new(&snapshot.project.root));
        Self { session, snapshot, tally, store, publisher, shared_nodes: Mutex::default() }
    }

    /// Writes out the cache, and reports the error that cut the round short, if any. The tally is left open.
    pub fn finish(self, result: anyhow::Result<()>) {
        if let Err(error) = result.and(self.store.close(self.session.settings.cache_bytes)) {
            self.tally.fault(&format!("{error:#}"));
        }
    }

    pub(super) fn mode(&self) -> Mode {
        if self.session.settings.force { Mode::Forced } else { Mode::Cached }
    }

    /// Enough that every job slot has work while some workers wait for a shared node. One job runs tests in order.
    pub(super) fn workers(&self) -> usize {
        let settings = &self.session.settings;
        let in_flight = settings.remote.as_ref().filter(|remote| remote.exec.is_some()).map_or(0, |remote| remote.jobs);
        in_flight.max(settings.jobs * 2 - usize::from(settings.jobs == 1))
    }

    pub(super) fn with_workshop<T>(
        &self,
        mode: Mode,
        haste: Haste,
        observer: Observer,
        work: impl FnOnce(&Workshop) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let Self { session, tally, store, .. } = self;
        let tools = session.tools(*tally, haste)?;
        let engine = Engine::new(store, mode, &tally.cancel);
        let slots = Slots::new(session.settings.jobs);
        let local = Local { scratch: &store.scratch, cancel: &tally.cancel, slots, processes: &tally.processes };
        let warn = |message: &str| tally.emit(&[Event::Warning { message }]);
        let remote = session.settings.remote.as_ref().filter(|_| haste == Haste::Thorough);
        let remote = remote.map(|remote| Remote::new(remote, &tools, &tally.cancel, mode == Mode::Forced, &warn));
        let observe_shared = |name: &str, evaluation: &Evaluation| {
            if evaluation.pure {
                self.shared_nodes.lock().push((shared_name(name, evaluation), evaluation.key));
            }
            observer(name, evaluation);
        };
        let given = (&*self.snapshot.model, &*tools, &session.settings.options);
        work(&Workshop::new(&engine, (&local, remote.as_ref()), given, &observe_shared, &session.runners))
    }

    /// Reports a node.
    pub(super) fn observe(&self, test: &str, evaluation: &Evaluation) {
        let Evaluation { description, key, elapsed, status, differing, .. } = evaluation;
        let (stage, ms) = (&description.stage, elapsed.as_micros() as f64 / 1000.0);
        self.tally.emit(&[Event::Node { test, stage, status: *status, key: *key, ms }]);
        if !differing.is_empty() {
            let outputs = differing.join(", ");
            self.tally.fault(&format!(
                "{test}: the {stage} node is not deterministic: its output differs from the cached one ({outputs})"
            ));
        }
    }

    /// Returns the receipt, and the path if anything was written. A failure is reported here.
    pub(super) fn publish(&self, test: &str, closure: &Closure) -> Option<(Receipt, Option<String>)> {
        match self.publisher.publish(closure) {
            Ok((receipt, written)) => Some((receipt, written.then(|| format!("{BUILD}/{}", closure.folder)))),
            Err(error) => {
                self.tally.fault(&format!("cannot publish {test}: {error}"));
                None
            }
        }
    }
}

/// What the ledger calls a shared node.
pub(super) fn shared_name(owner: &str, evaluation: &Evaluation) -> String {
    format!("{owner} {}", evaluation.description.stage)
}

impl Progress for Tally {
    fn note(&self, message: &str) {
        self.emit(&[Event::Note { message }]);
    }

    fn process_started(&self) {
        self.processes.fetch_add(1, Ordering::Relaxed);
    }
}

impl Progress for Reporter {
    fn note(&self, message: &str) {
        self.emit(&[Event::Note { message }]);
    }

    fn process_started(&self) {}
}
