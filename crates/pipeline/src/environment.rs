//! What the stages can use while they run: the installed tools, and the ways to start a process.

mod tools;
mod worker;

use std::collections::HashMap;
use std::ops::BitOr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec::remote::Remote;
use hackbuild_engine::exec::{Action, ForkServers, Local, Program, Slots, Tool};
use hackbuild_engine::graph::{
    self, CacheMode, Cancel, Client, Computed, Domain, Fault, Id, NodeCache, Outcome,
};
use hackbuild_engine::store::{Clock, Layout, Store};
use hackbuild_formats::bundled::BundledSail;
use hackbuild_toolchain::Toolchain;
use parking_lot::Mutex;

use self::tools::ToolchainTool;
pub(crate) use self::tools::{SandboxedPrograms, ToolKind};
use crate::artifact::Artifact;
use crate::frontend::programs::FrontendPrograms;
use crate::frontend::{BUILD_STAGE, WARM_UP_STAGE};
use crate::result::Stopped;

/// The shortest timeout for shared work. A `--timeout` that was chosen for one small program must
/// not cut short the work that many tests wait for.
const LEAST_SHARED_TIMEOUT: Duration = Duration::from_secs(60);

pub type Handle<T> = graph::Handle<Environment, T>;
pub type Node = graph::PlannedNode<Environment>;
pub(crate) type Context<'a> = graph::Context<'a, Environment>;
pub(crate) type Resolved<I> = graph::Resolved<Environment, I>;
pub(crate) type StageInfo = graph::StageInfo<Environment>;

/// Describes a stage that needs no tool, and is so cheap that its result is not cached.
pub(crate) const UNCACHED_STAGE: StageInfo = StageInfo {
    name: None,
    cost: 0,
    needs: Needs::NOTHING,
};

/// Describes a stage that runs a runner once.
pub(crate) const RUNNER_STAGE: StageInfo = StageInfo {
    name: Some("runner"),
    cost: 1,
    needs: Needs::NOTHING,
};

#[derive(Clone)]
pub struct Environment {
    pub sail: BundledSail,
    /// Identifies the code that decides which outcomes of a process may be cached. It is in the key
    /// of every process.
    pub purity_rules: Digest,
    /// `None` if no test has needed Sail or the C compiler yet, or if they are not available.
    pub tools: Option<Arc<Toolchain>>,
    pub programs: Arc<FrontendPrograms>,
    /// How long one process of a test may run.
    pub timeout: Duration,
    /// Whether the tests must not be able to affect each other's results. If so, work that fails in
    /// a way that other work could have caused, such as by a timeout, is tried again with nothing
    /// else running.
    pub isolates_tests: bool,
    pub executors: Arc<Executors>,
    pub store: Arc<Store>,
    /// This is set only once the runner's verdicts are out, so that those verdicts never wait for
    /// the network.
    pub remote: Arc<OnceLock<Remote>>,
    /// Counts the processes that are started on this machine.
    pub processes: Arc<AtomicUsize>,
}

impl Environment {
    /// Returns a client for work outside any session, whose cache is the empty folder `cache`. The
    /// folder must be deleted afterwards, because the keys in it identify no version of hackbuild.
    pub fn temporary_client(
        sail: BundledSail,
        tools: Option<Arc<Toolchain>>,
        cache: &Path,
    ) -> Arc<Client<Self>> {
        let identity = Digest::of(b"temporary");
        let store = Arc::new(Store::open(&Layout::under(cache), Clock::system()));
        let environment = Self {
            sail,
            purity_rules: identity,
            tools,
            programs: Arc::default(),
            timeout: Duration::from_secs(600),
            isolates_tests: false,
            executors: Arc::new(Executors::new(Slots::new(1))),
            store: store.clone(),
            remote: Arc::default(),
            processes: Arc::default(),
        };
        let cache = NodeCache::new(store, CacheMode::Normal);
        Arc::new(Client::new(environment, cache, identity))
    }
}

/// The state for running processes, which lasts from one round to the next.
pub struct Executors {
    slots: Slots,
    forks: ForkServers,
    /// Whether each frontend has timed out while running alone, by the id of the node that holds
    /// its files.
    hanging_frontends: Mutex<HashMap<Id, Arc<AtomicBool>>>,
}

impl Executors {
    pub fn new(slots: Slots) -> Self {
        Self {
            slots,
            forks: ForkServers::default(),
            hanging_frontends: Mutex::default(),
        }
    }

    /// Forgets which frontends have hung, because the programs that they start have changed.
    pub fn forget_hanging_frontends(&self) {
        self.hanging_frontends.lock().clear();
    }
}

/// The installed programs on which a node's result can depend.
#[derive(Clone, Copy, PartialEq)]
pub struct Needs {
    /// Sail, z3 and the C compiler.
    pub tools: bool,
    /// The programs that a frontend starts.
    pub frontend: bool,
}

impl Needs {
    pub const NOTHING: Self = Self {
        tools: false,
        frontend: false,
    };
    pub const TOOLS: Self = Self {
        tools: true,
        frontend: false,
    };
    pub const FRONTEND: Self = Self {
        tools: false,
        frontend: true,
    };
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            tools: self.tools || other.tools,
            frontend: self.frontend || other.frontend,
        }
    }
}

impl Domain for Environment {
    type Error = Stopped;
    type Artifact = Artifact;
    type Needs = Needs;

    fn is_fault(error: &Stopped) -> bool {
        matches!(error, Stopped::Fault(_))
    }

    fn timeout(&self, node: &Node) -> Duration {
        let serves_many_tests = node.owner.is_shared()
            || matches!(node.stage.name(), Some(BUILD_STAGE | WARM_UP_STAGE));
        if serves_many_tests {
            self.timeout.max(LEAST_SHARED_TIMEOUT)
        } else {
            self.timeout
        }
    }

    fn run_computation(
        &self,
        cancel: &Cancel,
        attempt: &dyn Fn() -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        match attempt() {
            Err(Fault::Timeout { .. }) if self.isolates_tests => {
                let _slot = self.executors.slots.take_alone(cancel)?;
                attempt()
            }
            result => result,
        }
    }
}

/// Lets a stage start processes.
pub(crate) trait RunActions {
    /// Returns the tools. Only a node that declares [`Needs::TOOLS`], or that depends on such a
    /// node, gets them, because the tools' identity is in the verdict cache's key of those nodes
    /// alone.
    fn tools(&self) -> Result<&Arc<Toolchain>, Fault>;

    /// Returns one of [`Self::tools`], in the form that an action needs.
    fn tool(&self, kind: ToolKind) -> Result<Arc<dyn Tool>, Fault> {
        let toolchain = self.tools()?.clone();
        Ok(Arc::new(ToolchainTool { kind, toolchain }))
    }

    /// Returns the outcome of `action` from a cache, or else runs the action.
    fn perform(&self, action: Action) -> Result<Outcome, Fault>;

    /// Like [`Self::perform`], for a command of the frontend whose files the node `frontend` holds.
    fn perform_for_frontend(&self, frontend: Id, action: Action) -> Result<Outcome, Fault>;
}

impl RunActions for Context<'_> {
    fn tools(&self) -> Result<&Arc<Toolchain>, Fault> {
        match &self.environment().tools {
            Some(tools) if self.node().stage.needs().tools => Ok(tools),
            _ => Err(Fault::Broken("it needs Sail and a C compiler".into())),
        }
    }

    fn perform(&self, action: Action) -> Result<Outcome, Fault> {
        perform(self, action, &AtomicBool::new(false))
    }

    fn perform_for_frontend(&self, frontend: Id, action: Action) -> Result<Outcome, Fault> {
        let hangs = self
            .environment()
            .executors
            .hanging_frontends
            .lock()
            .entry(frontend)
            .or_default()
            .clone();
        perform(self, action, &hangs)
    }
}

fn perform(context: &Context, action: Action, tool_hangs: &AtomicBool) -> Result<Outcome, Fault> {
    let environment = context.environment();
    let action = &Action {
        timeout: context.timeout(),
        purity_rules: environment.purity_rules,
        ..action
    };
    let cancel = context.cancel();
    let local = Local {
        scratch: &environment.store.scratch,
        cancel,
        slots: &environment.executors.slots,
        forks: &environment.executors.forks,
        processes: &environment.processes,
    };
    let run_here = || {
        if environment.isolates_tests || matches!(action.program, Program::User(_)) {
            local.execute_with_retry(action, environment.isolates_tests, tool_hangs)
        } else {
            local.execute(action)
        }
    };
    context.cached(action.describe(), &|| {
        if context.is_dry_run() {
            return Err(Fault::Unbuilt);
        }
        match environment.remote.get() {
            Some(remote) if !action.stays_local => remote.share(action, cancel, &|| {
                // A server must not keep what was made from an impure result, just as the local
                // cache must not.
                let computed = remote.execute(action, cancel, &run_here)?;
                Ok(Computed {
                    pure: computed.pure && context.has_pure_inputs(),
                    ..computed
                })
            }),
            _ => run_here(),
        }
    })
}

/// Declares a stage's output that consists of the files which a process wrote.
macro_rules! file_output {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone)]
        pub struct $name(pub hackbuild_engine::graph::Outcome);

        impl hackbuild_engine::graph::FileOutput for $name {
            fn from_files(files: hackbuild_engine::graph::Outcome) -> Self {
                Self(files)
            }

            fn files(&self) -> &hackbuild_engine::graph::Outcome {
                &self.0
            }
        }
    };
}

pub(crate) use file_output;
