//! What release 0.1.0 offered still works. The data here was recorded from that release, and is never regenerated.

mod cache;
mod interface;
