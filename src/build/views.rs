//! What the user has asked to see of a test besides its verdict. Each view is a reader of its result.

use std::sync::Arc;

use super::Round;
use super::evaluate::{Evaluated, Workers, judgement_of};
use super::round::TestJob;
use crate::report::{Event, Gaps, Unreached, lcov, lcov_of_model};
use hackbuild_pipeline::publish::emit;
use hackbuild_pipeline::stages::Product;
use hackbuild_toolchain::Progress;

impl Round<'_> {
    pub(super) fn view(&mut self, workers: &Arc<Workers>, job: &TestJob, result: &Evaluated) -> anyhow::Result<()> {
        let (plan, views) = (self.plan, &self.session.settings.views);
        if let Some(folder) = &views.emit {
            let made = plan.files_made(job.position, &self.context.products.lock());
            match emit(folder, &made) {
                Ok(()) => self
                    .tally
                    .emit(&[Event::Note { message: &format!("files in {}: {}", folder.display(), made.len()) }]),
                Err(error) => self.tally.fault(&format!("cannot emit {}: {error}", job.root.owner.name())),
            }
        }
        let Ok(done) = result else { return Ok(()) };
        let mut roots = Vec::new();
        if views.last_steps > 0 || views.screen.is_some() {
            roots.extend(plan.inspection(job.position, &job.root, &done.value, views.last_steps));
        }
        if views.coverage.is_some() {
            roots.extend(plan.coverage(job.position, &job.root, &done.value));
            roots.extend(plan.branches(job.position, &job.root, &done.value));
        }
        let jobs = roots.into_iter().map(|root| TestJob { root, ..*job });
        self.evaluate(workers, jobs, &|_| None, |round, job, result| {
            round.show(job, result);
            Ok(())
        })
    }

    fn show(&mut self, job: &TestJob, result: &Evaluated) {
        let (test, tally) = (job.root.owner.name(), self.tally);
        let complain = |why: &str| tally.fault(&format!("cannot look at the run of {test}: {why}"));
        match result.as_ref().map(|done| &*done.value) {
            Ok(Product::Inspected(inspection)) => {
                tally.emit(&inspection.steps.iter().map(|step| Event::Step { test, step }).collect::<Vec<_>>());
                if let Some(file) = &self.session.settings.views.screen {
                    file.write(&inspection.screen).unwrap_or_else(|error| complain(&error.to_string()));
                }
            }
            Ok(Product::Covered(coverage)) => self.coverage.add(coverage),
            Ok(Product::Branches(branches)) => self.branches.add(branches),
            _ => judgement_of(result).iter().for_each(|failure| complain(&failure.message)),
        }
    }

    /// Writes the coverage of the whole round. An interrupted round leaves the old file, since its counts are partial.
    pub(super) fn write_coverage(&self) -> anyhow::Result<()> {
        let Some(file) = &self.session.settings.views.coverage else { return Ok(()) };
        if self.tally.is_interrupted() {
            return Ok(());
        }
        let root = &self.plan.snapshot.project.root;
        let records = lcov(&self.coverage, root) + &lcov_of_model(&self.branches, root);
        file.write(records.as_bytes())?;
        let gaps: Vec<_> = self.coverage.0.iter().map(|(file, lines)| Gaps::of(file, lines)).collect();
        self.tally.emit(&gaps.iter().map(Event::Coverage).collect::<Vec<_>>());
        let gaps: Vec<_> = self.branches.0.iter().map(|(file, arms)| Unreached::of(file, arms)).collect();
        self.tally.emit(&gaps.iter().map(Event::Branches).collect::<Vec<_>>());
        Ok(())
    }
}
