//! Two views of one live runner: a debug adapter, and a page that plays the program.

pub mod dap;
mod machine;
pub mod play;
