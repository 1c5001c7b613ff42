//! Decides what to ask the servers during one round, which results to accept, and when to stop
//! asking. Whatever goes wrong on a server, the work is done on this machine instead.

mod blobs;
mod execution;
mod job;
mod results;
mod server;
mod tree;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bazel_remote_apis::build::bazel::remote::execution::v2 as wire;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tonic::{Code, Status};

use self::job::{Job, ToolTrees};
use self::server::{Reply, Server};
use super::{Address, Servers, Warn, WorkerTask};
use crate::exec::{Action, Fallback, Program};
use crate::graph::{Cancel, Computed, Fault, Origin, Outcome};

/// How often a wait for the network checks whether the build was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

/// The client. It starts no thread and opens no connection until it is first used.
pub struct Remote {
    settings: Arc<Servers>,
    force: bool,
    warn: Warn,
    warned: AtomicBool,
    given_up: Mutex<HashSet<Operation>>,
    tool_trees: ToolTrees,
    has_warned_about_user_tools: AtomicBool,
    connections: OnceLock<Reply<Connections>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    LookUp,
    Store,
    /// Holds the program's name, because workers that cannot run one tool may still run another.
    Execute(&'static str),
}

struct Connections {
    runtime: Runtime,
    cache: Server,
    /// The execution server, or `None` if there is none or it is the same server as the cache.
    exec: Option<Server>,
}

impl Remote {
    /// Returns a client for one round. With `force`, results are stored but never looked up.
    pub fn for_round(settings: Arc<Servers>, force: bool, warn: Warn) -> Self {
        Self {
            settings,
            force,
            warn,
            warned: AtomicBool::new(false),
            given_up: Mutex::default(),
            tool_trees: ToolTrees::default(),
            has_warned_about_user_tools: AtomicBool::new(false),
            connections: OnceLock::new(),
        }
    }

    /// Returns the remote cache's result for `action`. If there is none, calls `run` and stores its
    /// result in the remote cache.
    pub fn share(
        &self,
        action: &Action,
        cancel: &Cancel,
        run: Fallback,
    ) -> Result<Computed, Fault> {
        let entry = results::Entry::new(action);
        if !self.force {
            let found = self.attempt(Operation::LookUp, cancel, async |server, _| {
                server.look_up(&entry, action).await
            })?;
            if let Some(computed) = accept(action, found.flatten(), Origin::RemoteCache) {
                return Ok(computed);
            }
        }
        let computed = run()?;
        if computed.pure && !self.settings.read_only {
            // The upload's error is ignored, so that a finished result still reaches the local
            // cache if the build is cancelled meanwhile.
            let _ = self.attempt(Operation::Store, cancel, async |server, _| {
                server.store(&entry, &computed.outcome).await
            });
        }
        Ok(computed)
    }

    /// Runs `action` on a worker if possible, and otherwise calls `here`. An action that crashes or
    /// times out on a worker is always run again on this machine.
    pub fn execute(
        &self,
        action: &Action,
        cancel: &Cancel,
        here: Fallback,
    ) -> Result<Computed, Fault> {
        let Some(address) = &self.settings.exec else {
            return here();
        };
        let (tool, task) = match &action.program {
            Program::Installed(tool) => (tool, WorkerTask::RunTool),
            Program::Built { built_by, .. } => (built_by, WorkerTask::RunBuiltProgram),
            Program::BuiltIn(_) => return here(),
            Program::User(_) => {
                if !self
                    .has_warned_about_user_tools
                    .swap(true, Ordering::Relaxed)
                {
                    (self.warn)(
                        "a frontend runs on this machine, in its sandbox, and never on a worker; \
                         only its results are shared",
                    );
                }
                return here();
            }
        };
        let execute = async |server: &Server, cache: &Server| {
            let tool_tree = self
                .tool_trees
                .get(&**tool, task, &self.settings.checksums)?;
            let job = Job::new(action, tool_tree, &self.settings)?;
            server.execute(cache, &job, action).await
        };
        let operation = Operation::Execute(action.program.name());
        let Some(outcome) = self.attempt(operation, cancel, execute)? else {
            return here();
        };
        if let Some(computed) = accept(action, outcome, Origin::RemoteWorker) {
            return Ok(computed);
        }
        let computed = here()?;
        if computed.pure {
            self.warn_once(
                address,
                &format!(
                    "{} crashed or timed out there, but not here",
                    action.subject()
                ),
            );
        }
        Ok(computed)
    }

    /// Calls `work` with the server that handles `operation` and with the cache server. Returns
    /// `None` if the operation failed, or if it was given up earlier in the round.
    fn attempt<T>(
        &self,
        operation: Operation,
        cancel: &Cancel,
        work: impl AsyncFnOnce(&Server, &Server) -> Reply<T>,
    ) -> Result<Option<T>, Fault> {
        cancel.check()?;
        let executes = matches!(operation, Operation::Execute(_));
        let address = match &self.settings.exec {
            Some(exec) if executes => exec,
            _ => &self.settings.cache,
        };
        if self.given_up.lock().contains(&operation) {
            return Ok(None);
        }
        let reply = self
            .connections
            .get_or_init(|| Connections::new(&self.settings))
            .as_ref()
            .map_err(Status::clone);
        let reply = reply.and_then(|connections| {
            let server = match &connections.exec {
                Some(exec) if executes => exec,
                _ => &connections.cache,
            };
            let abandoned = async {
                while !cancel.is_cancelled() && !server.is_down() {
                    tokio::time::sleep(CANCEL_POLL).await;
                }
            };
            let _span = tracing::info_span!("remote", to = operation.verb()).entered();
            let reply = connections.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = abandoned => Ok(None),
                    reply = work(server, &connections.cache) => reply.map(Some),
                }
            });
            // A server whose workers are all busy answers `Unavailable`, but its cache still works.
            if let Err(status) = &reply
                && !(executes && status.code() == Code::Unavailable)
            {
                server.record_failure(status);
            }
            reply
        });
        reply.or_else(|status| {
            // These codes concern only one result. Any other failure would happen again.
            if !matches!(
                status.code(),
                Code::NotFound | Code::DataLoss | Code::OutOfRange
            ) {
                self.given_up.lock().insert(operation);
            }
            self.warn_once(
                address,
                &format!("cannot {}: {}", operation.verb(), server::explain(&status)),
            );
            Ok(None)
        })
    }

    fn warn_once(&self, address: &Address, problem: &str) {
        let problem = self.settings.headers.redact(problem);
        tracing::info!(%address, problem);
        if !self.warned.swap(true, Ordering::Relaxed) {
            (self.warn)(&format!(
                "{address}: {problem}; what the server does not supply is built here"
            ));
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // Dropping the runtime normally would wait for a DNS lookup that hangs.
        if let Some(Ok(connections)) = self.connections.take() {
            connections.runtime.shutdown_background();
        }
    }
}

impl Operation {
    fn verb(self) -> &'static str {
        match self {
            Self::LookUp => "fetch a result",
            Self::Store => "store a result",
            Self::Execute(_) => "run an action",
        }
    }
}

impl Connections {
    fn new(settings: &Servers) -> Reply<Self> {
        // The runtime's only thread serves the sockets. Each request is driven by the thread that
        // waits for it.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let entered = runtime.enter();
        let cache = Server::new(&settings.cache, settings)?;
        let exec = match &settings.exec {
            Some(address) if *address != settings.cache => Some(Server::new(address, settings)?),
            _ => None,
        };
        drop(entered);
        Ok(Self {
            runtime,
            cache,
            exec,
        })
    }
}

/// Accepts an outcome from a server only if it could have been cached on this machine.
fn accept(action: &Action, outcome: Option<Outcome>, origin: Origin) -> Option<Computed> {
    let outcome = outcome?;
    let is_written = |name: &&str| {
        let file = outcome.outputs.get(*name);
        file.is_some_and(|file| action.is_written(file.bytes()))
    };
    let is_complete = outcome.status != 0 || action.outputs.iter().all(is_written);
    if !is_complete || !(action.is_pure)(&outcome) {
        return None;
    }
    Some(Computed {
        outcome,
        pure: true,
        origin,
    })
}
