//! A round: each test of a plan is recalled or evaluated, then published and counted.

mod cause;
mod conclude;
mod deliver;
mod dry_run;
mod evaluate;
mod node_cache;
mod one_test;
mod programs;
mod records;
mod round;
mod session;
mod settings;
mod suspects;
#[cfg(test)]
mod tests;
mod views;

pub use dry_run::{DryRun, NodeState, PlannedNode};
pub use programs::ProgramFinder;
pub use round::Round;
pub use session::{Session, interrupt};
pub use settings::{Delivery, Settings, TIMEOUT, Views};
