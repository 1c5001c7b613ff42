//! Builds the test that is to be debugged or played. That may take as long as a frontend's timeout,
//! so it is done on a thread of its own, and can be cancelled.

use std::thread::{Scope, ScopedJoinHandle};

use hackbuild_engine::graph::Cancel;
use hackbuild_pipeline::Launch;
use hackbuild_project::Source;
use hackbuild_project::verdict::Verdict;

use crate::plan::Plan;
use crate::report::{DescribedResult, Details};
use crate::session::Session;

/// A test, with the outcome of its first run.
pub struct ChosenTest {
    pub name: String,
    pub described: DescribedResult,
    /// This is `None` if no program ran, for example because it did not assemble.
    pub launch: Option<Launch>,
    generated: Vec<Source>,
}

impl ChosenTest {
    /// Returns the first of the tests at `positions` that fails. If none fails, this returns the
    /// first test that ran a program, or else the last test.
    pub fn among(
        session: &Session,
        plan: &Plan,
        positions: impl IntoIterator<Item = usize>,
        cancel: &Cancel,
    ) -> anyhow::Result<Option<Self>> {
        let mut chosen: Option<Self> = None;
        for position in positions {
            let replayed = session.replay(plan, position, cancel, |test| {
                vec![plan.planner.launch(test)]
            })?;
            let test = Self {
                name: plan.test_list[position].name.clone(),
                described: replayed.described,
                launch: replayed.outputs.first().map(|launch| Launch::clone(launch)),
                generated: replayed.generated,
            };
            if test.described.verdict.is_bad() {
                return Ok(Some(test));
            }
            if chosen.as_ref().is_none_or(|chosen| chosen.launch.is_none()) {
                chosen = Some(test);
            }
        }
        Ok(chosen)
    }

    /// Returns the test's errors, warnings and notes. A generated file has not been published, so
    /// its path is replaced with its name.
    pub fn report(&self) -> String {
        let mut text = Details::default().whole(&self.described);
        for source in &self.generated {
            let name = source.path.rsplit('/').next().unwrap_or_default();
            text = text.replace(&source.path, &format!("(generated) {name}"));
        }
        text
    }

    /// Says why there is no program to step through.
    pub fn why_no_program(&self) -> String {
        match self.described.verdict {
            Verdict::Pass | Verdict::Fail => {
                format!("{} runs no program that can be stepped through", self.name)
            }
            _ => self.described.message.clone(),
        }
    }
}

/// Work on another thread. Dropping the value cancels the work, and does not wait for it.
pub struct Background<'scope, T> {
    cancel: Cancel,
    thread: Option<ScopedJoinHandle<'scope, T>>,
}

impl<'scope, T: Send + 'scope> Background<'scope, T> {
    /// Starts `work`, and calls `on_end` when it has ended.
    pub fn start(
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce(&Cancel) -> T + Send + 'scope,
        on_end: impl FnOnce() + Send + 'scope,
    ) -> Self {
        let cancel = Cancel::default();
        let thread = scope.spawn({
            let cancel = cancel.clone();
            move || {
                let result = work(&cancel);
                on_end();
                result
            }
        });
        Self {
            cancel,
            thread: Some(thread),
        }
    }

    /// Waits for the result.
    pub fn join(mut self) -> T {
        let thread = self
            .thread
            .take()
            .expect("only this method takes the thread");
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<T> Drop for Background<'_, T> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
