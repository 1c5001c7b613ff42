//! A graph of typed nodes, and the evaluator that runs and caches them.
//!
//! A [`Stage`] says what one kind of node does. A [`Handle`] is a planned node: a stage together
//! with the handles of its inputs. Planning runs nothing. [`Evaluator::request`] starts the work,
//! which goes on for as long as a request holds it. The [crate's documentation](crate) has a
//! complete example.

mod client;
mod context;
mod dependencies;
mod evaluator;
mod handle;
mod key;
mod node;
mod node_cache;
mod outcome;
mod scheduler;
mod stage;
mod tasks;
#[cfg(test)]
mod tests;
mod trace;

pub use client::Client;
pub use context::{CheckProgress, Context};
pub use dependencies::{Dependencies, InputValues, Resolved};
pub use evaluator::{Completed, Evaluator, Priority, RecalledFiles, Request};
pub use handle::{ErasedStage, Handle, PlannedNode};
pub use key::{Description, Key};
pub use node::{Id, Owner};
pub use node_cache::{CacheMode, Evaluation, NodeCache};
pub use outcome::{Cancel, Computed, Fault, Origin, Outcome, Status};
pub use stage::{Domain, FileOutput, SourceName, Stage, StageInfo};
pub use trace::{KeyedNode, Trace};
