//! Shares results and work through a server of the Remote Execution API. `docs/remote.md` is the guide.

#[cfg(not(feature = "remote"))]
mod absent;
#[cfg(feature = "remote")]
mod client;
#[cfg_attr(
    not(feature = "remote"),
    expect(dead_code, reason = "only the client reads most settings")
)]
mod settings;

#[cfg(not(feature = "remote"))]
pub use absent::Remote;
#[cfg(feature = "remote")]
pub use client::Remote;
pub use settings::{Address, Headers, Servers};

/// Hears the one warning of a round.
pub type Warn = Box<dyn Fn(&str) + Send + Sync>;
