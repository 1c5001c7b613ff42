//! End-to-end tests: the real binary, real Sail and a real C compiler, in temporary projects.

mod support;

mod cache;
mod chain;
mod commands;
mod counting;
mod engines;
mod explain;
mod faults;
mod layers;
mod manual;
mod models;
#[cfg(feature = "remote")]
mod remote;
mod schema;
mod scripts;
mod stress;
mod text;
mod watch;
