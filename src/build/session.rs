//! What lasts from one round to the next: the store, the tools, and the scheduler with the work that it has.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Settings;
use super::evaluate::{Evaluator, RoundContext, Workers, trace_of};
use super::programs::{FrontendPrograms, ProgramFinder};
use crate::plan::Plan;
use crate::report::{Ending, Event, Expected, Reporter, Tally};
use hackbuild_engine::store::{Clock, Store};
use hackbuild_toolchain as toolchain;
use hackbuild_toolchain::{Progress, Toolchain};

/// Which tools a round wants its workers to have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tools {
    None,
    /// Those of the last round will do. Looking whether they have changed takes a while.
    AsKnown,
    Current,
}

pub struct Session {
    pub settings: Settings,
    pub reporter: Arc<Reporter>,
    /// Sessions of one project may share the finder, so that a single monitor serves them all.
    pub programs: Arc<ProgramFinder>,
    pub(super) store: Arc<Store>,
    /// Held while a round looks whether it is still the latest, and publishes.
    pub(super) publishing: Mutex<()>,
    pub(super) suspects: Mutex<super::suspects::Suspects>,
    /// The frontends whose notes the present round has given.
    pub(super) noted_frontends: Mutex<HashSet<String>>,
    warning: Mutex<Option<String>>,
    failed_install: Mutex<Option<String>>,
    /// For the present tools.
    workers: Mutex<Option<Arc<Workers>>>,
}

impl Session {
    pub fn new(mut settings: Settings, reporter: Reporter) -> Self {
        Self {
            store: Store::open(&settings.cache, Clock::system()).into(),
            warning: settings.warning.take().into(),
            settings,
            reporter: reporter.into(),
            programs: Arc::default(),
            noted_frontends: Mutex::default(),
            publishing: Mutex::default(),
            suspects: Mutex::default(),
            failed_install: Mutex::default(),
            workers: Mutex::default(),
        }
    }

    /// Announces the tests of `plan`.
    pub fn begin(&self, Plan { snapshot, roster, .. }: &Plan) -> Arc<Tally> {
        let (tests, model) = (roster.clone(), snapshot.model.origin());
        let expected = Expected { tests, model, sampled: snapshot.sampled, fail_fast: self.settings.fail_fast };
        let tally = Tally::begin(self.reporter.clone(), expected);
        if let Some(message) = &self.warning.lock().take() {
            tally.emit(&[Event::Warning { message }]);
        }
        self.noted_frontends.lock().clear();
        snapshot.notes.iter().for_each(|message| tally.note(message));
        tally.into()
    }

    /// The workers, now serving `round`, with what has left `plan` cancelled. If the tools are wanted and cannot be
    /// had, the workers come without them, beside the reason.
    pub(super) fn workers(
        &self,
        plan: &Plan,
        round: &Arc<RoundContext>,
        wanted: Tools,
    ) -> anyhow::Result<(Arc<Workers>, Option<anyhow::Error>)> {
        let will_do = |known: &Arc<Workers>| match (wanted, &known.evaluator.tools) {
            (Tools::None, _) | (Tools::AsKnown, Some(_)) => true,
            (_, tools) => tools.as_ref().is_some_and(|tools| tools.is_current()),
        };
        let programs = self.programs.find(plan, &self.settings.cache, &*round.tally);
        let known = self.workers.lock().clone().filter(|known| known.evaluator.programs.stand_for(&programs));
        let (workers, lack) = match known.filter(will_do) {
            Some(known) => (known, None),
            None if wanted == Tools::None => (self.new_workers(None, programs, round)?, None),
            None => match self.find_tools(&round.tally) {
                Ok(tools) => (self.new_workers(Some(tools.into()), programs, round)?, None),
                Err(lack) => (self.new_workers(None, programs, round)?, Some(lack)),
            },
        };
        // A round that a newer one has ended must not cancel that one's work.
        let mut served = workers.evaluator.round.lock();
        if !round.tally.cancel.is_cancelled() {
            let is_same_round = Arc::ptr_eq(&served, round);
            *served = round.clone();
            workers.retain(|node, result| {
                plan.contains(node) && result.is_none_or(|result| is_same_round || trace_of(result).is_pure)
            });
        }
        drop(served);
        Ok((workers, lack))
    }

    /// An install that has failed is not tried again after every save.
    fn find_tools(&self, tally: &Tally) -> anyhow::Result<Toolchain> {
        let _span = tracing::info_span!("toolchain").entered();
        let environment = toolchain::Environment::from_env()?;
        if let Some(failure) = &*self.failed_install.lock()
            && !Toolchain::is_installed(&environment)
        {
            anyhow::bail!("{failure}");
        }
        Toolchain::resolve(&environment, tally).inspect_err(|error| {
            *self.failed_install.lock() = error.is::<toolchain::NotInstalled>().then(|| format!("{error:#}"));
        })
    }

    fn new_workers(
        &self,
        tools: Option<Arc<Toolchain>>,
        programs: FrontendPrograms,
        round: &Arc<RoundContext>,
    ) -> anyhow::Result<Arc<Workers>> {
        let spare = usize::from(self.settings.is_watching);
        let evaluator = Evaluator::new(tools, programs, &self.settings, spare, round);
        let workers = Workers::new(evaluator, self.remote_jobs().max(self.settings.jobs), spare)?;
        let mut known = self.workers.lock();
        if !round.tally.cancel.is_cancelled()
            && let Some(outdated) = known.replace(workers.clone())
        {
            outdated.retain(|_, _| false);
        }
        Ok(workers)
    }

    fn remote_jobs(&self) -> usize {
        self.settings.remote.as_ref().filter(|remote| remote.exec.is_some()).map_or(0, |remote| remote.jobs)
    }

    /// How many tests are in flight at once: enough to choose from. One job runs them in order.
    pub(super) fn window(&self) -> usize {
        self.remote_jobs().max(if self.settings.jobs == 1 { 1 } else { self.settings.jobs * 3 })
    }

    /// Cancels all work, and waits until its processes are gone.
    pub fn stop_work(&self) {
        let workers = self.workers.lock().clone();
        if let Some(workers) = workers {
            workers.retain(|_, _| false);
            workers.wait_until_idle();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.stop_work();
        // What ended after the last round did. Losing it would cost time and nothing else.
        let _ = self.store.file_results(false, self.settings.cache_bytes);
        self.store.scratch.remove();
    }
}

/// Why the tools cannot be had, and what can be done without them.
pub(super) fn with_advice(lack: &anyhow::Error, plan: &Plan) -> String {
    let advice = "\n`--quick` needs none of this: it runs programs on the built-in runner";
    format!("{lack:#}{}", if plan.has_quick_alternative() { advice } else { "" })
}

/// Stops a round because the user is leaving. If work that cannot be cancelled, such as a download, holds up the
/// exit for long, the process ends from here.
pub fn interrupt(tally: &Arc<Tally>) {
    const GRACE: Duration = Duration::from_secs(3);
    tally.stop(Ending::Interrupted);
    let tally = tally.clone();
    std::thread::spawn(move || {
        std::thread::sleep(GRACE);
        tally.close();
        std::process::exit(130)
    });
}
