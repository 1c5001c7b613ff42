//! How a round comes by a test's verdict: from its record, or from its root's result, which is then recorded.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::deliver::Delivered;
use super::evaluate::{Evaluated, Trace, Workers, judgement_of, trace_of};
use super::records::{Recalled, Records, Remembered};
use super::round::TestJob;
use super::{Delivery, Round, Views};
use crate::plan::{Node, has_frontend, remarks};
use crate::report::Event;
use hackbuild_engine::graph::Status;
use hackbuild_engine::store::Record;
use hackbuild_engine::sys::Sandbox;
use hackbuild_pipeline::stages::Stage;
use hackbuild_project::verdict::{Engine, Judgement, Verdict};
use hackbuild_toolchain::Progress;

impl Round<'_> {
    /// Gives each test that is remembered its verdict. Returns the others, in order.
    pub(super) fn recall(&mut self, workers: &Workers, records: &Records) -> Vec<usize> {
        let open: Vec<_> = (0..self.plan.roster.len()).filter(|position| !self.concluded.contains(position)).collect();
        let settings = &self.session.settings;
        let needs_results =
            !matches!(settings.delivery, Delivery::Publish | Delivery::Nothing) || settings.views != Views::default();
        if settings.force || needs_results || !self.keeps_records() {
            return open;
        }
        let (dirty, updated) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        workers.for_each(&self.plan.batches(&open).collect::<Vec<_>>(), &self.tally.cancel, |batch| {
            for (&position, root) in batch.iter().zip(self.plan.roots(batch)) {
                match self.recall_one(position, &root, records) {
                    Some(Recalled { record, is_updated: true }) => updated.lock().push((position, record)),
                    Some(_) => {}
                    None => dirty.lock().push(position),
                }
            }
        });
        self.new_records.extend(updated.into_inner());
        let mut dirty = dirty.into_inner();
        dirty.sort_unstable();
        dirty
    }

    fn recall_one(&self, position: usize, root: &Node, records: &Records) -> Option<Recalled> {
        let started = Instant::now();
        let recalled = records.recall_test(position, root, &self.publisher)?;
        let Record { nodes, content: Remembered { judgement, .. }, .. } = &recalled.record;
        if self.dispute(position, judgement).is_some() {
            return None;
        }
        let (test, status) = (root.owner.name(), Status::Cached);
        let nodes =
            nodes.iter().map(|(stage, key)| Event::Node { test, student: None, stage, status, key: *key, ms: 0.0 });
        self.tally.emit(&nodes.collect::<Vec<_>>());
        self.note_left_out_files(root);
        self.decide(position, judgement, self.plan.roster[position].1, true, started.elapsed());
        Some(recalled)
    }

    /// An image takes no longer to make than to recall.
    fn keeps_records(&self) -> bool {
        !self.plan.options.goal.only_assembles()
    }

    /// Delivers what a test made, reports its verdict, and notes it for the verdict cache.
    pub(super) fn conclude(&mut self, workers: &Arc<Workers>, job: &TestJob, result: &Evaluated) -> anyhow::Result<()> {
        let Some(judgement) = judgement_of(result) else { return Ok(()) };
        let judgement = Judgement { remarks: remarks(&job.root).into(), ..judgement };
        let (position, engine) = (job.position, self.plan.roster[job.position].1);
        self.concluded.insert(position);
        self.note_left_out_files(&job.root);
        if let Some(lost) = self.dispute(position, &judgement) {
            self.report(position, &lost, engine, result);
            return Ok(());
        }
        // Published first, so that whoever reads the verdict finds the files.
        let (test, trace) = (job.root.owner.name(), trace_of(result));
        let mut delivered = Delivered::default();
        trace.kept.iter().for_each(|closure| self.publish(test, closure, &mut delivered));
        self.view(workers, job, result)?;
        if let Ok(done) = result {
            self.deliver(job, &done.value, &mut delivered)?;
        }
        // Without a sandbox the frontend has run again, even if the nodes after it were cached.
        let is_reused = trace.is_reused && (!has_frontend(&job.root) || Sandbox::is_available());
        self.decide(position, &judgement, engine, is_reused, time_taken(trace));
        self.tally.emit(&delivered.paths.iter().map(|path| Event::Published { test, path }).collect::<Vec<_>>());
        let is_draft = job.is_urgent && self.session.settings.sees_drafts();
        if trace.is_pure && !is_draft && !trace.nodes.is_empty() && !delivered.has_failed && self.keeps_records() {
            let nodes = trace.nodes.iter().map(|node| (node.stage.into(), node.key)).collect();
            let content = Remembered { judgement, receipts: delivered.receipts };
            self.new_records.push((position, Record { key: workers.evaluator.record_key(&job.root), nodes, content }));
        }
        Ok(())
    }

    /// The verdict to give instead, if the runner came to another result.
    fn dispute(&self, position: usize, driver: &Judgement) -> Option<Judgement> {
        let runner = self.provisional.get(&position)?;
        let result = |of: &Judgement| Some(format!("{} {:?} {:?}", of.verdict.name(), of.message, of.state.as_ref()?));
        let (runner, driver) = (result(runner)?, result(driver)?);
        let text =
            format!("a fault in hackbuild: the runner and the driver disagree\nrunner: {runner}\ndriver: {driver}");
        (runner != driver).then(|| Judgement::new(Verdict::Lost, &text))
    }

    pub(super) fn report(&self, position: usize, judgement: &Judgement, engine: Engine, result: &Evaluated) {
        let trace = trace_of(result);
        self.decide(position, judgement, engine, trace.is_reused, time_taken(trace));
    }

    /// Says once in each round which files a frontend on the way to `node` was not given. A student's tool has such
    /// notes in its failures instead.
    fn note_left_out_files(&self, node: &Node) {
        if self.plan.snapshot.project.frontends().is_empty() {
            return;
        }
        if let Stage::FrontendFiles(frontend) = &node.stage
            && frontend.handed_in.is_none()
            && self.session.noted_frontends.lock().insert(frontend.name.clone())
            && let Some(note) = frontend.left_out.unlisted_note(&frontend.name)
        {
            self.tally.note(&note);
        }
        for input in &node.inputs {
            if matches!(input.stage, Stage::FrontendFiles(_)) || has_frontend(input) {
                self.note_left_out_files(input);
            }
        }
    }

    fn decide(&self, position: usize, judgement: &Judgement, engine: Engine, is_cached: bool, took: Duration) {
        self.tally.decide(position, judgement, engine, is_cached, took);
        if self.session.settings.is_watching {
            self.session.suspects.lock().note(&self.plan.roster[position].0, judgement);
        }
    }

    pub(super) fn save(&mut self, mut records: Records) -> anyhow::Result<()> {
        // Only the index can offer shared work to other projects.
        let has_new_shared = records.cache.is_changed;
        for (position, mut record) in self.new_records.drain(..) {
            // By now most files are old enough for their metadata to be trusted, so the next run need not read them.
            for receipt in &mut record.content.receipts {
                *receipt = self.publisher.confirm(receipt).unwrap_or_else(|| receipt.clone());
            }
            records.remember_test(position, &record);
        }
        let (store, limit) = (&self.session.store, self.session.settings.cache_bytes);
        // Opening the index takes longer than all the rest of a few runs on the runner.
        let may_wait = !has_new_shared && self.plan.roster.iter().all(|(_, engine)| *engine == Engine::Runner);
        if let Err(error) = records.cache.save(&store.file_results(may_wait, limit)?) {
            self.tally.emit(&[Event::Warning { message: &format!("the cache cannot be written: {error}") }]);
        }
        store.close(limit)
    }
}

fn time_taken(trace: &Trace) -> Duration {
    trace.nodes.iter().map(|node| node.elapsed).sum()
}
