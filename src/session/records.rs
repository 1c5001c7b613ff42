//! Reads and writes the records of the verdict cache.
//!
//! The node cache can only be consulted one node at a time, because a node's key depends on the
//! outputs of its inputs. A record answers for a whole test, or for a shared node, under a key that
//! is known from the plan alone. This is what makes a round with no changes fast.

use hackbuild_engine::graph::{Key, Outcome, RecalledFiles};
use hackbuild_engine::publish::Receipt;
use hackbuild_engine::store::{Store, StoredOutputs, VerdictCache, VerdictRecord};
use hackbuild_pipeline::PlannedTest;
use hackbuild_pipeline::publish::Publisher;
use hackbuild_pipeline::{Node, TestResult};
use hackbuild_project::verdict::ListedTest;
use serde::{Deserialize, Serialize};

use super::Session;
use super::workers::Workers;
use crate::plan::{Goal, Plan};

#[derive(Serialize, Deserialize)]
pub struct RecordedTest {
    pub result: TestResult,
    /// A description of each folder that the test published.
    pub receipts: Vec<Receipt>,
}

/// A test's record that has been found to be valid.
pub struct RecalledTest {
    pub record: VerdictRecord<RecordedTest>,
    /// Whether the receipts have been brought up to date, so that the record should be saved again.
    pub needs_rewriting: bool,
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

    /// Returns the name under which a test's record is stored.
    fn name_of_test(&self, position: usize) -> String {
        let ListedTest { name: test, engine } = &self.plan.test_list[position];
        match self.plan.options.goal {
            Goal::Check(_) => format!("Check {test}"),
            // A record from a session that does not publish has no receipts. Under the usual name,
            // it would keep a later build from publishing.
            _ if !self.publishes => format!("Unpublished {test}"),
            _ => format!("{engine:?} {test}"),
        }
    }

    /// Returns the test's record, if neither the test's graph nor any file that the test published
    /// has changed.
    pub fn recall_test(
        &self,
        position: usize,
        test: &PlannedTest,
        publisher: &Publisher,
    ) -> Option<RecalledTest> {
        let key = self.workers.test_key(test);
        let mut record = self
            .cache
            .get::<RecordedTest>(&self.name_of_test(position), key)?;
        let mut needs_rewriting = false;
        for receipt in &mut record.content.receipts {
            let confirmed = publisher.confirm(receipt)?;
            needs_rewriting |= confirmed != *receipt;
            *receipt = confirmed;
        }
        Some(RecalledTest {
            record,
            needs_rewriting,
        })
    }

    pub fn record_test(&mut self, position: usize, record: &VerdictRecord<RecordedTest>) {
        self.cache.put(self.name_of_test(position), record);
    }

    /// Returns the files of a shared node, without consulting the index or the node's inputs.
    pub fn recall_shared(&self, node: &Node) -> Option<RecalledFiles> {
        let key = self.workers.record_key(node);
        let record = self
            .cache
            .get::<StoredOutputs>(&name_of_shared(node)?, key)?;
        let outputs = self.store.read_outputs(record.content).ok()?;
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

    /// Records the result of each shared node that has one. The shared nodes that this round did
    /// not need are marked as used too, because otherwise they would be evicted while the project
    /// is still in use.
    pub fn record_shared_nodes(&mut self) {
        for node in self.plan.planner.shared_nodes() {
            let (Some(name), Some(stage)) = (name_of_shared(node), node.stage.name()) else {
                continue;
            };
            self.cache.keep(&name);
            if let Some(RecalledFiles { key, files }) = self.workers.evaluator.saved_files(node) {
                let content = StoredOutputs::of(&files);
                let nodes = vec![(stage.into(), key)];
                self.cache.put(
                    name,
                    &VerdictRecord {
                        key: self.workers.record_key(node),
                        nodes,
                        content,
                    },
                );
            }
        }
    }

    /// Returns the stage and the key of each node in the latest record of a test, even if that
    /// record is no longer valid.
    pub fn previous_keys_of_test(&self, position: usize) -> Vec<(String, Key)> {
        self.cache.last_nodes(&self.name_of_test(position))
    }

    pub fn previous_key_of_shared(&self, node: &Node) -> Option<Key> {
        Some(self.cache.last_nodes(&name_of_shared(node)?).pop()?.1)
    }
}

fn name_of_shared(node: &Node) -> Option<String> {
    Some(format!("{} {}", node.owner.name(), node.stage.name()?))
}
