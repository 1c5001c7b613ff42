//! Checks that what release 0.1.0 offered still works. The data here was recorded from that
//! release, and is never regenerated. The options that `check` and `assemble` accepted and ignored
//! have since been removed from it.

mod cache;
mod interface;
