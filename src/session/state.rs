//! The state that lasts from one round to the next: the cache, the tools and the evaluator.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use hackbuild_engine::exec::Slots;
use hackbuild_engine::graph::{CacheMode, Evaluator, NodeCache};
use hackbuild_engine::store::{Clock, Store};
use hackbuild_pipeline::{Environment, Executors, FrontendPrograms, ProgramFinder};
use hackbuild_toolchain as toolchain;
use hackbuild_toolchain::{Progress, Toolchain};
use parking_lot::Mutex;

use super::Settings;
use super::history::History;
use super::workers::{Request, RoundContext, Workers};
use crate::plan::Plan;
use crate::report::{Event, Expected, Reporter, Tally};

/// Says whether a caller needs Sail and the C compiler.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ToolsNeeded {
    None,
    /// The tools that were found earlier will do. This saves checking whether they have changed,
    /// which is slow.
    AsLastFound,
    UpToDate,
}

pub struct Session {
    pub settings: Settings,
    pub reporter: Arc<Reporter>,
    /// Finds the installed programs that frontends start. Sessions of one project may share the
    /// finder, so that a single monitor serves them all.
    pub programs: Arc<ProgramFinder>,
    pub(super) store: Arc<Store>,
    /// A round holds this lock while it checks that it has not been superseded and then publishes.
    pub(super) publishing: Mutex<()>,
    pub(super) history: Mutex<History>,
    /// The frontends about which the current round has already reported a note.
    pub(super) noted_frontends: Mutex<HashSet<String>>,
    /// [`Settings::warning`], until the first round reports it.
    pending_warning: Mutex<Option<String>>,
    /// The error with which installing Sail last failed.
    failed_install: Mutex<Option<String>>,
    executors: Arc<Executors>,
    /// The number of rounds and replays that are in progress.
    activities: AtomicUsize,
    state: Mutex<EvaluatorState>,
}

#[derive(Default)]
struct EvaluatorState {
    /// The evaluator is started when it is first needed, and lives as long as the session.
    evaluator: Option<Arc<Evaluator<Environment>>>,
    /// The tools with which the evaluator's current results were made.
    tools: Option<Arc<Toolchain>>,
    /// The frontends' programs with which the evaluator's current results were made.
    programs: Arc<FrontendPrograms>,
    latest_round: Weak<RoundContext>,
    /// Keeps the results of the latest plan's shared nodes between tests and between rounds.
    shared_work: Option<Request>,
    /// Keeps the work of a superseded round running.
    inherited_work: Option<Request>,
}

/// Counts a round or a replay as in progress until it is dropped.
pub(super) struct Activity<'a> {
    count: &'a AtomicUsize,
    /// Whether nothing else was in progress when this activity began.
    pub began_alone: bool,
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Ordering::SeqCst);
    }
}

/// A session that runs many rounds keeps a spare thread for the runner's verdicts, so that those
/// verdicts never wait for a long build.
fn spare_threads(settings: &Settings) -> usize {
    usize::from(settings.mode.is_continuous())
}

impl Session {
    pub fn new(mut settings: Settings, reporter: Reporter) -> Self {
        let slot_count = settings.jobs + spare_threads(&settings);
        let slots = if settings.mode.is_continuous() {
            Slots::responsive(slot_count)
        } else {
            Slots::new(slot_count)
        };
        Self {
            store: Store::open(&settings.cache, Clock::system()).into(),
            pending_warning: settings.warning.take().into(),
            settings,
            reporter: reporter.into(),
            programs: Arc::default(),
            noted_frontends: Mutex::default(),
            publishing: Mutex::default(),
            history: Mutex::default(),
            failed_install: Mutex::default(),
            executors: Arc::new(Executors::new(slots)),
            activities: AtomicUsize::new(0),
            state: Mutex::default(),
        }
    }

    /// Announces the tests of `plan`, and returns the tally that will count their verdicts.
    pub fn begin(&self, plan: &Plan) -> Arc<Tally> {
        let expected = Expected {
            tests: plan.test_list.clone(),
            model: plan.snapshot.model.origin(),
            sampled: plan.snapshot.sampled,
            fail_fast: self.settings.fail_fast,
        };
        let tally = Tally::begin(self.reporter.clone(), expected);
        if let Some(message) = &self.pending_warning.lock().take() {
            tally.emit(&[Event::Warning { message }]);
        }
        self.noted_frontends.lock().clear();
        for message in plan.snapshot.notes.iter() {
            tally.note(message);
        }
        tally.into()
    }

    pub(super) fn begin_activity(&self) -> Activity<'_> {
        Activity {
            count: &self.activities,
            began_alone: self.activities.fetch_add(1, Ordering::SeqCst) == 0,
        }
    }

    /// Keeps all unfinished work running until the next round has chosen what it still needs. Call
    /// this before a round is superseded, because that round then drops its requests.
    pub(super) fn keep_unfinished_work(&self) {
        let mut state = self.state.lock();
        if let Some(evaluator) = &state.evaluator {
            state.inherited_work = Some(evaluator.hold_unfinished(|_| true));
        }
    }

    /// Returns the workers with which `round` evaluates nodes. If tools are needed and are not
    /// available, the workers have no tools, and the error that says why is returned with them.
    pub(super) fn workers(
        &self,
        plan: &Plan,
        round: &Arc<RoundContext>,
        needed: ToolsNeeded,
    ) -> anyhow::Result<(Workers, Option<anyhow::Error>)> {
        // Finding programs and tools can be slow, so the state is not locked meanwhile.
        let programs = self.programs.find(
            &plan.snapshot.project,
            plan.options.is_trusted,
            &self.settings.cache,
            &*round.tally,
        );
        let known_tools = self.state.lock().tools.clone();
        let (mut tools, tools_error) = match self.choose_tools(needed, &known_tools, &round.tally) {
            Ok(tools) => (tools, None),
            Err(error) => (None, Some(error)),
        };

        let mut state = self.state.lock();
        let evaluator = self.start_evaluator(&mut state)?;
        // If another thread has found tools in the meantime, replacing them would cancel its work.
        if tools_error.is_none() && state.tools.is_some() && !are_same(&state.tools, &known_tools) {
            tools = state.tools.clone();
        }
        let programs = if state.programs.stand_for(&programs) {
            state.programs.clone()
        } else {
            Arc::new(programs)
        };
        // A round that a newer round has superseded must not disturb the newer round's work.
        if !round.tally.cancel.is_cancelled() {
            if !are_same(&tools, &state.tools) {
                evaluator.invalidate(|node| node.stage.needs().tools);
                state.tools = tools.clone();
            }
            if !Arc::ptr_eq(&programs, &state.programs) {
                evaluator.invalidate(|node| node.stage.needs().frontend);
                self.executors.forget_hanging_frontends();
                state.programs = programs.clone();
            }
            if round.starts_afresh {
                if !std::ptr::eq(state.latest_round.as_ptr(), &**round) {
                    evaluator.forget_impure_results();
                    state.latest_round = Arc::downgrade(round);
                }
                let shared_nodes = plan.planner.shared_nodes().iter().map(|node| node.id);
                state.shared_work = Some(evaluator.hold(shared_nodes));
            }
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
        Ok((Workers::new(evaluator, environment, round), tools_error))
    }

    /// Returns the evaluator, which is started first if this is its first use.
    fn start_evaluator(
        &self,
        state: &mut EvaluatorState,
    ) -> anyhow::Result<Arc<Evaluator<Environment>>> {
        if let Some(evaluator) = &state.evaluator {
            return Ok(evaluator.clone());
        }
        let threads = self.remote_jobs().max(self.settings.jobs);
        let evaluator = Arc::new(Evaluator::new(threads, spare_threads(&self.settings))?);
        state.evaluator = Some(evaluator.clone());
        Ok(evaluator)
    }

    /// Takes over the unfinished work of earlier rounds that is also in `plan`. The rest of that
    /// work is cancelled.
    pub(super) fn inherit_work(&self, plan: &Plan, workers: &Workers, tally: &Tally) {
        let mut state = self.state.lock();
        if !tally.cancel.is_cancelled() {
            workers.evaluator.adopt_unfinished(&workers.client);
            state.inherited_work = Some(
                workers
                    .evaluator
                    .hold_unfinished(|node| plan.contains(node)),
            );
        }
    }

    pub(super) fn node_cache(&self, mode: CacheMode) -> NodeCache {
        let mut cache = NodeCache::new(self.store.clone(), mode);
        // One test can fill the disk, and that must not cost another test its verdict.
        cache.ignores_write_errors = self.settings.mode.isolates_tests();
        cache
    }

    fn choose_tools(
        &self,
        needed: ToolsNeeded,
        known: &Option<Arc<Toolchain>>,
        tally: &Tally,
    ) -> anyhow::Result<Option<Arc<Toolchain>>> {
        let can_keep_known = match needed {
            ToolsNeeded::None => true,
            ToolsNeeded::AsLastFound => known.is_some(),
            ToolsNeeded::UpToDate => known.as_ref().is_some_and(|tools| tools.is_current()),
        };
        if can_keep_known {
            Ok(known.clone())
        } else {
            Ok(Some(Arc::new(self.find_tools(tally)?)))
        }
    }

    /// Finds Sail and the C compiler, and installs Sail if necessary. An installation that has
    /// failed is not tried again, since that would delay the verdicts after every save.
    fn find_tools(&self, tally: &Tally) -> anyhow::Result<Toolchain> {
        let _span = tracing::info_span!("toolchain").entered();
        let environment = toolchain::Environment::from_env()?;
        if let Some(failure) = &*self.failed_install.lock()
            && !Toolchain::is_installed(&environment)
        {
            anyhow::bail!("{failure}");
        }
        let result = Toolchain::resolve(&environment, crate::embedded::SAIL, tally);
        if let Err(error) = &result {
            *self.failed_install.lock() = if error.is::<toolchain::NotInstalled>() {
                Some(format!("{error:#}"))
            } else {
                None
            };
        }
        result
    }

    fn remote_jobs(&self) -> usize {
        match &self.settings.remote {
            Some(remote) if remote.exec.is_some() => remote.jobs,
            _ => 0,
        }
    }

    /// Returns how many tests a round requests at once. Having more tests than threads gives the
    /// scheduler a choice of nodes. With one job there is one test, so that tests run in order.
    pub(super) fn max_tests_in_flight(&self) -> usize {
        let local = match self.settings.jobs {
            1 => 1,
            jobs => jobs * 3,
        };
        local.max(self.remote_jobs())
    }

    /// Cancels all work, and waits until its processes are gone.
    pub fn stop_work(&self) {
        let evaluator = self.state.lock().evaluator.clone();
        if let Some(evaluator) = evaluator {
            evaluator.invalidate(|_| true);
            evaluator.wait_until_idle();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.stop_work();
        // This stores the results of nodes that ended after the last round. An error is ignored,
        // because losing those results only costs time.
        let _ = self.store.file_results(false, self.settings.cache_bytes);
        self.store.scratch.remove();
    }
}

fn are_same(first: &Option<Arc<Toolchain>>, second: &Option<Arc<Toolchain>>) -> bool {
    first.as_ref().map(Arc::as_ptr) == second.as_ref().map(Arc::as_ptr)
}

/// Says why the tools are not available, and what the user can do without them.
pub(super) fn missing_tools_message(error: &anyhow::Error, plan: &Plan) -> String {
    let mut message = format!("{error:#}");
    if plan.has_quick_alternative() {
        message += "\n`--quick` needs none of this: it runs programs on the built-in runner";
    }
    message
}
