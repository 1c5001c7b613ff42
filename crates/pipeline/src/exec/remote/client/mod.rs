//! One round's use of the servers: what to ask them, what to believe, and when to stop asking.
//! Whatever goes wrong there, the answer is to do the work here.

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

use self::job::ToolTrees;
use self::server::{Reply, Server};
use super::{Address, Servers, Warn};
use crate::exec::{Action, Run};
use hackbuild_engine::graph::{Cancel, Computed, Fault, Origin, Outcome};
use hackbuild_toolchain::Toolchain;

/// How often a wait for the network looks whether the build was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

/// Making one starts no thread and opens no connection.
pub struct Remote {
    settings: Arc<Servers>,
    /// `None` if the round needs neither Sail nor the C compiler.
    tools: Option<Arc<Toolchain>>,
    force: bool,
    warn: Warn,
    warned: AtomicBool,
    given_up: Mutex<HashSet<Use>>,
    tool_trees: Option<ToolTrees>,
    has_kept_frontend: AtomicBool,
    link: OnceLock<Reply<Link>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    LookUp,
    File,
    /// By the action's subject: workers that lack our C compiler can still run Sail.
    Execute(&'static str),
}

struct Link {
    runtime: Runtime,
    cache: Server,
    /// If it is another server than the cache.
    exec: Option<Server>,
}

impl Remote {
    /// With `force`, no result is looked up.
    pub fn new(
        settings: Arc<Servers>,
        tools: Option<Arc<Toolchain>>,
        force: bool,
        warn: Warn,
    ) -> Self {
        let (warned, given_up, link, has_kept_frontend) = Default::default();
        let tool_trees = tools
            .clone()
            .map(|tools| ToolTrees::new(tools, settings.clone()));
        Self {
            settings,
            tools,
            force,
            warn,
            warned,
            given_up,
            tool_trees,
            has_kept_frontend,
            link,
        }
    }

    /// The result that the remote cache has for `action`, or else that of `run`, which is then filed there.
    pub fn share(&self, action: &Action, cancel: &Cancel, run: Run) -> Result<Computed, Fault> {
        let entry = results::Entry::new(action, self.tools.as_deref());
        if !self.force {
            let found = self.attempt(Use::LookUp, cancel, async |server, _| {
                server.look_up(&entry, action).await
            })?;
            if let Some(computed) = believed(action, found.flatten(), Origin::RemoteCache) {
                return Ok(computed);
            }
        }
        let computed = run()?;
        if computed.pure && !self.settings.read_only {
            // Cancelling the upload must not cost the local cache a finished result.
            let _ = self.attempt(Use::File, cancel, async |server, _| {
                server.file(&entry, &computed.outcome).await
            });
        }
        Ok(computed)
    }

    /// Runs `action` on a worker, or else `here`. A crash or a timeout is always judged here.
    pub fn execute(&self, action: &Action, cancel: &Cancel, here: Run) -> Result<Computed, Fault> {
        let Some(address) = &self.settings.exec else {
            return here();
        };
        let Some(tool_trees) = self
            .tool_trees
            .as_ref()
            .filter(|_| action.program.needs_tools())
        else {
            if !self.has_kept_frontend.swap(true, Ordering::Relaxed) {
                (self.warn)(
                    "a frontend runs on this machine, in its sandbox, and never on a worker; only its results are shared",
                );
            }
            return here();
        };
        let execute = async |server: &Server, cache: &Server| {
            server
                .execute(cache, &tool_trees.job(action)?, action)
                .await
        };
        let Some(outcome) = self.attempt(Use::Execute(action.program.kind()), cancel, execute)?
        else {
            return here();
        };
        if let Some(computed) = believed(action, outcome, Origin::RemoteWorker) {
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

    /// Gives `work` the server for that use, and the cache. `None` if the server could not do it, now or earlier in the round.
    fn attempt<T>(
        &self,
        using: Use,
        cancel: &Cancel,
        work: impl AsyncFnOnce(&Server, &Server) -> Reply<T>,
    ) -> Result<Option<T>, Fault> {
        cancel.check()?;
        let executes = matches!(using, Use::Execute(_));
        let address = self
            .settings
            .exec
            .as_ref()
            .filter(|_| executes)
            .unwrap_or(&self.settings.cache);
        let abandoned = || self.given_up.lock().contains(&using);
        if abandoned() {
            return Ok(None);
        }
        let reply = self
            .link
            .get_or_init(|| Link::new(&self.settings))
            .as_ref()
            .map_err(Status::clone);
        let reply = reply.and_then(|link| {
            let server = link
                .exec
                .as_ref()
                .filter(|_| executes)
                .unwrap_or(&link.cache);
            let unwanted = async {
                while !cancel.is_cancelled() && !server.is_down() {
                    tokio::time::sleep(CANCEL_POLL).await;
                }
            };
            let _span = tracing::info_span!("remote", to = using.verb()).entered();
            let reply = link.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = unwanted => Ok(None),
                    reply = work(server, &link.cache) => reply.map(Some),
                }
            });
            // A server whose workers are all busy says `Unavailable`, and its cache still works.
            if let Some(status) = reply
                .as_ref()
                .err()
                .filter(|status| !executes || status.code() != Code::Unavailable)
            {
                server.note(status);
            }
            reply
        });
        reply.or_else(|status| {
            // These concern one result. Anything else would only happen again.
            if !matches!(
                status.code(),
                Code::NotFound | Code::DataLoss | Code::OutOfRange
            ) {
                self.given_up.lock().insert(using);
            }
            self.warn_once(
                address,
                &format!("cannot {}: {}", using.verb(), server::explain(&status)),
            );
            Ok(None)
        })
    }

    fn warn_once(&self, address: &Address, trouble: &str) {
        let trouble = self.settings.headers.redact(trouble);
        tracing::info!(%address, trouble);
        if !self.warned.swap(true, Ordering::Relaxed) {
            (self.warn)(&format!(
                "{address}: {trouble}; what the server does not supply is built here"
            ));
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // A plain drop would wait for a name look-up that hangs.
        if let Some(Ok(link)) = self.link.take() {
            link.runtime.shutdown_background();
        }
    }
}

impl Use {
    fn verb(self) -> &'static str {
        match self {
            Self::LookUp => "fetch a result",
            Self::File => "store a result",
            Self::Execute(_) => "run an action",
        }
    }
}

impl Link {
    fn new(settings: &Servers) -> Reply<Self> {
        // The one thread serves the sockets. Requests are driven by the threads that wait for them.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let entered = runtime.enter();
        let cache = Server::new(&settings.cache, settings)?;
        let exec = settings
            .exec
            .as_ref()
            .filter(|exec| **exec != settings.cache);
        let exec = exec
            .map(|address| Server::new(address, settings))
            .transpose()?;
        drop(entered);
        Ok(Self {
            runtime,
            cache,
            exec,
        })
    }
}

/// An outcome from elsewhere counts only if it could have been cached here.
fn believed(action: &Action, outcome: Option<Outcome>, origin: Origin) -> Option<Computed> {
    let whole = |outcome: &Outcome| {
        outcome.status != 0
            || action.outputs.iter().all(|name| {
                outcome
                    .outputs
                    .get(*name)
                    .is_some_and(|file| action.is_written(file.bytes()))
            })
    };
    let outcome = outcome.filter(|outcome| whole(outcome) && (action.is_pure)(outcome))?;
    Some(Computed {
        outcome,
        pure: true,
        origin,
    })
}
