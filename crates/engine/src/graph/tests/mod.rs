//! Tests of keys, the node cache, the scheduler and typed stages. None of them starts a process.

mod keys;
mod node_cache;
mod scheduler;
mod stages;
