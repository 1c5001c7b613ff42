//! How a round comes by a test's verdict: from its record, or from its root's result, which is then recorded.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::deliver::Delivered;
use super::records::{Recalled, Records, Remembered};
use super::round::TestJob;
use super::workers::{Completed, Trace, Workers, judgement_of};
use super::{Delivery, Round, Views};
use crate::report::Event;
use hackbuild_engine::graph::{Priority, Status};
use hackbuild_engine::store::Record;
use hackbuild_engine::sys::Sandbox;
use hackbuild_pipeline::{Artifact, PlannedTest, Tested};
use hackbuild_project::verdict::{Engine, Judgement, Verdict};
use hackbuild_toolchain::Progress;

impl Round<'_> {
    /// Gives each test that is remembered its verdict. Returns the others, in order.
    pub(super) fn recall(&mut self, workers: &Workers, records: &Records) -> Vec<usize> {
        let open: Vec<_> = (0..self.plan.roster.len())
            .filter(|position| !self.concluded.contains(position))
            .collect();
        let settings = &self.session.settings;
        let needs_results =
            !matches!(settings.delivery, Delivery::Publish) || settings.views != Views::default();
        if settings.force || needs_results || !self.keeps_records() {
            return open;
        }
        let (dirty, updated) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        workers.engine.for_each(
            &self.plan.batches(&open).collect::<Vec<_>>(),
            &self.tally.cancel,
            |batch| {
                for (&position, test) in batch.iter().zip(self.plan.load_batch(batch)) {
                    match self.recall_one(position, &test, records) {
                        Some(Recalled {
                            record,
                            is_updated: true,
                        }) => updated.lock().push((position, record)),
                        Some(_) => {}
                        None => dirty.lock().push(position),
                    }
                }
            },
        );
        self.new_records.extend(updated.into_inner());
        let mut dirty = dirty.into_inner();
        dirty.sort_unstable();
        dirty
    }

    fn recall_one(
        &self,
        position: usize,
        planned: &PlannedTest,
        records: &Records,
    ) -> Option<Recalled> {
        let started = Instant::now();
        let recalled = records.recall_test(position, planned.root.node(), &self.publisher)?;
        let Record {
            nodes,
            content: Remembered { judgement, .. },
            ..
        } = &recalled.record;
        if self.dispute(position, judgement).is_some() {
            return None;
        }
        let (test, status) = (planned.name(), Status::Cached);
        let nodes = nodes.iter().map(|(stage, key)| Event::Node {
            test,
            student: None,
            stage,
            status,
            key: *key,
            ms: 0.0,
        });
        self.tally.emit(&nodes.collect::<Vec<_>>());
        self.note_left_out_files(planned);
        let judgement = &with_remarks(judgement.clone(), planned);
        self.decide(
            position,
            judgement,
            self.plan.roster[position].1,
            true,
            started.elapsed(),
        );
        Some(recalled)
    }

    /// An image takes no longer to make than to recall.
    fn keeps_records(&self) -> bool {
        !self.plan.options.goal.only_assembles()
    }

    /// Delivers what a test made, reports its verdict, and notes it for the verdict cache.
    pub(super) fn conclude(
        &mut self,
        workers: &Workers,
        job: &TestJob,
        result: &Completed<Tested>,
    ) -> anyhow::Result<()> {
        let Some(judgement) = judgement_of(result) else {
            return Ok(());
        };
        let judgement = with_remarks(judgement, &job.test);
        let (position, engine) = (job.position, self.plan.roster[job.position].1);
        self.concluded.insert(position);
        self.note_left_out_files(&job.test);
        if let Some(lost) = self.dispute(position, &judgement) {
            self.report(position, &lost, engine, result);
            return Ok(());
        }
        // Published first, so that whoever reads the verdict finds the files.
        let (test, trace) = (job.test.name(), &result.trace);
        let mut delivered = Delivered::default();
        for artifact in trace.artifacts() {
            if let Artifact::Generated(closure) = artifact {
                self.publish(test, closure, &mut delivered);
            }
        }
        self.view(workers, job, result);
        if let Ok(tested) = &result.result {
            self.deliver(job, tested, &mut delivered)?;
        }
        // Without a sandbox the frontend has run again, even if the nodes after it were cached.
        let is_reused =
            trace.is_reused && (!job.test.root.needs().frontend || Sandbox::is_available());
        self.decide(position, &judgement, engine, is_reused, time_taken(trace));
        self.tally.emit(
            &delivered
                .paths
                .iter()
                .map(|path| Event::Published { test, path })
                .collect::<Vec<_>>(),
        );
        let is_draft =
            job.priority == Priority::Urgent && !self.session.settings.mode.stores_urgent_results();
        if trace.is_pure
            && !is_draft
            && !trace.nodes.is_empty()
            && !delivered.has_failed
            && self.keeps_records()
        {
            let nodes = trace
                .nodes
                .iter()
                .map(|node| (node.stage.into(), node.key))
                .collect();
            let content = Remembered {
                judgement,
                receipts: delivered.receipts,
            };
            self.new_records.push((
                position,
                Record {
                    key: workers.record_key(job.test.root.node()),
                    nodes,
                    content,
                },
            ));
        }
        Ok(())
    }

    /// The verdict to give instead, if the runner came to another result.
    fn dispute(&self, position: usize, driver: &Judgement) -> Option<Judgement> {
        let runner = self.provisional.get(&position)?;
        let result = |of: &Judgement| {
            Some(format!(
                "{} {:?} {:?}",
                of.verdict.name(),
                of.message,
                of.state.as_ref()?
            ))
        };
        let (runner, driver) = (result(runner)?, result(driver)?);
        let text = format!(
            "a fault in hackbuild: the runner and the driver disagree\nrunner: {runner}\ndriver: {driver}"
        );
        (runner != driver).then(|| Judgement::new(Verdict::Lost, &text))
    }

    pub(super) fn report(
        &self,
        position: usize,
        judgement: &Judgement,
        engine: Engine,
        result: &Completed<Tested>,
    ) {
        let trace = &result.trace;
        self.decide(
            position,
            judgement,
            engine,
            trace.is_reused,
            time_taken(trace),
        );
    }

    /// Says once in each round which files a frontend of `test` was not given. A frontend that is not the project's own has
    /// such notes in its failures instead.
    fn note_left_out_files(&self, test: &PlannedTest) {
        let Some(spec) = test.spec.as_ref().filter(|_| test.root.needs().frontend) else {
            return;
        };
        for frontend in spec.frontends() {
            if frontend.handed_in.is_none()
                && self
                    .session
                    .noted_frontends
                    .lock()
                    .insert(frontend.name.clone())
                && let Some(note) = frontend.left_out.unlisted_note(&frontend.name)
            {
                self.tally.note(&note);
            }
        }
    }

    fn decide(
        &self,
        position: usize,
        judgement: &Judgement,
        engine: Engine,
        is_cached: bool,
        took: Duration,
    ) {
        self.tally
            .decide(position, judgement, engine, is_cached, took);
        if self.session.settings.mode.is_continuous() {
            self.session
                .suspects
                .lock()
                .note(&self.plan.roster[position].0, judgement);
        }
    }

    pub(super) fn save(&mut self, mut records: Records) -> anyhow::Result<()> {
        // Only the index can offer shared work to other projects.
        let has_new_shared = records.cache.is_changed;
        for (position, mut record) in self.new_records.drain(..) {
            // By now most files are old enough for their metadata to be trusted, so the next run need not read them.
            for receipt in &mut record.content.receipts {
                *receipt = self
                    .publisher
                    .confirm(receipt)
                    .unwrap_or_else(|| receipt.clone());
            }
            records.remember_test(position, &record);
        }
        let (store, limit) = (&self.session.store, self.session.settings.cache_bytes);
        // Opening the index takes longer than all the rest of a few runs on the runner.
        let may_wait = !has_new_shared
            && self
                .plan
                .roster
                .iter()
                .all(|(_, engine)| *engine == Engine::Runner);
        if let Err(error) = records.cache.save(&store.file_results(may_wait, limit)?) {
            self.tally.emit(&[Event::Warning {
                message: &format!("the cache cannot be written: {error}"),
            }]);
        }
        store.close(limit)
    }
}

fn time_taken(trace: &Trace) -> Duration {
    trace.nodes.iter().map(|node| node.elapsed).sum()
}

/// Adds the remarks on how the test's program was chosen. They are in no key, so a recorded verdict gets them afresh too.
fn with_remarks(judgement: Judgement, test: &PlannedTest) -> Judgement {
    let programs = test.spec.iter().flat_map(|spec| spec.programs());
    let remarks = programs
        .map(|program| &program.remarks)
        .find(|remarks| !remarks.is_empty());
    Judgement {
        remarks: remarks.cloned().unwrap_or_default(),
        ..judgement
    }
}
