//! Produces what the user has asked to see besides the verdicts: a trace, the screen, coverage, or
//! a copy of the intermediate files. No view changes a test's result.

use std::path::Path;
use std::sync::{Arc, mpsc};

use hackbuild_engine::publish::emit;
use hackbuild_pipeline::{FinishedTest, Handle, Tested, files_to_emit};
use hackbuild_toolchain::Progress;

use super::Round;
use super::evaluate::{CANCEL_CHECK_INTERVAL, TestJob};
use crate::report::{Event, Gaps, Unreached, describe, lcov, lcov_of_model};
use crate::session::workers::{Completed, Workers};

impl Round<'_> {
    pub(super) fn show_views(
        &mut self,
        workers: &Workers,
        job: &TestJob,
        completed: &Completed<Tested>,
    ) {
        let planner = &self.plan.planner;
        let views = &self.session.settings.views;
        if let Some(folder) = &views.emit {
            self.emit_files(folder, job, completed);
        }
        let Ok(tested) = &completed.result else {
            return;
        };
        if let Some(file) = &views.waveform {
            let go_on = || !self.tally.cancel.is_cancelled();
            match tested
                .chip_run
                .as_ref()
                .and_then(|run| run.waveform(&go_on))
            {
                Some(text) => {
                    if let Err(error) = file.write(text.as_bytes()) {
                        self.report_view_failure(job, &error.to_string());
                    }
                }
                None => self
                    .tally
                    .note("--vcd wrote nothing, because the test has no run of a chip to show"),
            }
        }
        let finished = FinishedTest::new(&job.test, tested);

        if let Some(finished) = &finished
            && (views.last_steps > 0 || views.screen.is_some())
        {
            for inspection in self.outputs_of(
                workers,
                job,
                &[planner.inspection(finished, views.last_steps)],
            ) {
                let test = job.test.name();
                self.tally.emit(
                    &inspection
                        .steps
                        .iter()
                        .map(|step| Event::Step { test, step })
                        .collect::<Vec<_>>(),
                );
                if let Some(file) = &views.screen
                    && let Err(error) = file.write(&inspection.screen)
                {
                    self.report_view_failure(job, &error.to_string());
                }
            }
        }
        if views.coverage.is_none() {
            return;
        }
        if let Some(finished) = &finished {
            for coverage in self.outputs_of(workers, job, &planner.coverage(finished)) {
                self.coverage.add(&coverage);
            }
        }
        if self.plan.has_own_model() {
            for branches in self.outputs_of(workers, job, &planner.branches(&job.test, tested)) {
                self.branches.add(&branches);
            }
        }
    }

    fn emit_files(&self, folder: &Path, job: &TestJob, completed: &Completed<Tested>) {
        let Some(spec) = &job.test.spec else { return };
        let files = files_to_emit(
            spec,
            completed.trace.artifacts(),
            completed.result.as_deref().ok(),
        );
        match emit(folder, &files) {
            Ok(()) => self
                .tally
                .note(&format!("files in {}: {}", folder.display(), files.len())),
            Err(error) => self
                .tally
                .fault(&format!("cannot emit {}: {error}", job.test.name())),
        }
    }

    /// Evaluates `handles` and returns the outputs of those that succeed. This returns early if the
    /// round is stopped.
    fn outputs_of<T: Send + Sync + 'static>(
        &self,
        workers: &Workers,
        job: &TestJob,
        handles: &[Handle<T>],
    ) -> Vec<Arc<T>> {
        let (sender, results) = mpsc::channel();
        let mut requests = Vec::new();
        for handle in handles {
            let sender = sender.clone();
            let listener = move |completed: Completed<T>| drop(sender.send(completed.result));
            requests.push(workers.evaluator.request(
                handle,
                &workers.client,
                job.priority,
                &|_| None,
                listener,
            ));
        }
        let mut outputs = Vec::new();
        let mut pending = requests.len();
        while pending > 0 && !self.tally.cancel.is_cancelled() {
            let Ok(result) = results.recv_timeout(CANCEL_CHECK_INTERVAL) else {
                continue;
            };
            pending -= 1;
            match result.map_err(|stopped| stopped.result()) {
                Ok(output) => outputs.push(output),
                Err(Some(failure)) => self.report_view_failure(job, &describe(&failure).message),
                Err(None) => {}
            }
        }
        outputs
    }

    fn report_view_failure(&self, job: &TestJob, why: &str) {
        self.tally.fault(&format!(
            "cannot look at the run of {}: {why}",
            job.test.name()
        ));
    }

    /// Writes the coverage of the whole round. An interrupted round leaves the old file, since its
    /// counts are partial.
    pub(super) fn write_coverage(&self) -> anyhow::Result<()> {
        let Some(file) = &self.session.settings.views.coverage else {
            return Ok(());
        };
        if self.tally.is_interrupted() {
            return Ok(());
        }
        let root = &self.plan.snapshot.project.root;
        let records = lcov(&self.coverage, root) + &lcov_of_model(&self.branches, root);
        file.write(records.as_bytes())?;
        let gaps: Vec<_> = self
            .coverage
            .0
            .iter()
            .map(|(file, lines)| Gaps::of(file, lines))
            .collect();
        self.tally
            .emit(&gaps.iter().map(Event::Coverage).collect::<Vec<_>>());
        let gaps: Vec<_> = self
            .branches
            .0
            .iter()
            .map(|(file, arms)| Unreached::of(file, arms))
            .collect();
        self.tally
            .emit(&gaps.iter().map(Event::Branches).collect::<Vec<_>>());
        Ok(())
    }
}
