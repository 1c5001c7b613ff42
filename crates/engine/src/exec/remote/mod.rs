//! Shares results and work through a server of the Remote Execution API. `docs/remote.md` is the
//! guide.

#[cfg(not(feature = "remote"))]
mod absent;
#[cfg(feature = "remote")]
mod client;
mod settings;
mod worker;

#[cfg(not(feature = "remote"))]
pub use absent::Remote;
#[cfg(feature = "remote")]
pub use client::Remote;
pub use settings::{Address, Headers, Servers};
pub use worker::{Checksum, Checksums, SetupError, WorkerFile, WorkerSetup, WorkerTask};

/// Receives warnings for the user. At most one problem with the servers is reported in a round.
pub type Warn = Box<dyn Fn(&str) + Send + Sync>;
