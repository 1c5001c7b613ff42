//! Counts the verdicts of one round. Each expected test is counted exactly once, whatever becomes
//! of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hackbuild_engine::graph::Cancel;
use hackbuild_project::verdict::{Engine, ListedTest, TestList, Verdict};
use hackbuild_toolchain::Progress;
use parking_lot::Mutex;

use super::{Decided, DescribedResult, Event, Reporter, Sample, Summary};

/// The tests of a round.
pub struct Expected {
    pub tests: TestList,
    /// Names the model that the tests run on.
    pub model: String,
    /// If the tests are a random sample, the number of tests that it was drawn from, and the seed.
    pub sampled: Option<(usize, u64)>,
    pub fail_fast: bool,
}

/// The reason why a round ended. It decides what becomes of the tests that have no verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Complete,
    FailedFast,
    Interrupted,
    /// In `watch`, a newer save has started another round.
    Superseded,
}

/// Counts a round's verdicts and passes its events to the reporter. A round reports everything
/// through its tally, which can be shared between threads.
pub struct Tally {
    /// This is set when the round should stop.
    pub cancel: Cancel,
    /// How many processes the round has started.
    pub processes: Arc<AtomicUsize>,
    reporter: Arc<Reporter>,
    plan: Expected,
    count: Mutex<Count>,
}

struct Count {
    summary: Summary,
    /// Whether each test has been counted, in the order of [`Expected::tests`].
    decided: Vec<bool>,
    ending: Ending,
    /// Whether the summary has been shown.
    closed: bool,
    /// Whether the runner's verdicts count, because the full build cannot confirm them.
    lacks_full_build: bool,
}

impl Tally {
    /// Starts a round, and announces how many tests it expects.
    pub fn begin(reporter: Arc<Reporter>, plan: Expected) -> Self {
        let tally = Self::new(reporter, plan);
        tally.emit(&[Event::Plan {
            expected: tally.plan.tests.len(),
            model: &tally.plan.model,
        }]);
        tally
    }

    /// Returns a tally with no tests, for work that gives no verdict.
    pub fn uncounted(reporter: Arc<Reporter>) -> Self {
        Self::new(
            reporter,
            Expected {
                tests: [].into(),
                model: String::new(),
                sampled: None,
                fail_fast: false,
            },
        )
    }

    fn new(reporter: Arc<Reporter>, plan: Expected) -> Self {
        let expected = plan.tests.len();
        let summary = Summary {
            expected,
            ..Summary::default()
        };
        let decided = vec![false; expected];
        let count = Mutex::new(Count {
            summary,
            decided,
            ending: Ending::Complete,
            closed: false,
            lacks_full_build: false,
        });
        Self {
            cancel: Cancel::default(),
            processes: Arc::default(),
            reporter,
            plan,
            count,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.count.lock().closed
    }

    /// Shows the events, unless the summary has already been shown.
    pub fn emit(&self, events: &[Event]) {
        let mut count = self.count.lock();
        self.show(&mut count, events);
    }

    /// Reports that hackbuild could not do part of its job.
    pub fn fault(&self, message: &str) {
        let mut count = self.count.lock();
        count.summary.faults += 1;
        self.show(&mut count, &[Event::Error { message }]);
    }

    /// Notes that the full build is not available. From now on the runner's verdicts count, and are
    /// marked as unconfirmed.
    pub fn do_without_full_build(&self, why: &str) {
        let mut count = self.count.lock();
        count.lacks_full_build = true;
        let message = &format!("the runner's verdicts stay unconfirmed, as with `--quick`: {why}");
        self.show(&mut count, &[Event::Warning { message }]);
    }

    /// Reports a verdict on the test at index `test`. The first verdict from the engine that the
    /// plan names is counted. An earlier verdict from the other engine is shown as provisional, and
    /// any later verdict is ignored.
    pub fn decide(
        &self,
        test: usize,
        described: &DescribedResult,
        engine: Engine,
        cached: bool,
        took: Duration,
    ) {
        let mut count = self.count.lock();
        let ListedTest {
            name,
            engine: counting_engine,
        } = &self.plan.tests[test];
        if count.decided[test] {
            return;
        }
        let provisional = engine != *counting_engine && !count.lacks_full_build;
        let unconfirmed = engine != *counting_engine && count.lacks_full_build;
        let ms = took.as_micros() as f64 / 1000.0;
        let decided = Decided {
            test: name,
            described,
            engine,
            cached,
            provisional,
            unconfirmed,
            ms,
            annotation: None,
        };
        self.show(&mut count, &[Event::Verdict(decided)]);
        if !provisional {
            count.decided[test] = true;
            count.summary.count(described.verdict);
            count.summary.cached += usize::from(cached);
            count.summary.unconfirmed += usize::from(unconfirmed);
            if self.plan.fail_fast && described.verdict.is_bad() {
                self.stop_with(&mut count, Ending::FailedFast);
            }
        }
    }

    /// Asks the round to stop.
    pub fn stop(&self, ending: Ending) {
        self.stop_with(&mut self.count.lock(), ending);
    }

    /// Accounts for the tests that have no verdict, and returns the summary. Only the first call
    /// shows anything.
    pub fn close(&self) -> Summary {
        let mut count = self.count.lock();
        if count.closed {
            return count.summary.clone();
        }
        let ending = count.ending;
        let described = &match ending {
            Ending::Complete => DescribedResult::new(Verdict::Lost, "no verdict came"),
            Ending::FailedFast => DescribedResult::new(Verdict::Skip, "not finished: --fail-fast"),
            Ending::Interrupted | Ending::Superseded => {
                DescribedResult::new(Verdict::Skip, "not finished: interrupted")
            }
        };
        let mut events = Vec::new();
        for (test, ListedTest { name, engine }) in self.plan.tests.iter().enumerate() {
            if !std::mem::replace(&mut count.decided[test], true) {
                count.summary.count(described.verdict);
                let decided = Decided {
                    test: name,
                    described,
                    engine: *engine,
                    cached: false,
                    provisional: false,
                    unconfirmed: false,
                    ms: 0.0,
                    annotation: None,
                };
                // After a newer save, the next round judges these tests at once, so showing them as
                // skipped would only be noise.
                if ending != Ending::Superseded {
                    events.push(Event::Verdict(decided));
                }
            }
        }
        let summary = &mut count.summary;
        summary.processes = self.processes.load(Ordering::Relaxed);
        summary.interrupted = ending == Ending::Interrupted;
        summary.superseded = ending == Ending::Superseded;
        let judged = summary.expected - summary.skip;
        summary.sample = self
            .plan
            .sampled
            .map(|(population, seed)| Sample::new(population, seed, summary.pass, judged));
        let summary = summary.clone();
        events.push(Event::Summary(&summary));
        self.show(&mut count, &events);
        count.closed = true;
        summary
    }

    fn show(&self, count: &mut Count, events: &[Event]) {
        if !count.closed && !self.reporter.emit(events) {
            // A sink has failed, usually because its reader has gone, so further work is wasted.
            self.stop_with(count, Ending::Interrupted);
        }
    }

    fn stop_with(&self, count: &mut Count, ending: Ending) {
        // A failure under `--fail-fast` must not hide an earlier interruption or a newer save.
        if ending != Ending::FailedFast || count.ending == Ending::Complete {
            count.ending = ending;
        }
        self.cancel.cancel();
    }
}

impl Progress for Tally {
    fn note(&self, message: &str) {
        self.emit(&[Event::Note { message }]);
    }

    fn process_started(&self) {
        self.processes.fetch_add(1, Ordering::Relaxed);
    }

    fn is_interrupted(&self) -> bool {
        self.count.lock().ending == Ending::Interrupted
    }
}

#[cfg(test)]
mod tests;
