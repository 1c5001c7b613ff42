//! A graph of typed nodes, and the engine that evaluates and caches them.
//!
//! A [`Stage`] says what one kind of node does. A [`Handle`] is a planned node: a stage together
//! with the handles of its inputs. Planning runs nothing. [`Engine::request`] starts the work,
//! which goes on for as long as a request holds it. The [crate's documentation](crate) has a
//! complete example.

mod client;
mod context;
mod dependencies;
mod engine;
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
pub use engine::{Completed, Engine, Priority, RecalledFiles, Request};
pub use handle::{ErasedStage, Handle, PlannedNode};
pub use key::{Description, Key};
pub use node::{Id, Owner};
pub use node_cache::{CacheMode, Evaluation, NodeCache};
pub use outcome::{Cancel, Computed, Fault, Origin, Outcome, Status};
pub use stage::{Domain, FileOutput, SourceName, Stage, StageInfo};
pub use trace::{KeyedNode, Trace};
