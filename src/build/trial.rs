//! Gives each test its verdict: from the ledger if nothing has changed, else through its nodes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Haste, Round, Settings, Show};
use crate::graph::{self, Evaluation, Fault, Key, Mode, Status, in_parallel};
use crate::project::Test;
use crate::publish::Receipt;
use crate::report::Event;
use crate::stages::{self, Inspection, Stopped, TestKeys, Tested, Walk, Workshop};
use crate::store::{Ledger, Page};
use crate::verdict::{Engine, Judgement, Verdict};

/// This many tests of a glance skip the cache, so that the first verdicts never wait for the index. For the rest of a
/// long list, a look-up is cheaper than a process.
const UNCACHED_GLANCES: usize = 8;

/// The runner's verdicts, by the test's position, for the chain to confirm.
pub type Glances = HashMap<usize, Judgement>;

/// What the ledger keeps of a test.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Remembered {
    pub judgement: Judgement,
    pub receipt: Option<Receipt>,
}

pub(super) fn page_name(test: &Test, engine: Engine) -> String {
    format!("{engine:?} {}", test.id)
}

impl Round<'_> {
    /// Reports the runner's verdict on each test at `positions`, and publishes nothing.
    pub fn glance(&self, positions: &[usize]) -> anyhow::Result<Glances> {
        let tests = &self.snapshot.tests;
        let on_runner = |position: &usize| stages::engine_of(&tests[*position], Engine::Runner) == Engine::Runner;
        let positions: Vec<_> = positions.iter().copied().filter(on_runner).enumerate().collect();
        let glances = Mutex::new(Glances::new());
        let observer = |test: &str, evaluation: &Evaluation| self.observe(test, evaluation);
        self.with_workshop(self.mode(), Haste::Urgent, &observer, |shop| {
            let uncached = graph::Engine::new(&self.store, Mode::Uncached, &self.tally.cancel);
            in_parallel(&positions, self.workers(), |&(order, position)| {
                let (test, started) = (&tests[position], Instant::now());
                let walk =
                    Walk::new(if order < UNCACHED_GLANCES { &uncached } else { shop.engine }, &observer, &test.id);
                if let Some(Tested { judgement, .. }) = settled(stages::test(&walk, shop, test, Engine::Runner)) {
                    self.tally.decide(position, &judgement, Engine::Runner, walk.was_cached(), started.elapsed());
                    glances.lock().insert(position, judgement);
                }
            })
        })?;
        Ok(glances.into_inner())
    }

    /// Decides every test, and publishes what passed.
    pub fn run(&self, glances: &Glances) -> anyhow::Result<()> {
        self.publisher.recover()?;
        if self.snapshot.tests.is_empty() {
            return Ok(());
        }
        let ledger = self.store.ledger(&self.snapshot.project.root);
        let unsettled = Mutex::new(Vec::new());
        let positions: Vec<_> = (0..self.snapshot.tests.len()).collect();
        let observer = |test: &str, evaluation: &Evaluation| self.observe(test, evaluation);
        self.with_workshop(self.mode(), Haste::Thorough, &observer, |shop| {
            let unknown_runners = self.recall_runners(shop, &ledger);
            let keys = TestKeys::new(self.session.settings.engine, shop);
            in_parallel(&positions, self.workers(), |&position| {
                read_ahead(&self.snapshot.tests[position..]);
                let test = &self.snapshot.tests[position];
                let engine = stages::engine_of(test, self.session.settings.engine);
                let name = page_name(test, engine);
                let trial = Trial { round: self, shop, position, test, engine, glance: glances.get(&position) };
                if let Some(page) = trial.decide(&keys, &ledger, &name) {
                    unsettled.lock().push((name, page));
                }
            })?;
            self.remember_runners(&unknown_runners, &ledger);
            Ok(())
        })?;

        // By now most files are old enough for their metadata to be trusted, which spares the next run reading them.
        for (name, mut page) in unsettled.into_inner() {
            let receipt = &mut page.summary.receipt;
            if let Some(confirmed) = receipt.as_ref().and_then(|receipt| self.publisher.confirm(receipt)) {
                *receipt = Some(confirmed);
            }
            ledger.put(&name, &page);
        }
        self.shared_nodes.lock().drain(..).for_each(|(name, key)| ledger.put_shared(name, key));
        if let Err(error) = ledger.save() {
            self.tally.emit(&[Event::Warning { message: &format!("the cache cannot be written: {error}") }]);
        }
        let Settings { engine, cache_bytes, .. } = self.session.settings;
        if self.snapshot.tests.iter().all(|test| stages::engine_of(test, engine) == Engine::Runner) {
            self.store.set_aside(cache_bytes)?;
        }
        Ok(())
    }
}

/// Reads the files of a test further down the list. A file's profiles stand side by side, so if each test read its
/// own, one worker would wait for another at every file.
fn read_ahead(tests: &[Test]) {
    const DISTANCE: usize = 32;
    if let Some([before, test, ..]) = tests.get(DISTANCE..)
        && !Arc::ptr_eq(&before.target, &test.target)
    {
        let _ = test.target.inputs();
    }
}

/// `None` if the test was cancelled.
pub(super) fn settled(result: Result<Tested, Stopped>) -> Option<Tested> {
    result.map_or_else(|stopped| stopped.judgement().map(Tested::from), Some)
}

struct Trial<'a> {
    round: &'a Round<'a>,
    shop: &'a Workshop<'a>,
    position: usize,
    test: &'a Test,
    engine: Engine,
    glance: Option<&'a Judgement>,
}

impl Trial<'_> {
    /// Returns the page to write, if there is a new one.
    fn decide(&self, keys: &TestKeys, ledger: &Ledger, name: &str) -> Option<Page<Remembered>> {
        let (Self { round, test, .. }, started) = (self, Instant::now());
        round.tally.cancel.check().ok()?;
        let settings = &round.session.settings;
        let key = keys.of(test);
        let page = key
            .filter(|_| !settings.force && settings.show.is_none())
            .and_then(|key| ledger.get::<Remembered>(name, key));
        if let Some(mut page) = page.filter(|page| self.disagreement(&page.summary.judgement).is_none()) {
            let receipt = page.summary.receipt.as_ref().map(|receipt| round.publisher.confirm(receipt));
            if receipt != Some(None) {
                self.report_remembered(&page, started);
                let receipt = receipt.flatten();
                return (std::mem::replace(&mut page.summary.receipt, receipt) != page.summary.receipt).then_some(page);
            }
        }
        self.build(key, started)
    }

    fn report_remembered(&self, page: &Page<Remembered>, started: Instant) {
        let (tally, test) = (self.round.tally, &self.test.id);
        let nodes = page.nodes.iter().map(|(stage, key)| Event::Node {
            test,
            stage,
            status: Status::Cached,
            key: *key,
            ms: 0.0,
        });
        tally.emit(&nodes.collect::<Vec<_>>());
        tally.decide(self.position, &page.summary.judgement, self.engine, true, started.elapsed());
    }

    fn build(&self, key: Option<Key>, started: Instant) -> Option<Page<Remembered>> {
        let Self { round, shop, test, .. } = self;
        let (tally, settings) = (round.tally, &round.session.settings);
        tally.emit(&[Event::Started { test: &test.id }]);
        let observer = |test: &str, evaluation: &Evaluation| round.observe(test, evaluation);
        let walk = Walk::new(shop.engine, &observer, &test.id);
        let mut tested = settled(stages::test(&walk, shop, test, self.engine))?;
        if let Some(fault) = self.disagreement(&tested.judgement) {
            tested = fault.into();
        }
        if let Some(show) = &settings.show {
            self.show(show, &tested, &Walk::new(shop.engine, &observer, &test.id));
        }

        // Published first, so that whoever reads the verdict finds the files.
        let closure = tested.closure.as_ref().filter(|_| settings.engine == Engine::Driver);
        let published = closure.map(|closure| round.publish(&test.id, closure));
        tally.decide(self.position, &tested.judgement, self.engine, walk.was_cached(), started.elapsed());
        let (receipt, path) = published.map_or(Some(None), |published| published.map(Some))?.unzip();
        if let Some(path) = &path.flatten() {
            tally.emit(&[Event::Published { test: &test.id, path }]);
        }
        let lasts = matches!(tested.judgement.verdict, Verdict::Pass | Verdict::Fail | Verdict::Error | Verdict::Skip);
        let summary = Remembered { judgement: tested.judgement, receipt };
        Some(Page { key: key.filter(|_| lasts)?, nodes: walk.into_nodes()?, summary })
    }

    /// The verdict to give instead, if the runner came to another result.
    fn disagreement(&self, judgement: &Judgement) -> Option<Judgement> {
        let glance = self.glance.filter(|glance| glance.state.is_some() && judgement.state.is_some())?;
        let result = |of: &Judgement| format!("{} {:?} {:?}", of.verdict.name(), of.message, of.state);
        let (runner, driver) = (result(glance), result(judgement));
        let text =
            format!("a fault in hackbuild: the runner and the driver disagree\nrunner: {runner}\ndriver: {driver}");
        (runner != driver).then(|| Judgement::new(Verdict::Lost, &text))
    }

    /// What `run` shows besides the verdict.
    fn show(&self, show: &Show, tested: &Tested, walk: &Walk) {
        let (tally, test) = (self.round.tally, &self.test.id);
        let inspect = |total| {
            let Some(inspection) = Inspection::of(walk, self.shop, self.test, total, show.last_steps)? else {
                return Ok(());
            };
            tally.emit(&inspection.steps.iter().map(|step| Event::Step { test, step }).collect::<Vec<_>>());
            show.screen
                .iter()
                .try_for_each(|path| fs_err::write(path, &inspection.screen))
                .map_err(|error| Fault::from(error).into())
        };
        let state = tested.judgement.state.as_ref().filter(|_| show.last_steps > 0 || show.screen.is_some());
        if let Some(failure) = state.and_then(|state| inspect(state.steps).err()).and_then(Stopped::judgement) {
            tally.fault(&format!("cannot show the run of {test}: {}", failure.message));
        }
        if !tested.output.is_empty() {
            tally.emit(&[Event::Output { test, text: &tested.output }]);
        }
    }
}
