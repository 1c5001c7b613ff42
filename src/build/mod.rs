//! A round: plan the tests, evaluate each, publish what passed, report.

mod check;
mod forecast;
mod round;
mod runners;
mod trial;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use forecast::{Forecast, Prospect, TestForecast};
use parking_lot::Mutex;
pub use round::Round;
pub use trial::Glances;

use crate::exec::remote;
pub use crate::project::{Selection, Snapshot};
use crate::report::{Ending, Event, Plan, Reporter, Roster, Tally};
use crate::stages::{self, Options, Runners};
use crate::store::Layout;
use crate::toolchain::{self, Progress, Toolchain};
use crate::verdict::Engine;

/// How to build, as the command line and the environment say.
pub struct Settings {
    pub options: Options,
    /// The engine whose verdict counts.
    pub engine: Engine,
    pub jobs: usize,
    pub force: bool,
    pub fail_fast: bool,
    pub cache: Layout,
    pub cache_bytes: u64,
    pub remote: Option<remote::Settings>,
    /// Said once, after the first plan.
    pub warning: Mutex<Option<String>>,
    /// For `run`, which shows more than the verdict.
    pub show: Option<Show>,
}

pub struct Show {
    pub last_steps: u64,
    pub screen: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Haste {
    /// Keeps the tools of an earlier round unchecked, and waits for no network.
    Urgent,
    Thorough,
}

/// What lasts from one round to the next.
pub struct Session {
    pub settings: Settings,
    pub reporter: Arc<Reporter>,
    tools: Mutex<Option<Arc<Toolchain>>>,
    runners: Runners,
}

impl Session {
    pub fn new(settings: Settings, reporter: Reporter) -> Self {
        Self { settings, reporter: reporter.into(), tools: Mutex::default(), runners: Runners::default() }
    }

    /// Announces the tests of `snapshot`.
    pub fn begin(&self, snapshot: &Snapshot) -> Arc<Tally> {
        self.begin_with(snapshot, self.roster(snapshot))
    }

    pub fn roster(&self, snapshot: &Snapshot) -> Roster {
        snapshot.tests.iter().map(|test| (test.id.clone(), stages::engine_of(test, self.settings.engine))).collect()
    }

    pub fn begin_with(&self, snapshot: &Snapshot, tests: Roster) -> Arc<Tally> {
        let plan = Plan {
            tests,
            model: snapshot.model.origin(),
            sampled: snapshot.sampled,
            fail_fast: self.settings.fail_fast,
        };
        let tally = Tally::begin(self.reporter.clone(), plan);
        if let Some(message) = &self.settings.warning.lock().take() {
            tally.emit(&[Event::Warning { message }]);
        }
        for message in snapshot.notes.iter() {
            tally.emit(&[Event::Note { message }]);
        }
        tally.into()
    }

    /// The tools, installed if need be.
    fn tools(&self, progress: &dyn Progress, haste: Haste) -> anyhow::Result<Arc<Toolchain>> {
        let known = self.tools.lock().clone();
        if let Some(tools) = known.filter(|tools| haste == Haste::Urgent || tools.is_current()) {
            return Ok(tools);
        }
        let _span = tracing::info_span!("toolchain").entered();
        let tools = Arc::new(Toolchain::resolve(&toolchain::Settings::from_env()?, progress)?);
        Ok(self.tools.lock().insert(tools).clone())
    }
}

/// Stops a round because the user is leaving. If work that cannot be cancelled, such as a download, holds up the
/// exit for long, the process ends from here.
pub fn interrupt(tally: &Arc<Tally>) {
    const GRACE: Duration = Duration::from_secs(3);
    tally.stop(Ending::Interrupted);
    let tally = tally.clone();
    std::thread::spawn(move || {
        std::thread::sleep(GRACE);
        tally.close();
        std::process::exit(130)
    });
}
