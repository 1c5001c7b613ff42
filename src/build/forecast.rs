//! A dry run, for `explain` and `graph`: which nodes a build would run, and why.

use std::path::Path;

use parking_lot::Mutex;
use serde::Serialize;

use super::round::shared_name;
use super::trial::{Remembered, page_name};
use super::{Haste, Round, Session, Snapshot};
use crate::graph::{Evaluation, Fault, Key, Mode, Status};
use crate::hack::profile::Profile;
use crate::project::Test;
use crate::report::{Plan, Reporter, Tally};
use crate::stages::{self, Stopped, TestKeys, Walk, Workshop};
use crate::store::Ledger;
use crate::verdict::{Judgement, Verdict};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Prospect {
    Cached,
    Dirty,
    /// Its inputs are not known until an earlier node has run.
    Waiting,
}

#[derive(Serialize)]
pub struct Forecast {
    /// A test, or a name in brackets for work that tests share.
    pub test: String,
    pub stage: String,
    pub state: Prospect,
    pub key: Option<Key>,
    pub reasons: Vec<String>,
}

/// The nodes of one test, and why it would stop early, if it would.
pub struct TestForecast {
    pub nodes: Vec<Forecast>,
    pub stops: Option<String>,
}

impl Session {
    /// The shared nodes, and each test's own. Nothing is reported but a toolchain being installed.
    pub fn forecast(&self, snapshot: &Snapshot) -> anyhow::Result<(Vec<Forecast>, Vec<TestForecast>)> {
        let plan = Plan { tests: [].into(), model: String::new(), sampled: None, fail_fast: false };
        let silent = Tally::begin(Reporter::new(Vec::new()).into(), plan);
        self.tools(&*self.reporter, Haste::Thorough)?;
        let mut round = Round::new(self, snapshot, &silent);
        round.store.ignore_uses();
        let ledger = round.store.ledger(&snapshot.project.root);
        let shared = Mutex::new(Vec::new());
        let observe_shared = |name: &str, evaluation: &Evaluation| {
            shared.lock().push(round.foresee(name, evaluation, ledger.shared(&shared_name(name, evaluation))));
        };
        let mut all_remembered = true;
        let tests = round.with_workshop(Mode::Dry, Haste::Urgent, &observe_shared, |shop| {
            let keys = TestKeys::new(self.settings.engine, shop);
            let forecast = |test| {
                // Even a remembered test is walked, which finds the shared nodes that it rests on.
                let (walked, remembered) = (round.walk(shop, &ledger, test)?, round.recall(&keys, &ledger, test));
                all_remembered &= remembered.is_some();
                Ok(remembered.unwrap_or(walked))
            };
            snapshot.tests.iter().map(forecast).collect()
        })?;
        let mut shared = shared.into_inner();
        shared.retain(|node| !all_remembered || node.state == Prospect::Cached);
        shared.sort_by(|a, b| a.test.cmp(&b.test));
        Ok((shared, tests))
    }
}

impl Round<'_> {
    /// A build answers such a test from the ledger, whatever has become of its nodes.
    fn recall(&self, keys: &TestKeys, ledger: &Ledger, test: &Test) -> Option<TestForecast> {
        let wanted = self.session.settings.engine;
        let key = keys.of(test)?;
        let page = ledger.get::<Remembered>(&page_name(test, stages::engine_of(test, wanted)), key)?;
        let is_whole = page.summary.receipt.iter().all(|receipt| self.publisher.confirm(receipt).is_some());
        let cached = |(stage, key)| Forecast {
            test: test.id.clone(),
            stage,
            state: Prospect::Cached,
            key: Some(key),
            reasons: Vec::new(),
        };
        is_whole.then(|| TestForecast {
            nodes: page.nodes.into_iter().map(cached).collect(),
            stops: stop(&page.summary.judgement),
        })
    }

    fn walk(&self, shop: &Workshop, ledger: &Ledger, test: &Test) -> Result<TestForecast, Fault> {
        let engine = stages::engine_of(test, self.session.settings.engine);
        let (before, nodes) = (ledger.last_nodes(&page_name(test, engine)), Mutex::new(Vec::<Forecast>::new()));
        let observer = |name: &str, evaluation: &Evaluation| {
            let mut nodes = nodes.lock();
            let before = before.get(nodes.len()).filter(|(stage, _)| *stage == evaluation.description.stage);
            nodes.push(self.foresee(name, evaluation, before.map(|(_, key)| *key)));
        };
        let result = stages::test(&Walk::new(shop.engine, &observer, &test.id), shop, test, engine);
        let mut nodes = nodes.into_inner();
        let stops = match result {
            Ok(tested) => stop(&tested.judgement),
            Err(Stopped::Judged(judgement)) => stop(&judgement),
            Err(Stopped::Fault(Fault::Unbuilt)) => {
                let unreached =
                    stages::of(test, engine).iter().filter(|&stage| nodes.iter().all(|node| node.stage != *stage));
                let waiting = |stage: &&str| {
                    let (test, stage) = (test.id.clone(), (*stage).to_owned());
                    Forecast { test, stage, state: Prospect::Waiting, key: None, reasons: Vec::new() }
                };
                nodes.extend(unreached.map(waiting).collect::<Vec<_>>());
                None
            }
            Err(Stopped::Fault(fault)) => return Err(fault),
        };
        Ok(TestForecast { nodes, stops })
    }

    /// An input of a node, as the user knows it. The compiler gets a model's header under its bare name.
    fn shown(&self, name: &str) -> String {
        let model = &self.snapshot.model;
        let files = Profile::ALL.into_iter().flat_map(|profile| model.files(profile));
        let mut paths = files.filter(|files| files.headers.contains_key(name)).flat_map(|files| &files.looked_at);
        let is_there = |path: &str| model.root.as_ref().is_none_or(|root| root.join(path).is_file());
        let header = paths.find(|path| Path::new(path).ends_with(name) && is_there(path));
        header.map_or_else(|| stages::shown_input(name, model), |path| model.shown(path))
    }

    /// `before` is the key that this node had when it was last built here.
    fn foresee(&self, test: &str, evaluation: &Evaluation, before: Option<Key>) -> Forecast {
        let Evaluation { description, key, status, .. } = evaluation;
        let (state, reasons) = match before.map(|before| (before, self.store.description(before))) {
            _ if *status == Status::Cached => (Prospect::Cached, Vec::new()),
            Some((before, _)) if before == *key => {
                (Prospect::Dirty, vec!["its result is no longer in the cache".into()])
            }
            Some((_, Some(before))) => (Prospect::Dirty, description.changes_since(&before, |name| self.shown(name))),
            _ => (Prospect::Dirty, vec!["the cache has no earlier build of it in this project".into()]),
        };
        Forecast { test: test.into(), stage: description.stage.clone(), state, key: Some(*key), reasons }
    }
}

/// The verdict, if it comes before the test has run.
fn stop(judgement: &Judgement) -> Option<String> {
    let is_early = !matches!(judgement.verdict, Verdict::Pass | Verdict::Fail);
    is_early.then(|| format!("{}: {}", judgement.verdict.name(), judgement.message))
}
