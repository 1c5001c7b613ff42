//! One round, from the plan to the summary.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::Session;
use super::records::{Records, Remembered};
use super::state::{Tools, with_advice};
use super::workers::{Completed, Request, RoundContext, Workers, judgement_of, with_cause};
use crate::plan::Plan;
use crate::report::{Event, Summary, Tally};
use hackbuild_engine::graph::{CacheMode, Evaluation, Priority, RecalledFiles};
use hackbuild_engine::store::Record;
use hackbuild_pipeline::exec::remote::Remote;
use hackbuild_pipeline::publish::Publisher;
use hackbuild_pipeline::{Branches, Coverage, FinishedTest, Handle, Node, PlannedTest, Tested};
use hackbuild_project::verdict::{Engine, Judgement};

/// This many of the runner's first verdicts are urgent: they take the spare worker and skip the cache. For the rest of
/// a long list, a look-up is cheaper than a process.
const URGENT_TESTS: usize = 8;

/// How long a round that has been stopped can take to notice.
pub(super) const TICK: Duration = Duration::from_millis(5);

/// A test to evaluate, with its position in the plan.
pub(super) struct TestJob {
    pub position: usize,
    pub test: PlannedTest,
    pub priority: Priority,
}

struct InFlight {
    job: TestJob,
    /// The test's own result, if the request is for the node that finds the cause of that failure.
    failure: Option<Completed<Tested>>,
    _request: Request,
}

pub struct Round<'a> {
    pub(super) session: &'a Session,
    pub(super) plan: &'a Plan,
    pub(super) tally: &'a Tally,
    pub(super) publisher: Publisher,
    pub(super) context: Arc<RoundContext>,
    /// The runner's verdicts, for the chain to confirm.
    pub(super) provisional: HashMap<usize, Judgement>,
    pub(super) concluded: HashSet<usize>,
    pub(super) new_records: Vec<(usize, Record<Remembered>)>,
    pub(super) coverage: Coverage,
    pub(super) branches: Branches,
    /// In `watch`, the tests whose model has just been edited. The chain is quicker for them than a new runner.
    on_new_model: Vec<usize>,
}

impl<'a> Round<'a> {
    pub fn new(session: &'a Session, plan: &'a Plan, tally: &'a Arc<Tally>) -> Self {
        let audience = tally.clone();
        let observer =
            move |node: &Node, found: &Evaluation, took| report_node(&audience, node, found, took);
        let mode = if session.settings.force {
            CacheMode::Forced
        } else {
            CacheMode::Normal
        };
        Self {
            session,
            plan,
            tally,
            publisher: Publisher::new(&plan.snapshot.project.root),
            context: RoundContext::new(tally.clone(), session.node_cache(mode), observer),
            provisional: HashMap::new(),
            concluded: HashSet::new(),
            new_records: Vec::new(),
            coverage: Coverage::default(),
            branches: Branches::default(),
            on_new_model: Vec::new(),
        }
    }

    /// Decides every test, publishes what passed, writes out the cache, and gives the summary.
    pub fn run(self) -> Summary {
        self.run_after(|_| Ok(()))
    }

    /// The same, after the runner's verdict on each test at `affected`, and after `then`.
    pub fn run_on_runner_first(self, affected: &[usize], then: impl FnOnce()) -> Summary {
        self.run_after(|round| {
            let (on_known_model, on_new_model) =
                round.session.suspects.lock().split(round.plan, affected);
            round.on_new_model = on_new_model;
            let result = round.ask_runner(&on_known_model);
            then();
            result
        })
    }

    fn run_after(mut self, first: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> Summary {
        if let Err(error) = first(&mut self)
            .and_then(|()| self.decide_all())
            .and_then(|()| self.write_coverage())
        {
            self.tally.fault(&format!("{error:#}"));
        }
        self.tally.close()
    }

    /// Where the runner's verdict is the one that counts, the test is done.
    fn ask_runner(&mut self, positions: &[usize]) -> anyhow::Result<()> {
        let plan = self.plan;
        let wanted = if plan.compiles_runner() {
            Tools::AsKnown
        } else {
            Tools::None
        };
        // What the tools lack is told once, with the verdicts that count.
        let (workers, None) = self.workers(wanted)? else {
            return Ok(());
        };
        let tests = positions
            .iter()
            .filter_map(|&position| Some((position, plan.on_runner(position)?)));
        let jobs = tests.enumerate().map(|(index, (position, test))| {
            // A frontend takes longer than a lookup, and usually makes what it made before.
            let is_urgent = index < URGENT_TESTS && !test.root.needs().frontend;
            TestJob {
                position,
                test,
                priority: if is_urgent {
                    Priority::Urgent
                } else {
                    Priority::Normal
                },
            }
        });
        self.evaluate(&workers, jobs, &|_| None, |round, job, result| {
            if plan.roster[job.position].1 == Engine::Runner {
                return round.conclude(&workers, job, result);
            }
            if let Some(judgement) = judgement_of(result) {
                round.report(job.position, &judgement, Engine::Runner, result);
                round.provisional.insert(job.position, judgement);
            }
            Ok(())
        })?;
        self.store_urgent()
    }

    fn store_urgent(&self) -> anyhow::Result<()> {
        if !self.session.settings.mode.stores_urgent_results() {
            Ok(())
        } else {
            self.context.cache.store_deferred()
        }
    }

    fn decide_all(&mut self) -> anyhow::Result<()> {
        let Self {
            session,
            plan,
            tally,
            ..
        } = *self;
        if session.settings.mode.publishes() {
            self.publisher.recover()?;
        }
        if plan.roster.is_empty() || tally.cancel.is_cancelled() {
            return Ok(());
        }
        let covers_model = session.settings.views.coverage.is_some() && plan.has_own_model();
        let wanted = if plan.may_need_tools() || covers_model {
            Tools::Current
        } else {
            Tools::None
        };
        let (workers, lack) = self.workers(wanted)?;
        match lack {
            None => self.connect(&workers),
            Some(lack) if session.settings.mode.is_continuous() && plan.has_quick_alternative() => {
                tally.do_without_chain(&format!("{lack:#}"));
                return self.with_plan(&plan.without_chain()).decide_on(&workers);
            }
            Some(lack) => tally.fault(&with_advice(&lack, plan)),
        }
        self.decide_on(&workers)
    }

    fn with_plan<'b>(&'b mut self, plan: &'b Plan) -> Round<'b> {
        Round {
            session: self.session,
            plan,
            tally: self.tally,
            publisher: Publisher::new(&plan.snapshot.project.root),
            context: self.context.clone(),
            provisional: HashMap::new(),
            concluded: std::mem::take(&mut self.concluded),
            new_records: std::mem::take(&mut self.new_records),
            coverage: Coverage::default(),
            branches: Branches::default(),
            on_new_model: Vec::new(),
        }
    }

    fn decide_on(&mut self, workers: &Workers) -> anyhow::Result<()> {
        let Self {
            session,
            plan,
            tally,
            ..
        } = *self;
        let mut records = Records::open(session, plan, workers);
        let mut dirty = self.recall(workers, &records);
        let mut has_suspect = !self.on_new_model.is_empty();
        if has_suspect {
            session.suspects.lock().sort(plan, &mut dirty);
        }

        let tests = plan
            .batches(&dirty)
            .flat_map(|batch| batch.iter().zip(plan.load_batch(batch)));
        let jobs = tests.map(|(&position, test)| {
            tally.emit(&[Event::Started { test: test.name() }]);
            let priority = if std::mem::take(&mut has_suspect) {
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
        let recall = |node: &Node| {
            if session.settings.force {
                None
            } else {
                records.recall_shared(node)
            }
        };
        let result = self.evaluate(workers, jobs, &recall, |round, job, result| {
            round.conclude(workers, job, result)
        });
        let result = result.and(self.store_urgent());
        // The next save in a program should not have to wait for these.
        for runner in self
            .on_new_model
            .iter()
            .filter_map(|&position| plan.compiled_runner(position))
        {
            if !tally.cancel.is_cancelled() {
                // The session holds every shared node, so the work goes on after this request is dropped.
                drop(workers.engine.request(
                    runner,
                    &workers.client,
                    Priority::Normal,
                    &recall,
                    drop,
                ));
            }
        }

        records.remember_shared();
        if !session.settings.mode.is_continuous() {
            session.stop_work();
        }
        let saved = self.save(records);
        self.context.mention_held_index();
        result.and(saved)
    }

    fn connect(&self, workers: &Workers) {
        if let Some(servers) = self.session.settings.remote.clone() {
            let (tally, tools) = (
                self.context.tally.clone(),
                workers.client.environment.tools.clone(),
            );
            let warn = Box::new(move |message: &str| tally.emit(&[Event::Warning { message }]));
            self.context
                .remote
                .get_or_init(|| Remote::new(servers, tools, self.session.settings.force, warn));
        }
    }

    fn workers(&self, wanted: Tools) -> anyhow::Result<(Workers, Option<anyhow::Error>)> {
        let (workers, lack) = self.session.workers(self.plan, &self.context, wanted)?;
        self.session.inherit_work(self.plan, &workers, self.tally);
        Ok((workers, lack))
    }

    /// Evaluates `jobs`, a few at a time, and calls `done` with each result until the round is stopped. A failed test is
    /// done only once its cause has been looked for.
    fn evaluate(
        &mut self,
        workers: &Workers,
        jobs: impl Iterator<Item = TestJob>,
        recall: &dyn Fn(&Node) -> Option<RecalledFiles>,
        mut done: impl FnMut(&mut Self, &TestJob, &Completed<Tested>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (sender, results) = mpsc::channel();
        let request = |handle: &Handle<Tested>, job: &TestJob| {
            let sender = sender.clone();
            let position = job.position;
            let listener = move |completed| drop(sender.send((position, completed)));
            workers
                .engine
                .request(handle, &workers.client, job.priority, recall, listener)
        };
        let mut jobs = jobs.fuse();
        let mut in_flight = HashMap::new();
        while !self.tally.cancel.is_cancelled() {
            if in_flight.len() < self.session.window()
                && let Some(job) = jobs.next()
            {
                let request = request(&job.test.root, &job);
                in_flight.insert(
                    job.position,
                    InFlight {
                        job,
                        failure: None,
                        _request: request,
                    },
                );
            } else if in_flight.is_empty() {
                break;
            } else if let Ok((position, completed)) = results.recv_timeout(TICK) {
                let InFlight { job, failure, .. } = in_flight
                    .remove(&position)
                    .expect("each result was requested");
                if let Some(failure) = failure {
                    done(self, &job, &with_cause(failure, completed))?;
                } else if let Some(cause) = self.plan_cause(&job, &completed) {
                    let request = request(&cause, &job);
                    in_flight.insert(
                        position,
                        InFlight {
                            job,
                            failure: Some(completed),
                            _request: request,
                        },
                    );
                } else {
                    done(self, &job, &completed)?;
                }
            }
        }
        Ok(())
    }

    fn plan_cause(&self, job: &TestJob, completed: &Completed<Tested>) -> Option<Handle<Tested>> {
        self.plan.planner.cause(&FinishedTest::new(
            &job.test,
            completed.result.as_ref().ok()?,
        )?)
    }
}

fn report_node(tally: &Tally, node: &Node, evaluation: &Evaluation, took: Duration) {
    let Evaluation {
        description,
        key,
        status,
        differing,
        ..
    } = evaluation;
    let (test, stage) = (node.owner.name(), &description.stage);
    tally.emit(&[Event::Node {
        test,
        student: None,
        stage,
        status: *status,
        key: *key,
        ms: took.as_micros() as f64 / 1000.0,
    }]);
    if !differing.is_empty() {
        let outputs = differing.join(", ");
        tally.fault(&format!(
            "{test}: the {stage} node is not deterministic: its output differs from the cached one ({outputs})"
        ));
    }
}
