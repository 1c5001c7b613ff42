//! The counts at the end of a round, and the exit status that follows from them.

use std::fmt;

use hackbuild_project::verdict::Verdict;
use serde::Serialize;

/// The counts of a round. The counts of the seven verdicts add up to `expected`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub expected: usize,
    pub pass: usize,
    pub fail: usize,
    pub error: usize,
    pub crash: usize,
    pub timeout: usize,
    pub skip: usize,
    pub lost: usize,
    /// How many verdicts came from the cache.
    pub cached: usize,
    /// In `watch`, how many verdicts come from the runner because the tools of the full build are
    /// not available.
    pub unconfirmed: usize,
    /// How many processes were started.
    pub processes: usize,
    /// How many `error` events there were.
    pub faults: usize,
    pub interrupted: bool,
    /// In `watch`, whether a newer save ended the round. The tests that the round did not reach
    /// count as skipped.
    pub superseded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sample: Option<Sample>,
}

/// What a random sample of the tests says about all of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sample {
    /// How many tests the sample was drawn from.
    pub population: usize,
    pub seed: u64,
    /// The share that passed, among the tests that were not skipped. This is `None` if every test
    /// was skipped.
    pub rate: Option<f64>,
    /// The bounds of the 95% Wilson interval around `rate`.
    pub low: f64,
    pub high: f64,
}

impl Summary {
    /// Adds the counts of another round.
    pub(crate) fn add(&mut self, other: &Self) {
        self.expected += other.expected;
        self.pass += other.pass;
        self.fail += other.fail;
        self.error += other.error;
        self.crash += other.crash;
        self.timeout += other.timeout;
        self.skip += other.skip;
        self.lost += other.lost;
        self.cached += other.cached;
        self.unconfirmed += other.unconfirmed;
        self.processes += other.processes;
        self.faults += other.faults;
    }

    pub(crate) fn count(&mut self, verdict: Verdict) {
        let counter = match verdict {
            Verdict::Pass => &mut self.pass,
            Verdict::Fail => &mut self.fail,
            Verdict::Error => &mut self.error,
            Verdict::Crash => &mut self.crash,
            Verdict::Timeout => &mut self.timeout,
            Verdict::Skip => &mut self.skip,
            _ => &mut self.lost,
        };
        *counter += 1;
    }

    /// Returns the line of counts, in green if the round succeeded and in red otherwise.
    pub(crate) fn painted(&self) -> String {
        let colour = match self.exit_status() {
            0 => Verdict::Pass,
            _ => Verdict::Fail,
        };
        super::paint(colour, &self.to_string())
    }

    /// Returns 0 if at least one test passed and all the others were skipped, 130 after an
    /// interruption, 3 if hackbuild itself could not do its job, and 1 otherwise.
    pub fn exit_status(&self) -> u8 {
        if self.interrupted {
            130
        } else if self.lost > 0 || self.faults > 0 {
            3
        } else {
            u8::from(self.pass == 0 || self.pass + self.skip != self.expected)
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.pass, self.fail)?;
        let errors = if self.error == 1 { "error" } else { "errors" };
        let others = [
            (self.error, errors),
            (self.crash, "crashed"),
            (self.timeout, "timed out"),
            (self.skip, "skipped"),
            (self.lost, "lost"),
        ];
        for (count, kind) in others.into_iter().filter(|(count, _)| *count > 0) {
            write!(f, ", {count} {kind}")?;
        }
        write!(
            f,
            " ({} expected, {} from cache",
            self.expected, self.cached
        )?;
        if self.unconfirmed > 0 {
            write!(f, ", {} unconfirmed", self.unconfirmed)?;
        }
        f.write_str(")")
    }
}

impl Sample {
    pub(super) fn new(population: usize, seed: u64, passed: usize, judged: usize) -> Self {
        /// The normal quantile for 95%.
        const Z: f64 = 1.959_963_984_540_054;
        let passed = passed as f64;
        let judged = judged as f64;
        let rate = if judged > 0.0 {
            Some(passed / judged)
        } else {
            None
        };
        let centre = (passed + Z * Z / 2.0) / (judged + Z * Z);
        let half_width =
            Z * (passed * (1.0 - rate.unwrap_or(0.0)) + Z * Z / 4.0).sqrt() / (judged + Z * Z);
        Self {
            population,
            seed,
            rate,
            low: (centre - half_width).max(0.0),
            high: (centre + half_width).min(1.0),
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "sampled from {} tests with --seed {}: ",
            self.population, self.seed
        )?;
        let Some(rate) = self.rate else {
            return f.write_str("nothing was judged");
        };
        let [rate, low, high] = [rate, self.low, self.high].map(|share| share * 100.0);
        write!(
            f,
            "pass rate {rate:.1}% (95% Wilson interval {low:.1}% to {high:.1}%)"
        )
    }
}
