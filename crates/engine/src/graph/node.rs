//! The shape of a graph, as the scheduler sees it: nodes that point at their inputs.

use std::sync::Arc;

use serde::Serialize;

use crate::digest::Digest;

/// The Merkle hash of a node: its owner, its stage, its parameters and the ids of its inputs.
///
/// An id is known before anything runs. A [`Key`](super::Key) is not, because it covers the content
/// of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Id(Digest);

/// The test or the shared work to which a node belongs, with the name that reports use for it.
#[derive(Clone, Serialize)]
pub enum Owner {
    /// The node belongs to one test.
    Test(Arc<str>),
    /// Many tests need the node.
    Shared(Arc<str>),
}

impl Owner {
    pub fn name(&self) -> &str {
        let (Self::Test(name) | Self::Shared(name)) = self;
        name
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }
}

/// What the scheduler must know about a stage in order to rank its node.
pub trait Weighted {
    /// Roughly how many milliseconds the stage takes, or zero if it starts no process.
    fn cost(&self) -> u32;
}

pub struct Node<S> {
    pub id: Id,
    pub owner: Owner,
    pub stage: S,
    /// If several inputs fail, the node gets the error of the first in this order.
    pub inputs: Vec<Arc<Self>>,
}

impl Id {
    /// `parameters` must cover everything about the node apart from its owner and its inputs.
    pub(super) fn of<S>(
        owner: &Owner,
        parameters: &impl Serialize,
        inputs: &[Arc<Node<S>>],
    ) -> Self {
        Self(Digest::of_value_and(
            &(owner, parameters),
            inputs.iter().map(|input| input.id.0),
        ))
    }
}

impl<S> Node<S> {
    /// Returns whether `id` names this node, or a node that this node depends on.
    pub fn reaches(&self, id: Id) -> bool {
        self.id == id || self.inputs.iter().any(|input| input.reaches(id))
    }
}
