//! A dry run, for `explain` and `graph`: the plan, with which nodes a build would run, and why.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use serde::Serialize;

use super::Session;
use super::records::Records;
use super::state::{Tools, with_advice};
use super::workers::{RoundContext, judgement_of};
use crate::plan::Plan;
use crate::report::Tally;
use hackbuild_engine::graph::{CacheMode, Evaluation, Id, Key, Priority, Status};
use hackbuild_pipeline::Node;
use hackbuild_pipeline::publish::Publisher;
use hackbuild_project::verdict::Verdict;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// A source, or a node that only hands sources on.
    Input,
    Cached,
    Dirty,
    /// Its inputs are not known until an earlier node has run.
    Waiting,
}

impl NodeState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Cached => "cached",
            Self::Dirty => "dirty",
            Self::Waiting => "waiting",
        }
    }
}

#[derive(Serialize)]
pub struct PlannedNode {
    /// A test, or a name in brackets for work that tests share.
    pub test: String,
    pub stage: &'static str,
    pub state: NodeState,
    pub key: Option<Key>,
    pub reasons: Vec<String>,
    #[serde(skip)]
    pub is_shared: bool,
    /// Positions in [`DryRun::nodes`].
    #[serde(skip)]
    pub inputs: Vec<usize>,
    /// The files that it reads.
    #[serde(skip)]
    pub sources: Vec<String>,
}

#[derive(Default)]
pub struct DryRun {
    /// Each comes after its inputs.
    pub nodes: Vec<PlannedNode>,
    /// Each test, with its verdict if that comes before it has run.
    pub tests: Vec<(String, Option<String>)>,
}

struct Lister<'a> {
    session: &'a Session,
    records: &'a Records<'a>,
    evaluations: &'a Mutex<HashMap<Id, Evaluation>>,
    found: DryRun,
    positions: HashMap<Id, usize>,
    /// The keys that the present test's nodes had in its last build, less those of the nodes listed so far.
    earlier: std::vec::IntoIter<(String, Key)>,
}

impl Session {
    /// Nothing is reported but a toolchain being installed.
    pub fn dry_run(&self, plan: &Plan) -> anyhow::Result<DryRun> {
        let evaluations = Arc::new(Mutex::new(HashMap::new()));
        let seen = evaluations.clone();
        let observer = move |node: &Node, found: &Evaluation, _| {
            drop(seen.lock().insert(node.id, found.clone()))
        };
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let wanted = if plan.may_need_tools() {
            Tools::AsKnown
        } else {
            Tools::None
        };
        let workers = match self.workers(
            plan,
            &RoundContext::new(tally, self.node_cache(CacheMode::Dry), observer),
            wanted,
        )? {
            (workers, None) => workers,
            (_, Some(lack)) => anyhow::bail!(with_advice(&lack, plan)),
        };
        let records = &Records::open(self, plan, &workers);
        let publisher = Publisher::new(&plan.snapshot.project.root);
        let (found, positions, earlier) = Default::default();
        let mut lister = Lister {
            session: self,
            records,
            evaluations: &evaluations,
            found,
            positions,
            earlier,
        };

        for position in 0..plan.roster.len() {
            let test = plan.load(position);
            let root = test.root.node();
            let remembered = records.recall_test(position, root, &publisher);
            let is_remembered = remembered.is_some();
            let judgement = remembered
                .map(|recalled| recalled.record.content.judgement)
                .or_else(|| {
                    // Holding every node lets each be evaluated even after another input of its dependent has stopped.
                    let _every_node = workers.engine.hold(all_ids(root));
                    let (sender, result) = mpsc::channel();
                    let recall = |node: &Node| records.recall_shared(node);
                    let listener = move |completed| drop(sender.send(completed));
                    let _request = workers.engine.request(
                        &test.root,
                        &workers.client,
                        Priority::Normal,
                        &recall,
                        listener,
                    );
                    workers.engine.wait_until_idle();
                    judgement_of(&result.recv().ok()?)
                });
            let early =
                judgement.filter(|early| !matches!(early.verdict, Verdict::Pass | Verdict::Fail));
            if let Some(lost) = early
                .as_ref()
                .filter(|early| early.verdict == Verdict::Lost)
            {
                anyhow::bail!(lost.message.clone());
            }
            let stops = early.map(|early| format!("{}: {}", early.verdict.name(), early.message));
            lister.found.tests.push((root.owner.name().into(), stops));
            lister.earlier = records.earlier_of_test(position).into_iter();
            lister.list(root, is_remembered);
        }
        Ok(lister.found)
    }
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

impl Lister<'_> {
    /// Lists `node` after its inputs, and returns its position. A node is *covered* if a record answers for it or for
    /// one that rests on it, whatever has become of its own result.
    fn list(&mut self, node: &Node, is_covered: bool) -> usize {
        let is_shared = node.owner.is_shared();
        let known = self.positions.get(&node.id).copied();
        // A shared node that one test does without may be needed by another.
        if let Some(position) = known.filter(|_| is_covered || !is_shared) {
            return position;
        }
        let is_covered = is_covered || is_shared && self.records.has_shared(node);
        let inputs = node
            .inputs
            .iter()
            .map(|input| self.list(input, is_covered))
            .collect();
        let earlier = match node.stage.name() {
            Some(_) if is_shared => self.records.earlier_of_shared(node),
            Some(stage) => self
                .earlier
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
            None if is_covered => planned.key = earlier,
            None => planned.state = NodeState::Waiting,
        }
        match known {
            Some(position) => self.found.nodes[position] = planned,
            None => self.found.nodes.push(planned),
        }
        *self
            .positions
            .entry(node.id)
            .or_insert(self.found.nodes.len() - 1)
    }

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
