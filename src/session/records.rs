//! What the verdict cache keeps of tests and of shared nodes, and when it may be believed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Session;
use super::workers::Workers;
use crate::plan::{Goal, Plan};
use hackbuild_engine::digest::Digest;
use hackbuild_engine::graph::{Key, Outcome, RecalledFiles};
use hackbuild_engine::store::{Record, Store, VerdictCache};
use hackbuild_pipeline::Node;
use hackbuild_pipeline::publish::{Publisher, Receipt};
use hackbuild_project::verdict::Judgement;

#[derive(Serialize, Deserialize)]
pub struct Remembered {
    pub judgement: Judgement,
    pub receipts: Vec<Receipt>,
}

/// A test's record, and whether its receipts have been brought up to date, so that it should be written again.
pub struct Recalled {
    pub record: Record<Remembered>,
    pub is_updated: bool,
}

pub struct Records<'a> {
    pub cache: VerdictCache<'a>,
    store: &'a Store,
    plan: &'a Plan,
    workers: &'a Workers,
    publishes: bool,
}

impl<'a> Records<'a> {
    pub fn open(session: &'a Session, plan: &'a Plan, workers: &'a Workers) -> Self {
        let store = &*session.store;
        let publishes = session.settings.mode.publishes();
        Self {
            cache: store.verdict_cache(&plan.snapshot.project.root),
            store,
            plan,
            workers,
            publishes,
        }
    }

    fn name_of_test(&self, position: usize) -> String {
        let (test, engine) = &self.plan.roster[position];
        match self.plan.options.goal {
            Goal::Check(_) => format!("Check {test}"),
            // Such a record has no receipts, and would keep a later build from publishing.
            _ if !self.publishes => format!("Unpublished {test}"),
            _ => format!("{engine:?} {test}"),
        }
    }

    /// The test's record, if `root` is as it was, and so is all that the test published.
    pub fn recall_test(
        &self,
        position: usize,
        root: &Node,
        publisher: &Publisher,
    ) -> Option<Recalled> {
        let key = self.workers.record_key(root);
        let mut record = self
            .cache
            .get::<Remembered>(&self.name_of_test(position), key)?;
        let mut is_updated = false;
        for receipt in &mut record.content.receipts {
            let confirmed = publisher.confirm(receipt)?;
            is_updated |= confirmed != *receipt;
            *receipt = confirmed;
        }
        Some(Recalled { record, is_updated })
    }

    pub fn remember_test(&mut self, position: usize, record: &Record<Remembered>) {
        self.cache.put(self.name_of_test(position), record);
    }

    /// Returns the files of a shared node, without consulting the index or the node's inputs.
    pub fn recall_shared(&self, node: &Node) -> Option<RecalledFiles> {
        let key = self.workers.record_key(node);
        let record = self
            .cache
            .get::<BTreeMap<String, Digest>>(&name_of_shared(node)?, key)?;
        let outputs = self.store.read_blobs(record.content).ok()?;
        let (_, key) = record.nodes.first()?;
        Some(RecalledFiles {
            key: *key,
            files: Outcome { status: 0, outputs },
        })
    }

    pub fn has_shared(&self, node: &Node) -> bool {
        let key = self.workers.record_key(node);
        name_of_shared(node).is_some_and(|name| self.cache.get::<()>(&name, key).is_some())
    }

    /// Those that were not needed count as used too, or they would be evicted from under a project that is in use.
    pub fn remember_shared(&mut self) {
        for node in self.plan.planner.shared_nodes() {
            let Some((name, stage)) = name_of_shared(node).zip(node.stage.name()) else {
                continue;
            };
            self.cache.keep(&name);
            if let Some(RecalledFiles { key, files }) = self.workers.engine.saved_files(node) {
                let content: BTreeMap<_, _> = files
                    .outputs
                    .iter()
                    .map(|(name, blob)| (name, blob.digest()))
                    .collect();
                let nodes = vec![(stage.into(), key)];
                self.cache.put(
                    name,
                    &Record {
                        key: self.workers.record_key(node),
                        nodes,
                        content,
                    },
                );
            }
        }
    }

    /// The stage and key of each node of a test when it was last remembered, whatever has changed since.
    pub fn earlier_of_test(&self, position: usize) -> Vec<(String, Key)> {
        self.cache.last_nodes(&self.name_of_test(position))
    }

    pub fn earlier_of_shared(&self, node: &Node) -> Option<Key> {
        Some(self.cache.last_nodes(&name_of_shared(node)?).pop()?.1)
    }
}

fn name_of_shared(node: &Node) -> Option<String> {
    Some(format!("{} {}", node.owner.name(), node.stage.name()?))
}
