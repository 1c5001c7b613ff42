//! The ways in which running a node can end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;

use crate::digest::Blob;

/// The result of a node's work: an exit status, as a process has, and named outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub status: i32,
    pub outputs: BTreeMap<String, Blob>,
}

impl Outcome {
    pub fn new<const N: usize>(status: i32, outputs: [(&str, Blob); N]) -> Self {
        Self {
            status,
            outputs: outputs
                .into_iter()
                .map(|(name, blob)| (name.to_owned(), blob))
                .collect(),
        }
    }

    pub fn output(&self, name: &str) -> Result<&Blob, Fault> {
        self.outputs
            .get(name)
            .ok_or_else(|| Fault::Broken(format!("a result lacks its output `{name}`")))
    }
}

/// An outcome that did not come from the local cache.
pub struct Computed {
    pub outcome: Outcome,
    /// Whether the inputs alone caused the outcome, so that it may be cached.
    pub pure: bool,
    pub origin: Origin,
}

/// Where an outcome was computed or found.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Here,
    RemoteCache,
    RemoteWorker,
}

impl Computed {
    pub fn pure(outcome: Outcome) -> Self {
        Self {
            outcome,
            pure: true,
            origin: Origin::Here,
        }
    }
}

/// The status with which reports show a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ran,
    Cached,
    Remote,
    Failed,
    Cancelled,
}

/// Why a node has no outcome. None of these is ever cached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("cancelled")]
    Cancelled,
    #[error("{what} was still running after {}{said}", humantime::format_duration(*.limit))]
    Timeout {
        what: String,
        limit: Duration,
        /// The last lines of the process's output, each preceded by a newline.
        said: String,
    },
    /// A process died, or ended without what it had to produce.
    #[error("{0}")]
    Crash(String),
    /// hackbuild itself, an installed tool or the disk failed.
    #[error("{0}")]
    Broken(String),
    /// A dry run reached a node that would have to run.
    #[error("not built")]
    Unbuilt,
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(format!("{error:#}"))
    }
}

/// Tells work to stop. Clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<(), Fault> {
        if self.is_cancelled() {
            Err(Fault::Cancelled)
        } else {
            Ok(())
        }
    }
}
