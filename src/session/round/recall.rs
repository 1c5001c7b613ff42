//! Gives tests their verdicts from the verdict cache, and writes that cache when the round ends.

use std::time::{Duration, Instant};

use hackbuild_engine::graph::Status;
use hackbuild_pipeline::PlannedTest;
use hackbuild_project::verdict::Engine;
use parking_lot::Mutex;

use super::{Round, node_event};
use crate::report::Event;
use crate::session::records::{RecalledTest, Records};
use crate::session::workers::Workers;
use crate::session::{Delivery, Views};

impl Round<'_> {
    /// Reports the verdict of each test that has a valid record. Returns the positions of the tests
    /// that must still be evaluated, in order.
    pub(super) fn recall_tests(&mut self, workers: &Workers, records: &Records) -> Vec<usize> {
        let undecided: Vec<_> = (0..self.plan.test_list.len())
            .filter(|position| !self.concluded.contains(position))
            .collect();
        let settings = &self.session.settings;
        // A record has a test's result, but not its output or anything that a view needs.
        let needs_more_than_record =
            !matches!(settings.delivery, Delivery::Publish) || settings.views != Views::default();
        if settings.force || needs_more_than_record || !self.uses_records() {
            return undecided;
        }
        let dirty = Mutex::new(Vec::new());
        let updated = Mutex::new(Vec::new());
        let recall_batch = |batch: &&[usize]| {
            for (&position, test) in batch.iter().zip(self.plan.load_batch(batch)) {
                match self.recall_test(position, &test, records) {
                    Some(recalled) if recalled.needs_rewriting => {
                        updated.lock().push((position, recalled.record));
                    }
                    Some(_) => {}
                    None => dirty.lock().push(position),
                }
            }
        };
        let batches: Vec<_> = self.plan.batches(&undecided).collect();
        workers
            .evaluator
            .for_each(&batches, &self.tally.cancel, recall_batch);
        self.new_records.extend(updated.into_inner());
        let mut dirty = dirty.into_inner();
        dirty.sort_unstable();
        dirty
    }

    fn recall_test(
        &self,
        position: usize,
        test: &PlannedTest,
        records: &Records,
    ) -> Option<RecalledTest> {
        let started = Instant::now();
        let recalled = records.recall_test(position, test, &self.publisher)?;
        let result = &recalled.record.content.result;
        if self.disagreement_with_runner(position, result).is_some() {
            return None;
        }
        let mut events = Vec::new();
        for (stage, key) in &recalled.record.nodes {
            let event = node_event(test.name(), stage, Status::Cached, *key, Duration::ZERO);
            events.push(event);
        }
        self.tally.emit(&events);
        self.report_left_out_files(test);
        let engine = self.plan.test_list[position].engine;
        self.report_verdict(position, test, result, engine, true, started.elapsed());
        Some(recalled)
    }

    /// A round that only assembles uses no records, because making an image is as fast as recalling
    /// it.
    pub(super) fn uses_records(&self) -> bool {
        !self.plan.options.goal.only_assembles()
    }

    pub(super) fn save_records(&mut self, mut records: Records) -> anyhow::Result<()> {
        // So far only the records of shared nodes can have changed.
        let has_new_shared_results = records.cache.is_changed;
        for (position, mut record) in self.new_records.drain(..) {
            // By now most published files are old enough for their metadata to be trusted.
            // Recording that metadata saves the next round from reading the files.
            for receipt in &mut record.content.receipts {
                if let Some(confirmed) = self.publisher.confirm(receipt) {
                    *receipt = confirmed;
                }
            }
            records.record_test(position, &record);
        }
        // Opening the node cache's index takes longer than a few runs on the runner, so such a
        // round may leave its results for a later round to index. New shared results are always
        // indexed, because other projects can find them only through the index.
        let test_list = &self.plan.test_list;
        let is_runner_only = test_list.iter().all(|test| test.engine == Engine::Runner);
        let may_defer_indexing = is_runner_only && !has_new_shared_results;
        let store = &self.session.store;
        let size_limit = self.session.settings.cache_bytes;
        let filed = store.file_results(may_defer_indexing, size_limit)?;
        if let Err(error) = records.cache.save(&filed) {
            let message = &format!("the cache cannot be written: {error}");
            self.tally.emit(&[Event::Warning { message }]);
        }
        drop(filed);
        store.close(size_limit)
    }
}
