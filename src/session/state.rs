//! What lasts from one round to the next: the store, the tools, and the scheduler with the work that it has.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Settings;
use super::workers::{Request, RoundContext, Workers};
use crate::plan::Plan;
use crate::report::{Ending, Event, Expected, Reporter, Tally};
use hackbuild_engine::graph::{CacheMode, Engine, NodeCache};
use hackbuild_engine::store::{Clock, Store};
use hackbuild_pipeline::exec::Slots;
use hackbuild_pipeline::{Environment, Executors, FrontendPrograms, ProgramFinder};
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
    pub(super) suspects: Mutex<super::test_order::Suspects>,
    /// The frontends whose notes the present round has given.
    pub(super) noted_frontends: Mutex<HashSet<String>>,
    warning: Mutex<Option<String>>,
    failed_install: Mutex<Option<String>>,
    executors: Arc<Executors>,
    state: Mutex<EngineState>,
}

#[derive(Default)]
struct EngineState {
    /// The engine is started by the first round, and lives as long as the session.
    engine: Option<Arc<Engine<Environment>>>,
    /// The tools and the programs that the engine's present results were made with.
    tools: Option<Arc<Toolchain>>,
    programs: Arc<FrontendPrograms>,
    latest_round: Weak<RoundContext>,
    /// Keeps the results of the latest plan's shared nodes from one test and one round to the next.
    shared_work: Option<Request>,
    /// Keeps the work of a superseded round running.
    inherited_work: Option<Request>,
}

/// A session that runs many rounds keeps a thread for the runner's verdicts, so that those never wait for a long build.
fn spare_threads(settings: &Settings) -> usize {
    usize::from(settings.mode.is_continuous())
}

impl Session {
    pub fn new(mut settings: Settings, reporter: Reporter) -> Self {
        // TEMPORARY ALIAS: this block goes with `Delivery::Nothing` and `is_watching`.
        if matches!(settings.delivery, super::Delivery::Nothing) {
            settings.delivery = super::Delivery::Publish;
            settings.mode = match settings.is_watching {
                true => super::Mode::Editor,
                false => super::Mode::Isolated,
            };
        }
        let count = settings.jobs + spare_threads(&settings);
        let slots = if settings.mode.is_continuous() {
            Slots::responsive(count)
        } else {
            Slots::new(count)
        };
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
            executors: Arc::new(Executors::new(slots)),
            state: Mutex::default(),
        }
    }

    /// Announces the tests of `plan`.
    pub fn begin(
        &self,
        Plan {
            snapshot, roster, ..
        }: &Plan,
    ) -> Arc<Tally> {
        let (tests, model) = (roster.clone(), snapshot.model.origin());
        let expected = Expected {
            tests,
            model,
            sampled: snapshot.sampled,
            fail_fast: self.settings.fail_fast,
        };
        let tally = Tally::begin(self.reporter.clone(), expected);
        if let Some(message) = &self.warning.lock().take() {
            tally.emit(&[Event::Warning { message }]);
        }
        self.noted_frontends.lock().clear();
        snapshot
            .notes
            .iter()
            .for_each(|message| tally.note(message));
        tally.into()
    }

    /// Keeps all unfinished work running until the next round has chosen what it still needs. Call this before a round is
    /// superseded, because that round then drops its requests.
    pub fn keep_unfinished_work(&self) {
        let mut state = self.state.lock();
        if let Some(engine) = &state.engine {
            state.inherited_work = Some(engine.hold_unfinished(|_| true));
        }
    }

    /// Returns the workers for `round`. If tools are wanted and are not available, the workers come without them, together
    /// with the reason.
    pub(super) fn workers(
        &self,
        plan: &Plan,
        round: &Arc<RoundContext>,
        wanted: Tools,
    ) -> anyhow::Result<(Workers, Option<anyhow::Error>)> {
        let programs = self.programs.find(
            &plan.snapshot.project,
            plan.options.is_trusted,
            &self.settings.cache,
            &*round.tally,
        );
        let known = self.state.lock().tools.clone();
        let (tools, lack) = match (wanted, known) {
            (Tools::None, known) | (Tools::AsKnown, known @ Some(_)) => (known, None),
            (Tools::Current, Some(known)) if known.is_current() => (Some(known), None),
            _ => match self.find_tools(&round.tally) {
                Ok(tools) => (Some(Arc::new(tools)), None),
                Err(lack) => (None, Some(lack)),
            },
        };

        let mut state = self.state.lock();
        let engine = match &state.engine {
            Some(engine) => engine.clone(),
            None => {
                let threads = self.remote_jobs().max(self.settings.jobs);
                state
                    .engine
                    .insert(Arc::new(Engine::new(
                        threads,
                        spare_threads(&self.settings),
                    )?))
                    .clone()
            }
        };
        let programs = if state.programs.stand_for(&programs) {
            state.programs.clone()
        } else {
            Arc::new(programs)
        };
        // A round that a newer round has superseded must not disturb the newer round's work.
        if !round.tally.cancel.is_cancelled() {
            if tools.as_ref().map(Arc::as_ptr) != state.tools.as_ref().map(Arc::as_ptr) {
                engine.invalidate(|node| node.stage.needs().tools);
                state.tools = tools.clone();
            }
            if !Arc::ptr_eq(&programs, &state.programs) {
                engine.invalidate(|node| node.stage.needs().frontend);
                self.executors.forget_hanging_frontends();
                state.programs = programs.clone();
            }
            if !std::ptr::eq(state.latest_round.as_ptr(), &**round) {
                engine.forget_impure_results();
                state.latest_round = Arc::downgrade(round);
            }
            state.shared_work =
                Some(engine.hold(plan.planner.shared_nodes().iter().map(|node| node.id)));
        }
        let environment = Environment {
            sail: crate::embedded::SAIL,
            purity_rules: crate::embedded::purity_rules(),
            tools,
            programs,
            timeout: self.settings.timeout,
            isolates_tests: self.settings.mode.isolates_tests(),
            executors: self.executors.clone(),
            store: self.store.clone(),
            remote: round.remote.clone(),
            processes: round.tally.processes.clone(),
        };
        Ok((Workers::new(engine, environment, round), lack))
    }

    /// Takes over the unfinished work of earlier rounds that is also in `plan`, and lets the rest be cancelled.
    pub(super) fn inherit_work(&self, plan: &Plan, workers: &Workers, tally: &Tally) {
        let mut state = self.state.lock();
        if !tally.cancel.is_cancelled() {
            workers.engine.adopt_unfinished(&workers.client);
            state.inherited_work = Some(workers.engine.hold_unfinished(|node| plan.contains(node)));
        }
    }

    pub(super) fn node_cache(&self, mode: CacheMode) -> NodeCache {
        let mut cache = NodeCache::new(self.store.clone(), mode);
        cache.ignores_write_errors = self.settings.mode.isolates_tests();
        cache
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
        Toolchain::resolve(&environment, crate::embedded::SAIL, tally).inspect_err(|error| {
            *self.failed_install.lock() = error
                .is::<toolchain::NotInstalled>()
                .then(|| format!("{error:#}"));
        })
    }

    fn remote_jobs(&self) -> usize {
        self.settings
            .remote
            .as_ref()
            .filter(|remote| remote.exec.is_some())
            .map_or(0, |remote| remote.jobs)
    }

    /// How many tests are in flight at once: enough to choose from. One job runs them in order.
    pub(super) fn window(&self) -> usize {
        self.remote_jobs().max(if self.settings.jobs == 1 {
            1
        } else {
            self.settings.jobs * 3
        })
    }

    /// Cancels all work, and waits until its processes are gone.
    pub fn stop_work(&self) {
        let engine = self.state.lock().engine.clone();
        if let Some(engine) = engine {
            engine.invalidate(|_| true);
            engine.wait_until_idle();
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
    format!(
        "{lack:#}{}",
        if plan.has_quick_alternative() {
            advice
        } else {
            ""
        }
    )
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
