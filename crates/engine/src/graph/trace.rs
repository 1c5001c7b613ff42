//! The record of how a node's result came about.

use std::time::Duration;

use super::{Domain, Id, Key};

pub struct Trace<D: Domain> {
    /// Whether the result follows from the sources and the tools alone. A result is pure only if
    /// every node that led to it is pure.
    pub is_pure: bool,
    /// Whether the last node that has a key was answered by a cache.
    pub is_reused: bool,
    /// The key of the node itself, if it has one.
    pub key: Option<Key>,
    /// Each node with a key that led to the result, apart from shared nodes. A node comes after its
    /// inputs.
    pub nodes: Vec<KeyedNode>,
    /// The artifacts that the nodes on the way attached, each with the id of its node.
    artifacts: Vec<(Id, D::Artifact)>,
}

#[derive(Clone)]
pub struct KeyedNode {
    pub id: Id,
    pub stage: &'static str,
    pub key: Key,
    pub elapsed: Duration,
}

impl<D: Domain> Trace<D> {
    /// Returns the trace with which a node starts, given the traces of its inputs.
    pub(super) fn after<'a>(inputs: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut trace = Self {
            is_pure: true,
            ..Self::default()
        };
        for (position, input) in inputs.into_iter().enumerate() {
            if position == 0 {
                trace.is_reused = input.is_reused;
            }
            trace.absorb(input);
        }
        trace
    }

    /// Adds the work that `other` records, and does not repeat the nodes that both traces have.
    pub fn absorb(&mut self, other: &Self) {
        self.is_pure &= other.is_pure;
        for node in &other.nodes {
            if self.nodes.iter().all(|known| known.id != node.id) {
                self.nodes.push(node.clone());
            }
        }
        self.absorb_artifacts(other);
    }

    pub(super) fn absorb_artifacts(&mut self, other: &Self) {
        let known: Vec<_> = self.artifacts.iter().map(|(id, _)| *id).collect();
        let new = other.artifacts.iter().filter(|(id, _)| !known.contains(id));
        self.artifacts.extend(new.cloned());
    }

    pub(super) fn attach(&mut self, node: Id, artifact: D::Artifact) {
        self.artifacts.push((node, artifact));
    }

    pub fn artifacts(&self) -> impl Iterator<Item = &D::Artifact> {
        self.artifacts.iter().map(|(_, artifact)| artifact)
    }
}

impl<D: Domain> Default for Trace<D> {
    fn default() -> Self {
        Self {
            is_pure: false,
            is_reused: false,
            key: None,
            nodes: Vec::new(),
            artifacts: Vec::new(),
        }
    }
}

impl<D: Domain> Clone for Trace<D> {
    fn clone(&self) -> Self {
        Self {
            nodes: self.nodes.clone(),
            artifacts: self.artifacts.clone(),
            ..*self
        }
    }
}
