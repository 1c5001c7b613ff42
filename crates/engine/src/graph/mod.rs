//! Nodes, their keys, and the scheduler that evaluates them. Knows nothing of Hack.

mod key;
mod node;
mod outcome;
mod scheduler;
mod tasks;
#[cfg(test)]
mod tests;

pub use key::{Description, Key};
pub use node::{Id, Node, Owner, Weighted};
pub use outcome::{Cancel, Computed, Fault, Origin, Outcome, Status};
pub use scheduler::{Evaluate, Scheduler, Turn};
