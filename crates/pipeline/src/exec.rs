//! Aliases for the engine's `exec` module.

// TEMPORARY ALIAS
pub use hackbuild_engine::exec::{InteractiveProcess as Conversation, OutputFilter as Wanted, *};
