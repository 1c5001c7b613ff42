//! The error for a wrong command line or configuration.

/// Wrong usage or configuration, as opposed to a failure of hackbuild.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
