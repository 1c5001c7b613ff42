//! End-to-end tests: the real binary, real Sail and a real C compiler, in temporary projects.

mod support;

mod advice;
mod built_in;
mod cache;
mod cases;
mod causes;
mod chain;
mod commands;
mod compatibility;
mod counting;
mod dap;
mod desktop;
mod discovery;
mod engines;
mod explain;
mod faults;
mod forks;
mod frontends;
mod grade;
mod left_over;
mod lsp;
mod manual;
mod model_edits;
mod model_failures;
mod models;
mod oracles;
mod output_files;
mod plan;
mod play;
mod profiles;
mod proofs;
mod publishing;
mod readers;
#[cfg(feature = "remote")]
mod remote;
mod schema;
mod scripts;
mod signals;
mod snapshots;
mod stress;
mod text;
mod views;
mod vm;
mod watch;
mod watch_inputs;
