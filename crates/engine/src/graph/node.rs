//! A graph is a value: nodes that point at their inputs.

use std::sync::Arc;

use serde::Serialize;

use crate::digest::Digest;

/// The Merkle hash of a node and all that it rests on, down to the sources. It is known before anything runs, unlike
/// a [`Key`](super::Key), which holds the digests of the inputs' outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Id(Digest);

/// Whose work a node is, by the name that reports give it.
#[derive(Clone, Serialize)]
pub enum Owner {
    Test(Arc<str>),
    /// Work that many tests need. Its result is kept for those that come later.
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

/// What the scheduler must know of a stage.
pub trait Weighted {
    /// Roughly how many milliseconds it takes. Zero for one that starts no process.
    fn cost(&self) -> u32;
}

pub struct Node<S> {
    pub id: Id,
    pub owner: Owner,
    pub stage: S,
    /// If several fail, the first one's failure is the node's.
    pub inputs: Vec<Arc<Self>>,
}

impl<S: Serialize> Node<S> {
    pub fn new<'a>(owner: &Owner, stage: S, inputs: impl IntoIterator<Item = &'a Arc<Self>>) -> Arc<Self>
    where
        S: 'a,
    {
        let inputs: Vec<_> = inputs.into_iter().cloned().collect();
        let id = Id(Digest::of_value_and(&(owner, &stage), inputs.iter().map(|input| input.id.0)));
        Arc::new(Self { id, owner: owner.clone(), stage, inputs })
    }
}

impl<S> Node<S> {
    /// Whether the node `id` is this one, or one that it rests on.
    pub fn reaches(&self, id: Id) -> bool {
        self.id == id || self.inputs.iter().any(|input| input.reaches(id))
    }
}
