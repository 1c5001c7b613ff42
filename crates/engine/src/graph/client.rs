//! The party on whose behalf nodes are evaluated.

use std::time::Duration;

use super::{Domain, Evaluation, NodeCache, PlannedNode};
use crate::digest::Digest;

type Observer<D> = Box<dyn Fn(&PlannedNode<D>, &Evaluation, Duration) + Send + Sync>;

/// The environment, the cache and the observer with which a request's nodes run. If several
/// requests need one node, the client of the latest request is used.
pub struct Client<D: Domain> {
    pub environment: D,
    pub cache: NodeCache,
    /// Identifies the program's own code. It is part of the key of everything that
    /// [`Context::compute`] computes.
    ///
    /// [`Context::compute`]: super::Context::compute
    pub(super) code: Digest,
    pub(super) observer: Observer<D>,
}

impl<D: Domain> Client<D> {
    /// `code` must change whenever the code of a stage changes.
    pub fn new(environment: D, cache: NodeCache, code: Digest) -> Self {
        Self {
            environment,
            cache,
            code,
            observer: Box::new(|_, _, _| {}),
        }
    }

    /// Calls `observer` each time a node with a key ends, with the time that the node took.
    pub fn observed_by(
        self,
        observer: impl Fn(&PlannedNode<D>, &Evaluation, Duration) + Send + Sync + 'static,
    ) -> Self {
        Self {
            observer: Box::new(observer),
            ..self
        }
    }
}
