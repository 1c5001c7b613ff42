//! The error for which the user, and not hackbuild, is to blame.

/// Wrong usage or configuration, as opposed to a failure of hackbuild.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
