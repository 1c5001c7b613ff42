//! Handles the result of an evaluated test: publishes its files, reports its verdict, and records
//! the result for later rounds.

use std::time::Duration;

use hackbuild_engine::graph::Priority;
use hackbuild_engine::store::VerdictRecord;
use hackbuild_engine::sys::Sandbox;
use hackbuild_pipeline::result::TestError;
use hackbuild_pipeline::{Artifact, PlannedTest, TestResult, Tested};
use hackbuild_project::verdict::Engine;
use hackbuild_toolchain::Progress;

use super::Round;
use super::deliver::Delivered;
use super::evaluate::TestJob;
use crate::report::{Event, describe, unlisted_note};
use crate::session::records::RecordedTest;
use crate::session::workers::{Completed, Trace, Workers, result_of};

impl Round<'_> {
    /// Gives a test its final verdict. A test that was cancelled gets none.
    pub(super) fn conclude(
        &mut self,
        workers: &Workers,
        job: &TestJob,
        completed: &Completed<Tested>,
    ) -> anyhow::Result<()> {
        let Some(result) = result_of(completed) else {
            return Ok(());
        };
        let position = job.position;
        let test = &job.test;
        let trace = &completed.trace;
        let engine = self.plan.test_list[position].engine;
        let elapsed = time_taken(trace);
        self.concluded.insert(position);
        self.report_left_out_files(test);
        if let Some(lost) = self.disagreement_with_runner(position, &result) {
            self.report_verdict(position, test, &lost, engine, trace.is_reused, elapsed);
            return Ok(());
        }

        // The files are published before the verdict, so that whoever reads the verdict finds them.
        let mut delivered = Delivered::default();
        for artifact in trace.artifacts() {
            if let Artifact::Generated(closure) = artifact {
                self.publish(test.name(), closure, &mut delivered);
            }
        }
        self.show_views(workers, job, completed);
        if let Ok(tested) = &completed.result {
            self.deliver(job, tested, &mut delivered)?;
        }

        // Without a sandbox the frontend has run again, even if the nodes after it were cached.
        let is_cached = trace.is_reused && (!test.root.needs().frontend || Sandbox::is_available());
        self.report_verdict(position, test, &result, engine, is_cached, elapsed);
        let published = delivered.paths.iter().map(|path| Event::Published {
            test: test.name(),
            path,
        });
        self.tally.emit(&published.collect::<Vec<_>>());

        if self.may_record(job, trace) && !delivered.has_failed {
            let nodes = trace.nodes.iter().map(|node| (node.stage.into(), node.key));
            let record = VerdictRecord {
                key: workers.test_key(test),
                nodes: nodes.collect(),
                content: RecordedTest {
                    result,
                    receipts: delivered.receipts,
                },
            };
            self.new_records.push((position, record));
        }
        Ok(())
    }

    /// Returns whether to write a result to the verdict cache. The result must follow from the
    /// test's inputs alone, which a timeout does not, and a record must save some work. The
    /// language server also does not record urgent tests, because their text is still being typed.
    fn may_record(&self, job: &TestJob, trace: &Trace) -> bool {
        let mode = self.session.settings.mode;
        let is_stored = job.priority != Priority::Urgent || mode.stores_urgent_results();
        trace.is_pure && is_stored && !trace.nodes.is_empty() && self.uses_records()
    }

    /// Reports the runner's verdict on a test whose final verdict will come from the full build.
    pub(super) fn report_provisional(&mut self, job: &TestJob, completed: &Completed<Tested>) {
        let Some(result) = result_of(completed) else {
            return;
        };
        self.report_verdict(
            job.position,
            &job.test,
            &result,
            Engine::Runner,
            completed.trace.is_reused,
            time_taken(&completed.trace),
        );
        self.provisional.insert(job.position, result);
    }

    /// If the full build's result differs from the runner's, hackbuild is at fault. In that case,
    /// this returns the result to report instead.
    pub(super) fn disagreement_with_runner(
        &self,
        position: usize,
        full_build: &TestResult,
    ) -> Option<TestResult> {
        TestResult::disagreement(self.provisional.get(&position)?, full_build)
    }

    /// Tells the user, once in each round, which files a frontend of `test` was not given. A
    /// frontend from outside the project is skipped here, because its failures carry such notes.
    pub(super) fn report_left_out_files(&self, test: &PlannedTest) {
        if !test.root.needs().frontend {
            return;
        }
        let Some(spec) = &test.spec else {
            return;
        };
        for frontend in spec.frontends() {
            if frontend.supplied_from().is_some() {
                continue;
            }
            let name = &frontend.name;
            let is_first_use = self.session.noted_frontends.lock().insert(name.clone());
            if is_first_use && let Some(note) = unlisted_note(name, &frontend.left_out.unlisted) {
                self.tally.note(&note);
            }
        }
    }

    pub(super) fn report_verdict(
        &self,
        position: usize,
        test: &PlannedTest,
        result: &TestResult,
        engine: Engine,
        is_cached: bool,
        elapsed: Duration,
    ) {
        let mut description = describe(result);
        description.is_about_assembler =
            self.plan.tests_assembler(position) && is_decided_by_frontend(result);
        self.tally
            .decide(position, &description, engine, is_cached, elapsed);
        if self.session.settings.mode.is_continuous() {
            let mut history = self.session.history.lock();
            history.record_verdict(test.name(), result.verdict());
        }
    }
}

/// Returns whether the result of an assembler's test comes from the assembler. An error in the
/// `.asm` file itself does not.
fn is_decided_by_frontend(result: &TestResult) -> bool {
    match result {
        TestResult::Passed(_) | TestResult::Failed(..) | TestResult::Aborted(..) => true,
        TestResult::Error(_, error) => matches!(**error, TestError::Frontend(_)),
        TestResult::Skipped(..) => false,
    }
}

fn time_taken(trace: &Trace) -> Duration {
    trace.nodes.iter().map(|node| node.elapsed).sum()
}
