//! Keys and the scheduler, with no process and no disk.

mod keys;
mod node_cache;
mod scheduler;
