//! Pure nodes, their keys, and the scheduler that evaluates them. Knows nothing of Hack.
//!
//! There is no graph object. A test asks the [`Engine`] for one node after another, feeding each the outputs of the
//! last. Keys hold the digests of those outputs, so an unchanged output ends the rebuild by itself.

mod engine;
mod key;
mod node;
mod schedule;
#[cfg(test)]
mod tests;

pub use engine::{Cache, Engine, Evaluation, Mode, Status};
pub use key::{Description, Key};
pub use node::{Computed, Fault, Node, Origin, Outcome};
pub use schedule::{Cancel, Slots, in_parallel};
