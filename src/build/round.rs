//! One round, from the plan to the summary.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::Session;
use super::cause::explained;
use super::evaluate::{Evaluated, RoundContext, Value, Workers, judgement_of};
use super::node_cache::{Evaluation, Mode};
use super::records::{Records, Remembered};
use super::session::{Tools, with_advice};
use crate::plan::{Node, Plan, has_frontend};
use crate::report::{Event, Summary, Tally};
use hackbuild_engine::store::Record;
use hackbuild_pipeline::exec::remote::Remote;
use hackbuild_pipeline::publish::Publisher;
use hackbuild_pipeline::stages::{Branches, Coverage};
use hackbuild_project::verdict::{Engine, Judgement};

/// This many of the runner's first verdicts are urgent: they take the spare worker and skip the cache. For the rest of
/// a long list, a look-up is cheaper than a process.
const URGENT_TESTS: usize = 8;

/// How long a round that has been stopped can take to notice.
const TICK: Duration = Duration::from_millis(5);

/// A root to evaluate for the test at `position`.
pub(super) struct TestJob {
    pub position: usize,
    pub root: Arc<Node>,
    pub is_urgent: bool,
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
        let observer = move |node: &Node, found: &Evaluation, took| report_node(&audience, node, found, took);
        let mode = if session.settings.force { Mode::Forced } else { Mode::Cached };
        Self {
            session,
            plan,
            tally,
            publisher: Publisher::new(&plan.snapshot.project.root),
            context: RoundContext::new(tally.clone(), &session.store, mode, observer),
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
            let (on_known_model, on_new_model) = round.session.suspects.lock().split(round.plan, affected);
            round.on_new_model = on_new_model;
            let result = round.ask_runner(&on_known_model);
            then();
            result
        })
    }

    fn run_after(mut self, first: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> Summary {
        if let Err(error) = first(&mut self).and_then(|()| self.decide_all()).and_then(|()| self.write_coverage()) {
            self.tally.fault(&format!("{error:#}"));
        }
        self.tally.close()
    }

    /// Where the runner's verdict is the one that counts, the test is done.
    fn ask_runner(&mut self, positions: &[usize]) -> anyhow::Result<()> {
        let plan = self.plan;
        let wanted = if plan.compiles_runner() { Tools::AsKnown } else { Tools::None };
        // What the tools lack is told once, with the verdicts that count.
        let (workers, None) = self.session.workers(plan, &self.context, wanted)? else { return Ok(()) };
        let roots = positions.iter().filter_map(|&position| Some((position, plan.on_runner(position)?)));
        // A frontend takes longer than a look-up, and mostly makes what it made before.
        let job = |(n, (position, root)): (_, (_, Arc<Node>))| TestJob {
            position,
            is_urgent: n < URGENT_TESTS && !has_frontend(&root),
            root,
        };
        self.evaluate(&workers, roots.enumerate().map(job), &|_| None, |round, job, result| {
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
        if self.session.settings.sees_drafts() { Ok(()) } else { self.context.cache.store_deferred() }
    }

    fn decide_all(&mut self) -> anyhow::Result<()> {
        let Self { session, plan, tally, .. } = *self;
        if !matches!(session.settings.delivery, super::Delivery::Nothing) {
            self.publisher.recover()?;
        }
        if plan.roster.is_empty() || tally.cancel.is_cancelled() {
            return Ok(());
        }
        let covers_model = session.settings.views.coverage.is_some() && plan.has_own_model();
        let wanted = if plan.may_need_tools() || covers_model { Tools::Current } else { Tools::None };
        let (workers, lack) = session.workers(plan, &self.context, wanted)?;
        match lack {
            None => self.connect(&workers),
            Some(lack) if session.settings.is_watching && plan.has_quick_alternative() => {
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

    fn decide_on(&mut self, workers: &Arc<Workers>) -> anyhow::Result<()> {
        let Self { session, plan, tally, .. } = *self;
        let mut records = Records::open(&session.store, plan, workers);
        let mut dirty = self.recall(workers, &records);
        let mut has_suspect = !self.on_new_model.is_empty();
        if has_suspect {
            session.suspects.lock().sort(plan, &mut dirty);
        }

        let roots = plan.batches(&dirty).flat_map(|batch| batch.iter().zip(plan.roots(batch)));
        let jobs = roots.map(|(&position, root)| {
            tally.emit(&[Event::Started { test: root.owner.name() }]);
            TestJob { position, root, is_urgent: std::mem::take(&mut has_suspect) }
        });
        let recall = |node: &Node| if session.settings.force { None } else { records.recall_shared(node) };
        let result = self.evaluate(workers, jobs, &recall, |round, job, result| round.conclude(workers, job, result));
        let result = result.and(self.store_urgent());
        // The next save in a program should not have to wait for these.
        for runner in self.on_new_model.iter().filter_map(|&position| plan.compiled_runner(position)) {
            if !tally.cancel.is_cancelled() {
                workers.request(runner, false, &recall, drop);
            }
        }

        records.remember_shared();
        if !session.settings.is_watching {
            session.stop_work();
        }
        let saved = self.save(records);
        self.context.mention_held_index();
        result.and(saved)
    }

    fn connect(&self, workers: &Workers) {
        if let Some(servers) = self.session.settings.remote.clone() {
            let (tally, tools) = (self.context.tally.clone(), workers.evaluator.tools.clone());
            let warn = Box::new(move |message: &str| tally.emit(&[Event::Warning { message }]));
            self.context.remote.get_or_init(|| Remote::new(servers, tools, self.session.settings.force, warn));
        }
    }

    /// Keeps a window of `jobs` with the workers, and calls `done` with each result, until the round is stopped.
    pub(super) fn evaluate(
        &mut self,
        workers: &Arc<Workers>,
        mut jobs: impl Iterator<Item = TestJob>,
        recall: &dyn Fn(&Node) -> Option<Value>,
        mut done: impl FnMut(&mut Self, &TestJob, &Evaluated) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (sender, results) = mpsc::channel();
        // With `failure`, the node is the one that explains it.
        let request = |node: Arc<Node>, job: TestJob, failure: Option<Value>| {
            let sender = sender.clone();
            workers.request(&node, job.is_urgent, recall, move |result| drop(sender.send((job, failure, result))));
        };
        let mut in_flight = 0;
        while !self.tally.cancel.is_cancelled() {
            if in_flight < self.session.window()
                && let Some(job) = jobs.next()
            {
                request(job.root.clone(), job, None);
                in_flight += 1;
            } else if in_flight == 0 {
                break;
            } else if let Ok((job, failure, result)) = results.recv_timeout(TICK) {
                let own = result.as_ref().ok().filter(|_| failure.is_none());
                if let Some(cause) = own.and_then(|own| self.plan.cause(job.position, &job.root, &own.value)) {
                    request(cause, job, result.ok());
                    continue;
                }
                in_flight -= 1;
                done(
                    self,
                    &job,
                    &match failure {
                        Some(failure) => explained(failure, result),
                        None => result,
                    },
                )?;
            }
        }
        Ok(())
    }
}

fn report_node(tally: &Tally, node: &Node, evaluation: &Evaluation, took: Duration) {
    let Evaluation { description, key, status, differing, .. } = evaluation;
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
