//! A build engine: a graph of cached nodes, and the processes that they start.

pub mod digest;
pub mod files;
pub mod graph;
pub mod store;
pub mod sys;
pub mod text;
