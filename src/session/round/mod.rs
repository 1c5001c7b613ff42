//! One round, which gives each test of a plan a verdict and ends with a summary.
//!
//! A round has up to two passes. The *runner pass*, which only `watch` and the language server use,
//! gives the stale tests a quick verdict on the runner. The *final pass* decides every test that
//! has no final verdict yet, from the verdict cache if possible (`recall.rs`) and otherwise through
//! the evaluator (`evaluate.rs`). `conclude.rs` handles each evaluated result, and calls `views.rs`
//! and `deliver.rs` to write the test's output.

mod conclude;
mod deliver;
mod evaluate;
mod recall;
mod views;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hackbuild_engine::exec::remote::Remote;
use hackbuild_engine::graph::{CacheMode, Evaluation, Key, Priority, Status};
use hackbuild_engine::store::VerdictRecord;
use hackbuild_engine::sys::TICK;
use hackbuild_pipeline::publish::Publisher;
use hackbuild_pipeline::{Branches, Coverage, Node, TestResult};
use hackbuild_project::verdict::Engine;

use self::evaluate::TestJob;
use super::Session;
use super::records::{RecordedTest, Records};
use super::state::{ToolsNeeded, missing_tools_message};
use super::workers::{RoundContext, Workers};
use crate::plan::Plan;
use crate::report::{Ending, Event, Summary, Tally};

/// This many stale tests are run on the runner urgently, which means that they go first, may take
/// the evaluator's spare thread, and run without a lookup in the node cache. A lookup may have to
/// open the cache's index, which takes longer than a few runs. For the rest of a long list, a
/// lookup is cheaper than a process.
const URGENT_TESTS: usize = 8;

/// Tests are identified by their position in the plan.
pub struct Round<'a> {
    session: &'a Session,
    plan: &'a Plan,
    tally: &'a Tally,
    publisher: Publisher,
    context: Arc<RoundContext>,
    /// The runner's results that the full build has yet to confirm.
    provisional: HashMap<usize, TestResult>,
    /// The tests that have been evaluated and have their final verdict.
    concluded: HashSet<usize>,
    /// The records to write to the verdict cache when the round ends.
    new_records: Vec<(usize, VerdictRecord<RecordedTest>)>,
    coverage: Coverage,
    branches: Branches,
    /// The stale tests whose model has just been edited. They get no provisional verdict, because
    /// their full build is quicker than compiling a new runner.
    on_edited_model: Vec<usize>,
    /// How long to wait before the full build confirms the runner's verdicts.
    pub full_build_delay: Duration,
}

impl<'a> Round<'a> {
    /// `tally` must come from [`Session::begin`] with the same plan.
    pub fn new(session: &'a Session, plan: &'a Plan, tally: &'a Arc<Tally>) -> Self {
        let cache_mode = if session.settings.force {
            CacheMode::Forced
        } else {
            CacheMode::Normal
        };
        let observer = {
            let tally = tally.clone();
            move |node: &Node, evaluation: &Evaluation, elapsed| {
                report_node(&tally, node, evaluation, elapsed)
            }
        };
        let context = RoundContext::new(tally.clone(), session.node_cache(cache_mode), observer);
        Self::with_context(session, plan, tally, Arc::new(context))
    }

    fn with_context(
        session: &'a Session,
        plan: &'a Plan,
        tally: &'a Tally,
        context: Arc<RoundContext>,
    ) -> Self {
        Self {
            session,
            plan,
            tally,
            publisher: Publisher::new(&plan.snapshot.project.root),
            context,
            provisional: HashMap::new(),
            concluded: HashSet::new(),
            new_records: Vec::new(),
            coverage: Coverage::default(),
            branches: Branches::default(),
            on_edited_model: Vec::new(),
            full_build_delay: Duration::ZERO,
        }
    }

    /// Gives every test its verdict, publishes the tests' files, and writes the cache.
    pub fn run(mut self) -> Summary {
        let _activity = self.session.begin_activity();
        let result = self.run_final_pass();
        self.finish(result)
    }

    /// This is like [`Self::run`], but first reports the runner's verdict on the tests at
    /// `positions`. `before_final_pass` is called between the two passes.
    pub fn run_on_runner_first(
        mut self,
        positions: &[usize],
        before_final_pass: impl FnOnce(),
    ) -> Summary {
        let _activity = self.session.begin_activity();
        let (on_known_model, on_edited_model) = self
            .session
            .history
            .lock()
            .begin_round(self.plan, positions);
        self.on_edited_model = on_edited_model;
        let mut result = self.run_runner_pass(&on_known_model);
        before_final_pass();
        if !self.provisional.is_empty() {
            let deadline = Instant::now() + self.full_build_delay;
            while Instant::now() < deadline && !self.tally.cancel.is_cancelled() {
                std::thread::sleep(TICK);
            }
        }
        if result.is_ok() {
            result = self.run_final_pass();
        }
        self.finish(result)
    }

    fn finish(self, result: anyhow::Result<()>) -> Summary {
        if let Err(error) = result.and_then(|()| self.write_coverage()) {
            self.tally.fault(&format!("{error:#}"));
        }
        self.tally.close()
    }

    /// Runs the tests at `positions` on the runner, and skips those that the runner cannot judge.
    /// The verdict is provisional if the plan gives the test a full build, and final otherwise.
    fn run_runner_pass(&mut self, positions: &[usize]) -> anyhow::Result<()> {
        let plan = self.plan;
        let needed = if plan.compiles_runner() {
            ToolsNeeded::AsLastFound
        } else {
            ToolsNeeded::None
        };
        let (workers, tools_error) = self.workers(needed)?;
        if tools_error.is_some() {
            // The final pass reports the error, so that the user sees it only once.
            return Ok(());
        }
        let tests = positions
            .iter()
            .filter_map(|&position| Some((position, plan.on_runner(position)?)));
        let jobs = tests.enumerate().map(|(index, (position, test))| {
            // A test with a frontend is never urgent. Running the frontend takes longer than a
            // lookup in the cache, and its output is usually unchanged.
            let priority = if index < URGENT_TESTS && !test.root.needs().frontend {
                Priority::Urgent
            } else {
                Priority::Normal
            };
            TestJob {
                position,
                test,
                priority,
            }
        });
        self.evaluate(&workers, jobs, &|_| None, |round, job, completed| {
            if plan.test_list[job.position].engine == Engine::Runner {
                return round.conclude(&workers, job, completed);
            }
            round.report_provisional(job, completed);
            Ok(())
        })?;
        self.store_urgent_results()
    }

    /// Urgent nodes skip the cache, so their results are stored after their verdicts are reported.
    fn store_urgent_results(&self) -> anyhow::Result<()> {
        if self.session.settings.mode.stores_urgent_results() {
            self.context.cache.store_deferred()?;
        }
        Ok(())
    }

    /// Finds the tools, and gives a final verdict to each test that does not have one yet.
    fn run_final_pass(&mut self) -> anyhow::Result<()> {
        let plan = self.plan;
        let settings = &self.session.settings;
        if settings.mode.publishes() {
            self.publisher.recover()?;
        }
        if plan.test_list.is_empty() || self.tally.cancel.is_cancelled() {
            return Ok(());
        }
        let measures_model_coverage = settings.views.coverage.is_some() && plan.has_own_model();
        let needed = if plan.may_need_tools() || measures_model_coverage {
            ToolsNeeded::UpToDate
        } else {
            ToolsNeeded::None
        };
        let (workers, tools_error) = self.workers(needed)?;
        match tools_error {
            None => self.connect_to_remote(),
            Some(error) if settings.mode.is_continuous() && plan.has_quick_alternative() => {
                self.tally.do_without_full_build(&format!("{error:#}"));
                return self.decide_remaining_on_runner(&workers);
            }
            Some(error) => self.tally.fault(&missing_tools_message(&error, plan)),
        }
        self.decide_remaining(&workers)
    }

    /// Finishes the round without the tools, by letting the runner stand in for the full build.
    fn decide_remaining_on_runner(&mut self, workers: &Workers) -> anyhow::Result<()> {
        let plan = self.plan.without_full_build();
        let mut round = Round::with_context(self.session, &plan, self.tally, self.context.clone());
        round.concluded = std::mem::take(&mut self.concluded);
        round.new_records = std::mem::take(&mut self.new_records);
        round.decide_remaining(workers)
    }

    /// Recalls the tests that have a valid record, evaluates the others, and saves the records.
    fn decide_remaining(&mut self, workers: &Workers) -> anyhow::Result<()> {
        let session = self.session;
        let plan = self.plan;
        let tally = self.tally;
        let mut records = Records::open(session, plan, workers);
        let mut dirty = self.recall_tests(workers, &records);

        // After a save in the model, the test that is most likely to fail is urgent.
        let mut next_priority = Priority::Normal;
        if !self.on_edited_model.is_empty() {
            let history = session.history.lock();
            history.sort_likely_failures_first(plan, &mut dirty);
            next_priority = Priority::Urgent;
        }
        // The iterator is lazy, so a test is loaded only when there is room for it.
        let tests = plan
            .batches(&dirty)
            .flat_map(|batch| batch.iter().zip(plan.load_batch(batch)));
        let jobs = tests.map(|(&position, test)| {
            tally.emit(&[Event::Started { test: test.name() }]);
            TestJob {
                position,
                test,
                priority: std::mem::replace(&mut next_priority, Priority::Normal),
            }
        });
        let recall_shared = |node: &Node| {
            if session.settings.force {
                None
            } else {
                records.recall_shared(node)
            }
        };
        let evaluated = self.evaluate(workers, jobs, &recall_shared, |round, job, completed| {
            round.conclude(workers, job, completed)
        });
        let stored = self.store_urgent_results();

        // Start compiling the runners of edited models, so that the next save in a program does not
        // have to wait for them.
        for &position in &self.on_edited_model {
            if let Some(runner) = plan.compiled_runner(position)
                && !tally.cancel.is_cancelled()
            {
                // The session holds every shared node, so the work outlives this request.
                let _request = workers.evaluator.request(
                    runner,
                    &workers.client,
                    Priority::Normal,
                    &recall_shared,
                    drop,
                );
            }
        }

        records.record_shared_nodes();
        if !session.settings.mode.is_continuous() {
            session.stop_work();
        }
        let saved = self.save_records(records);
        self.context.report_locked_index();
        evaluated.and(stored).and(saved)
    }

    fn connect_to_remote(&self) {
        let settings = &self.session.settings;
        let Some(servers) = settings.remote.clone() else {
            return;
        };
        let tally = self.context.tally.clone();
        let warn = Box::new(move |message: &str| tally.emit(&[Event::Warning { message }]));
        self.context
            .remote
            .get_or_init(|| Remote::for_round(servers, settings.force, warn));
    }

    /// Calls [`Session::workers`], and takes over the work of earlier rounds that is still needed.
    fn workers(&self, needed: ToolsNeeded) -> anyhow::Result<(Workers, Option<anyhow::Error>)> {
        let (workers, tools_error) = self.session.workers(self.plan, &self.context, needed)?;
        self.session.inherit_work(self.plan, &workers, self.tally);
        Ok((workers, tools_error))
    }
}

fn node_event<'a>(
    test: &'a str,
    stage: &'a str,
    status: Status,
    key: Key,
    elapsed: Duration,
) -> Event<'a> {
    Event::Node {
        test,
        annotation: None,
        stage,
        status,
        key,
        ms: elapsed.as_micros() as f64 / 1000.0,
    }
}

fn report_node(tally: &Tally, node: &Node, evaluation: &Evaluation, elapsed: Duration) {
    let test = node.owner.name();
    let stage = &evaluation.description.stage;
    let event = node_event(test, stage, evaluation.status, evaluation.key, elapsed);
    tally.emit(&[event]);
    if !evaluation.differing.is_empty() {
        let outputs = evaluation.differing.join(", ");
        tally.fault(&format!(
            "{test}: the {stage} node is not deterministic: its output differs from the cached \
             one ({outputs})"
        ));
    }
}

/// Stops a round because the user is leaving. If work that cannot be cancelled, such as a download,
/// holds up the exit for more than a few seconds, this ends the process.
pub fn interrupt(tally: &Arc<Tally>) {
    const GRACE_PERIOD: Duration = Duration::from_secs(3);
    tally.stop(Ending::Interrupted);
    let tally = tally.clone();
    std::thread::spawn(move || {
        std::thread::sleep(GRACE_PERIOD);
        tally.close();
        std::process::exit(130)
    });
}
