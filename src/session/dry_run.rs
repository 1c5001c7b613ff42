//! Lists the nodes of a plan, and says which of them a round would run and why. `explain` and
//! `graph` show the result.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use hackbuild_engine::graph::{CacheMode, Evaluation, Id, Key, Priority, Status};
use hackbuild_pipeline::publish::Publisher;
use hackbuild_pipeline::{Node, PlannedTest, TestResult};
use hackbuild_project::verdict::Verdict;
use parking_lot::Mutex;
use serde::Serialize;

use super::Session;
use super::records::Records;
use super::state::{ToolsNeeded, missing_tools_message};
use super::workers::{RoundContext, Workers, result_of};
use crate::plan::Plan;
use crate::report::{Tally, describe};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// The node is a source, or only passes sources on.
    Input,
    Cached,
    Dirty,
    /// The node's inputs are not known until an earlier node has run.
    Waiting,
    /// The test gets its verdict without this node. For example, a proof that holds needs no
    /// replay.
    Unneeded,
}

impl NodeState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Cached => "cached",
            Self::Dirty => "dirty",
            Self::Waiting => "waiting",
            Self::Unneeded => "unneeded",
        }
    }
}

#[derive(Serialize)]
pub struct PlannedNode {
    /// The name of a test, or a name in brackets for work that tests share.
    pub test: String,
    pub stage: &'static str,
    pub state: NodeState,
    pub key: Option<Key>,
    pub reasons: Vec<String>,
    #[serde(skip)]
    pub is_shared: bool,
    /// The positions of the node's inputs in [`DryRun::nodes`].
    #[serde(skip)]
    pub inputs: Vec<usize>,
    /// The files that the node reads.
    #[serde(skip)]
    pub sources: Vec<String>,
}

#[derive(Default)]
pub struct DryRun {
    /// Each node comes after its inputs.
    pub nodes: Vec<PlannedNode>,
    /// The name of each test. If the test would stop before it runs, as with an assembly error,
    /// that verdict is given too.
    pub tests: Vec<(String, Option<String>)>,
}

struct NodeLister<'a> {
    session: &'a Session,
    records: &'a Records<'a>,
    evaluations: &'a Mutex<HashMap<Id, Evaluation>>,
    dry_run: DryRun,
    /// The position in [`DryRun::nodes`] of each node that has been listed.
    positions: HashMap<Id, usize>,
    /// The keys that the current test's nodes had in its last build. Each key is removed when its
    /// node is listed.
    previous_keys: std::vec::IntoIter<(String, Key)>,
    /// Whether the current test has passed or failed, so that none of its nodes is still to run.
    is_finished: bool,
}

impl Session {
    /// Finds out what a round of `plan` would do. This reports no events, apart from the progress
    /// of installing the toolchain.
    pub fn dry_run(&self, plan: &Plan) -> anyhow::Result<DryRun> {
        let evaluations = Arc::new(Mutex::new(HashMap::new()));
        let observer = {
            let evaluations = evaluations.clone();
            move |node: &Node, evaluation: &Evaluation, _| {
                evaluations.lock().insert(node.id, evaluation.clone());
            }
        };
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let context = RoundContext::new(tally, self.node_cache(CacheMode::Dry), observer);
        let needed = if plan.may_need_tools() {
            ToolsNeeded::AsLastFound
        } else {
            ToolsNeeded::None
        };
        let (workers, tools_error) = self.workers(plan, &Arc::new(context), needed)?;
        if let Some(error) = tools_error {
            anyhow::bail!(missing_tools_message(&error, plan));
        }
        let records = &Records::open(self, plan, &workers);
        let publisher = Publisher::new(&plan.snapshot.project.root);
        let mut lister = NodeLister {
            session: self,
            records,
            evaluations: &evaluations,
            dry_run: DryRun::default(),
            positions: HashMap::new(),
            previous_keys: Vec::new().into_iter(),
            is_finished: false,
        };

        for position in 0..plan.test_list.len() {
            let test = plan.load(position);
            let root = test.root.node();
            let recalled = records.recall_test(position, &test, &publisher);
            let has_record = recalled.is_some();
            let result = match recalled {
                Some(recalled) => Some(recalled.record.content.result),
                None => evaluate_from_cache(&workers, records, &test),
            };
            let mut early_verdict = None;
            lister.is_finished = false;
            if let Some(result) = &result {
                let message = describe(result).message;
                match result.verdict() {
                    Verdict::Pass | Verdict::Fail => lister.is_finished = true,
                    Verdict::Lost => anyhow::bail!(message),
                    verdict => early_verdict = Some(format!("{}: {message}", verdict.name())),
                }
            }
            let name = test.name().to_owned();
            lister.dry_run.tests.push((name, early_verdict));
            lister.previous_keys = records.previous_keys_of_test(position).into_iter();
            lister.list(root, has_record);
        }
        Ok(lister.dry_run)
    }
}

/// Evaluates a test as far as is possible without starting a process. Returns the test's result if
/// that is far enough.
fn evaluate_from_cache(
    workers: &Workers,
    records: &Records,
    test: &PlannedTest,
) -> Option<TestResult> {
    // Normally a node is cancelled once another input of its dependent has stopped. Holding every
    // node prevents that.
    let _every_node = workers.evaluator.hold(all_ids(test.root.node()));
    let (sender, receiver) = mpsc::channel();
    let _request = workers.evaluator.request(
        &test.root,
        &workers.client,
        Priority::Normal,
        &|node| records.recall_shared(node),
        move |completed| drop(sender.send(completed)),
    );
    workers.evaluator.wait_until_idle();
    result_of(&receiver.recv().ok()?)
}

fn all_ids(node: &Node) -> Vec<Id> {
    let mut ids: Vec<_> = node
        .inputs
        .iter()
        .flat_map(|input| all_ids(input))
        .collect();
    ids.push(node.id);
    ids
}

impl NodeLister<'_> {
    /// Lists `node` after its inputs, and returns its position. A node is *covered* if a record
    /// answers for that node or for a node that depends on it. A covered node does not run, even if
    /// its own result is no longer in the cache.
    fn list(&mut self, node: &Node, is_covered: bool) -> usize {
        // A node that only converts the output of its one input is not worth listing.
        if let [input] = &node.inputs[..]
            && node.stage.name().is_none()
            && node.stage.sources().is_empty()
        {
            return self.list(input, is_covered);
        }
        let is_shared = node.owner.is_shared();
        let known = self.positions.get(&node.id).copied();
        // A shared node may be listed again, because it can be covered for one test and needed by
        // another.
        if let Some(position) = known
            && (is_covered || !is_shared)
        {
            return position;
        }
        let is_covered = is_covered || (is_shared && self.records.has_shared(node));
        let inputs = node
            .inputs
            .iter()
            .map(|input| self.list(input, is_covered))
            .collect();
        let earlier = match node.stage.name() {
            Some(_) if is_shared => self.records.previous_key_of_shared(node),
            Some(stage) => self
                .previous_keys
                .next()
                .filter(|(earlier, _)| earlier == stage)
                .map(|(_, key)| key),
            None => None,
        };
        let mut planned = PlannedNode {
            test: node.owner.name().into(),
            stage: node.stage.name().unwrap_or_default(),
            state: NodeState::Cached,
            key: None,
            reasons: Vec::new(),
            is_shared,
            inputs,
            sources: node
                .stage
                .sources()
                .into_iter()
                .map(|source| source.shown)
                .collect(),
        };
        match self.evaluations.lock().get(&node.id) {
            _ if node.stage.name().is_none() => planned.state = NodeState::Input,
            Some(evaluation) if evaluation.status == Status::Cached => {
                planned.key = Some(evaluation.key)
            }
            Some(evaluation) => {
                planned.state = NodeState::Dirty;
                planned.key = Some(evaluation.key);
                planned.reasons = self.reasons(node, evaluation, earlier);
            }
            None if is_covered && (is_shared || earlier.is_some()) => planned.key = earlier,
            None if !is_shared && (is_covered || self.is_finished) => {
                planned.state = NodeState::Unneeded
            }
            None => planned.state = NodeState::Waiting,
        }
        match known {
            Some(position) => self.dry_run.nodes[position] = planned,
            None => self.dry_run.nodes.push(planned),
        }
        *self
            .positions
            .entry(node.id)
            .or_insert(self.dry_run.nodes.len() - 1)
    }

    /// Says why `node` would run. `earlier` is the key that the node had in its last build.
    fn reasons(&self, node: &Node, evaluation: &Evaluation, earlier: Option<Key>) -> Vec<String> {
        if earlier == Some(evaluation.key) {
            let why = evaluation
                .miss
                .iter()
                .map(|miss| format!(": {miss}"))
                .collect::<String>();
            return vec![format!("its result is no longer in the cache{why}")];
        }
        let Some(before) = earlier.and_then(|key| self.session.store.description(key)) else {
            return vec!["the cache has no earlier build of it in this project".into()];
        };
        let names: HashMap<_, _> = node
            .inputs
            .iter()
            .map(|input| &input.stage)
            .chain([&node.stage])
            .flat_map(|stage| stage.sources())
            .map(|source| (source.in_key, source.shown))
            .collect();
        evaluation.description.changes_since(&before, |name| {
            names.get(name).map_or(name, String::as_str).into()
        })
    }
}
