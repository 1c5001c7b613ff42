//! Evaluates one node: from the cache if it can, and once however many tests ask for it.

use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Cancel, Description, Fault, Key, Node, Origin, Outcome};

/// Where outcomes are kept between builds.
pub trait Cache: Sync {
    /// The whole outcome, checked. Damage is a miss; an error means that the cache cannot be used at all.
    fn get(&self, key: Key) -> anyhow::Result<Option<Outcome>>;

    fn put(&self, description: &Description, outcome: &Outcome) -> anyhow::Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Cached,
    /// Runs every node, and compares its outcome with the cached one.
    Forced,
    /// Runs every node and leaves the cache alone, so it never waits for the index.
    Uncached,
    /// Starts no process and stores nothing.
    Dry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ran,
    Cached,
    Remote,
    Failed,
    Cancelled,
}

pub struct Evaluation {
    pub description: Description,
    pub key: Key,
    pub elapsed: Duration,
    pub status: Status,
    pub result: Result<Outcome, Fault>,
    /// Whether the same inputs will always give this result.
    pub pure: bool,
    /// Whether it came from a cache, here or on a server.
    pub reused: bool,
    /// The outputs that a forced run found to differ from the cached ones.
    pub differing: Vec<String>,
}

#[derive(Clone)]
struct Landing {
    outcome: Outcome,
    status: Status,
    pure: bool,
    fetched: bool,
    differing: Vec<String>,
}

type Flight = Arc<OnceLock<Result<Landing, Fault>>>;

pub struct Engine<'a> {
    cache: &'a dyn Cache,
    mode: Mode,
    cancel: &'a Cancel,
    /// Nodes being evaluated, and those whose result the cache cannot give back.
    flights: Mutex<HashMap<Key, Flight>>,
    already_forced: Mutex<HashSet<Key>>,
}

impl<'a> Engine<'a> {
    pub fn new(cache: &'a dyn Cache, mode: Mode, cancel: &'a Cancel) -> Self {
        Self { cache, mode, cancel, flights: Mutex::default(), already_forced: Mutex::default() }
    }

    pub fn evaluate(&self, node: &dyn Node) -> Evaluation {
        let started = Instant::now();
        let description = node.describe();
        let key = description.key();
        let _span = tracing::info_span!("node", stage = description.stage, %key).entered();

        let flight = self.flights.lock().entry(key).or_default().clone();
        let mut led = false;
        let landing = flight.get_or_init(|| {
            led = true;
            self.look_up_or_run(node, &description, key)
        });
        let pure = landing.as_ref().is_ok_and(|landing| landing.pure);
        if led && pure {
            // Holding every outcome would hold every executable in memory.
            self.flights.lock().remove(&key);
        }

        let (status, result, differing) = match landing.clone() {
            Ok(landing) if led => (landing.status, Ok(landing.outcome), landing.differing),
            Ok(landing) if pure && self.mode != Mode::Dry => (Status::Cached, Ok(landing.outcome), Vec::new()),
            Ok(landing) => (landing.status, Ok(landing.outcome), Vec::new()),
            Err(Fault::Cancelled) => (Status::Cancelled, Err(Fault::Cancelled), Vec::new()),
            Err(fault) => (Status::Failed, Err(fault), Vec::new()),
        };
        let reused = status == Status::Cached || landing.as_ref().is_ok_and(|landing| landing.fetched);
        tracing::info!(?status);
        Evaluation { description, key, elapsed: started.elapsed(), status, result, pure, reused, differing }
    }

    fn look_up_or_run(&self, node: &dyn Node, description: &Description, key: Key) -> Result<Landing, Fault> {
        self.cancel.check()?;
        let forced = self.mode == Mode::Forced && self.already_forced.lock().insert(key);
        let cached = if self.mode == Mode::Uncached { None } else { self.cache.get(key)? };
        let cached = match cached {
            Some(outcome) if !forced => {
                return Ok(Landing {
                    outcome,
                    status: Status::Cached,
                    pure: true,
                    fetched: false,
                    differing: Vec::new(),
                });
            }
            other => other,
        };
        if self.mode == Mode::Dry && node.is_external() {
            return Err(Fault::Unbuilt);
        }

        let computed = node.run()?;
        if computed.pure && matches!(self.mode, Mode::Cached | Mode::Forced) {
            self.cache.put(description, &computed.outcome)?;
        }
        let status = match (computed.origin, computed.outcome.status) {
            (Origin::Here, 0) => Status::Ran,
            (Origin::Here, _) => Status::Failed,
            _ => Status::Remote,
        };
        let fetched = computed.origin == Origin::RemoteCache;
        let differing = cached.map(|cached| differing(&cached, &computed.outcome)).unwrap_or_default();
        Ok(Landing { outcome: computed.outcome, status, pure: computed.pure, fetched, differing })
    }
}

fn differing(old: &Outcome, new: &Outcome) -> Vec<String> {
    let added = new.outputs.keys().filter(|name| !old.outputs.contains_key(*name));
    let changed = old.outputs.keys().filter(|name| old.outputs.get(*name) != new.outputs.get(*name));
    let status = (old.status != new.status).then(|| "exit status".to_owned());
    changed.chain(added).cloned().chain(status).collect()
}
