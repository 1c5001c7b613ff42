//! The verdicts that a test can get, and the engines that can give them.

use serde::{Deserialize, Serialize};

/// The outcome of a test, in one word. `docs/commands.md` says what each verdict means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Pass,
    Fail,
    Error,
    Crash,
    Timeout,
    Skip,
    Lost,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Skip => "skip",
            Self::Lost => "lost",
        }
    }

    /// Returns whether this verdict makes a round fail.
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Pass | Self::Skip)
    }
}

/// The executable that gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The program's own executable, which the full build makes.
    Driver,
    /// The model, compiled once so that it takes its program at run time.
    Runner,
}

/// A test as a round announces it.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedTest {
    /// The test's name in reports, such as `hack16/gcd`.
    pub name: String,
    /// The engine whose verdict counts for the test.
    pub engine: Engine,
}

pub type TestList = std::sync::Arc<[ListedTest]>;
