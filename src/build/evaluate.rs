//! What a worker does with a node: runs its stage against the node cache and the executors, and passes purity on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::node_cache::{Evaluation, Mode, NodeCache, Run};
use super::programs::FrontendPrograms;
use super::{Delivery, Settings};
use crate::plan::{Node, has_frontend, needs_tools};
use crate::report::Tally;
use hackbuild_engine::digest::Digest;
use hackbuild_engine::graph::{Computed, Description, Evaluate, Fault, Id, Key, Outcome, Scheduler, Status, Turn};
use hackbuild_engine::store::Store;
use hackbuild_engine::sys::Stopwatch;
use hackbuild_pipeline::exec::remote::Remote;
use hackbuild_pipeline::exec::{Action, ForkServers, Local, Program, Slots};
use hackbuild_pipeline::publish::Closure;
use hackbuild_pipeline::stages::{Context, Product, Products, Stage, Stopped};
use hackbuild_project::verdict::Judgement;
use hackbuild_toolchain::{Programs, Progress, Toolchain};

/// A `--timeout` chosen for one small program must not cut short the work that all of them wait for.
const LEAST_SHARED_TIMEOUT: Duration = Duration::from_secs(60);

pub type Workers = Scheduler<Evaluator>;
pub type Value = Traced<Arc<Product>>;
pub type Evaluated = Result<Value, Traced<Stopped>>;

/// Hears of each node with a key, and how long it took.
type Observer = Box<dyn Fn(&Node, &Evaluation, Duration) + Send + Sync>;

#[derive(Clone)]
pub struct Traced<T> {
    pub value: T,
    pub trace: Trace,
}

/// How a result came about.
#[derive(Clone, Default)]
pub struct Trace {
    /// Whether it follows from the sources and the tools alone: its own node was pure, and so was each before it.
    pub is_pure: bool,
    /// Whether the last node that has a key came from a cache.
    pub is_reused: bool,
    /// The node's own key.
    pub key: Option<Key>,
    /// The nodes with keys on the way to it, itself among them, but for shared ones.
    pub nodes: Vec<KeyedNode>,
    /// What those nodes made that is published whatever the verdict.
    pub kept: Vec<Arc<Closure>>,
}

#[derive(Clone)]
pub struct KeyedNode {
    pub id: Id,
    pub stage: &'static str,
    pub key: Key,
    pub elapsed: Duration,
}

impl From<Fault> for Traced<Stopped> {
    fn from(fault: Fault) -> Self {
        Self { value: fault.into(), trace: Trace::default() }
    }
}

pub fn trace_of(result: &Evaluated) -> &Trace {
    let (Ok(Traced { trace, .. }) | Err(Traced { trace, .. })) = result;
    trace
}

/// The verdict that a root's result stands for. `None` if it was cancelled.
pub fn judgement_of(result: &Evaluated) -> Option<Judgement> {
    match result {
        Ok(done) => done.value.tested().map(|tested| tested.judgement.clone()),
        Err(stopped) => stopped.value.judgement(),
    }
}

/// What the workers need of the round that they serve.
pub struct RoundContext {
    pub tally: Arc<Tally>,
    pub cache: NodeCache,
    /// Not set until the runner's verdicts are out, so that those wait for no network.
    pub remote: OnceLock<Remote>,
    /// Only for `--emit`: all that tests' own nodes were given, and gave.
    pub products: Mutex<Vec<Arc<Product>>>,
    observer: Observer,
}

impl RoundContext {
    pub fn new(
        tally: Arc<Tally>,
        store: &Arc<Store>,
        mode: Mode,
        observer: impl Fn(&Node, &Evaluation, Duration) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let cache = NodeCache::new(store.clone(), mode);
        Arc::new(Self {
            tally,
            cache,
            remote: OnceLock::new(),
            products: Mutex::default(),
            observer: Box::new(observer),
        })
    }

    pub fn mention_held_index(&self) {
        if self.cache.store.has_just_given_up() {
            self.tally.note("another hackbuild has held the cache's index for a second; going on without it");
        }
    }
}

pub struct Evaluator {
    /// `None` if none have been needed yet, or if they cannot be had.
    pub tools: Option<Arc<Toolchain>>,
    pub programs: FrontendPrograms,
    /// The latest round. It hears of a node that an earlier one started.
    pub round: Mutex<Arc<RoundContext>>,
    timeout: Duration,
    slots: Slots,
    forks: ForkServers,
    is_grading: bool,
    /// For each user's tool, by the id of the node that holds its files: whether it has timed out while running alone.
    hanging_tools: Mutex<HashMap<Id, Arc<AtomicBool>>>,
    keeps_products: bool,
    pub publishes: bool,
}

impl Evaluator {
    pub fn new(
        tools: Option<Arc<Toolchain>>,
        programs: FrontendPrograms,
        settings: &Settings,
        spare: usize,
        round: &Arc<RoundContext>,
    ) -> Self {
        let count = settings.jobs + spare;
        let slots = if settings.is_watching { Slots::responsive(count) } else { Slots::new(count) };
        Self {
            tools,
            programs,
            round: Mutex::new(round.clone()),
            timeout: settings.timeout,
            slots,
            forks: ForkServers::default(),
            is_grading: matches!(settings.delivery, Delivery::Nothing) && !settings.is_watching,
            hanging_tools: Mutex::default(),
            keeps_products: settings.views.emit.is_some(),
            publishes: !matches!(settings.delivery, Delivery::Nothing),
        }
    }

    /// Covers all that the result of `node` can depend on, and is known without evaluating anything.
    pub fn record_key(&self, node: &Node) -> Key {
        let tools = self.tools_for(node).map(|tools| (tools.sail.tool.identity, tools.cc.tool.identity));
        let programs = has_frontend(node).then(|| self.programs.identity());
        Key::from_description_digest(Digest::of_value(&(node.id, hackbuild_pipeline::CODE, tools, programs)))
    }

    fn tools_for(&self, node: &Node) -> Option<&Toolchain> {
        self.tools.as_deref().filter(|_| needs_tools(node))
    }
}

impl Evaluate for Evaluator {
    type Stage = Stage;
    type Value = Value;
    type Failure = Traced<Stopped>;

    fn evaluate(&self, node: &Node, inputs: &[Self::Value], turn: &Turn) -> Evaluated {
        let mut trace = Trace {
            is_pure: inputs.iter().all(|input| input.trace.is_pure),
            is_reused: inputs.first().is_some_and(|first| first.trace.is_reused),
            kept: inputs.iter().flat_map(|input| input.trace.kept.clone()).collect(),
            ..Trace::default()
        };
        for earlier in inputs.iter().flat_map(|input| &input.trace.nodes) {
            if trace.nodes.iter().all(|known| known.id != earlier.id) {
                trace.nodes.push(earlier.clone());
            }
        }
        let round = self.round.lock().clone();
        let context = NodeContext {
            evaluator: self,
            round,
            node,
            turn,
            trace: trace.into(),
            clock: Stopwatch::start(),
            work_began: Cell::default(),
        };
        let result = node.stage.run(&Products(inputs.iter().map(|input| input.value.clone()).collect()), &context);

        let mut trace = context.trace.into_inner();
        trace.is_pure &= !matches!(result, Err(Stopped::Fault(_)));
        trace.kept.extend(result.iter().filter_map(Product::kept).cloned());
        let result = result.map(Arc::new);
        if self.keeps_products && !node.owner.is_shared() {
            context.round.products.lock().extend(inputs.iter().map(|input| &input.value).chain(&result).cloned());
        }
        match result {
            Ok(value) => Ok(Traced { value, trace }),
            Err(value) => Err(Traced { value, trace }),
        }
    }
}

struct NodeContext<'a> {
    evaluator: &'a Evaluator,
    round: Arc<RoundContext>,
    node: &'a Node,
    turn: &'a Turn<'a>,
    trace: RefCell<Trace>,
    clock: Stopwatch,
    /// The reading of `clock` when the stage's own computation began. Waiting for a slot does not count as computing.
    work_began: Cell<Duration>,
}

impl NodeContext<'_> {
    fn evaluate(&self, description: Description, run: Run) -> Result<Outcome, Fault> {
        let mut evaluation = Evaluation::new(description);
        let (key, cache, is_shared) = (evaluation.key, &self.round.cache, self.node.owner.is_shared());
        let _span = tracing::info_span!("node", stage = self.stage(), %key).entered();
        self.turn.cancel.check()?;
        let result = if self.turn.is_urgent && !is_shared {
            cache.run_urgently(&mut evaluation, run)
        } else {
            (self.turn.claim)(key)?;
            cache.get_or_run(&mut evaluation, run, self.evaluator.is_grading)
        };
        if result == Err(Fault::Cancelled) {
            evaluation.status = Status::Cancelled;
        }
        tracing::info!(status = ?evaluation.status);

        let (latest, elapsed) = (self.evaluator.round.lock().clone(), self.clock.elapsed());
        latest.mention_held_index();
        (latest.observer)(self.node, &evaluation, elapsed);
        let mut trace = self.trace.borrow_mut();
        trace.is_pure &= evaluation.is_pure;
        trace.is_reused = evaluation.is_reused;
        trace.key = Some(key);
        trace.nodes.extend((!is_shared).then_some(KeyedNode { id: self.node.id, stage: self.stage(), key, elapsed }));
        result
    }

    /// Nothing downstream of an impure result is cached, here or on a server.
    fn no_purer_than_inputs(&self, computed: Computed) -> Computed {
        Computed { pure: computed.pure && self.trace.borrow().is_pure, ..computed }
    }

    /// Runs a stage's own computation. When grading, a timeout counts only if it happens again with no process running.
    fn compute_with_retry(&self, body: &dyn Fn() -> Result<Outcome, Fault>) -> Result<Outcome, Fault> {
        self.work_began.set(self.clock.elapsed());
        match body() {
            Err(Fault::Timeout { .. }) if self.evaluator.is_grading => {
                let _slot = self.evaluator.slots.take_alone(self.turn.cancel)?;
                self.work_began.set(self.clock.elapsed());
                body()
            }
            result => result,
        }
    }

    fn execute_here(&self, action: &Action, tools: Option<&Toolchain>) -> Result<Computed, Fault> {
        let Evaluator { slots, forks, is_grading, .. } = self.evaluator;
        let scratch = &self.round.cache.store.scratch;
        let local = Local { scratch, cancel: self.turn.cancel, slots, forks, processes: &self.round.tally.processes };
        let result = if *is_grading || matches!(action.program, Program::User(_)) {
            local.execute_with_retry(action, tools, *is_grading, &self.tool_hangs())
        } else {
            local.execute(action, tools)
        };
        self.work_began.set(self.clock.elapsed());
        result
    }

    /// The flag that all the runs of this node's frontend share.
    fn tool_hangs(&self) -> Arc<AtomicBool> {
        match self.node.inputs.iter().find(|input| matches!(input.stage, Stage::FrontendFiles(_))) {
            Some(files) => self.evaluator.hanging_tools.lock().entry(files.id).or_default().clone(),
            None => Arc::default(),
        }
    }

    fn timeout(&self) -> Duration {
        let serves_many = self.node.owner.is_shared() || matches!(self.node.stage, Stage::FrontendBuild);
        let least = if serves_many { LEAST_SHARED_TIMEOUT } else { Duration::ZERO };
        self.evaluator.timeout.max(least)
    }
}

impl Context for NodeContext<'_> {
    fn tools(&self) -> Result<&Toolchain, Fault> {
        self.evaluator.tools_for(self.node).ok_or_else(|| Fault::Broken("it needs Sail and a C compiler".into()))
    }

    fn programs(&self, frontend: &str) -> Result<Arc<Programs>, String> {
        self.evaluator.programs.of(frontend)
    }

    fn stage(&self) -> &'static str {
        self.node.stage.name().expect("only a stage with a name has a key")
    }

    fn compute(&self, description: Description, body: &dyn Fn() -> Result<Outcome, Fault>) -> Result<Outcome, Fault> {
        self.evaluate(description, &|| Ok(self.no_purer_than_inputs(Computed::pure(self.compute_with_retry(body)?))))
    }

    fn perform(&self, action: Action) -> Result<Outcome, Fault> {
        let (action, round) = (&Action { timeout: self.timeout(), ..action }, &*self.round);
        let tools = action.program.needs_tools().then(|| self.tools()).transpose()?;
        let cancel = self.turn.cancel;
        let here = || self.execute_here(action, tools);
        let run = || match round.remote.get().filter(|_| !action.stays_local) {
            _ if round.cache.mode == Mode::Dry => Err(Fault::Unbuilt),
            Some(remote) => {
                let anywhere = || Ok(self.no_purer_than_inputs(remote.execute(action, cancel, &here)?));
                remote.share(action, cancel, &anywhere)
            }
            None => Ok(self.no_purer_than_inputs(here()?)),
        };
        self.evaluate(action.describe(tools), &run)
    }

    fn may_go_on(&self) -> Result<(), Fault> {
        if self.clock.elapsed() - self.work_began.get() > self.timeout() {
            return Err(Fault::Timeout {
                what: format!("the {} stage", self.stage()),
                limit: self.timeout(),
                said: String::new(),
            });
        }
        self.turn.cancel.check()
    }
}
