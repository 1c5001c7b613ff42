//! A round: each test of a plan is recalled or evaluated, then published and counted.

mod conclude;
mod deliver;
mod dry_run;
mod one_test;
mod records;
mod round;
mod session;
mod settings;
mod suspects;
mod views;
mod workers;

pub use dry_run::{DryRun, NodeState, PlannedNode};
pub use hackbuild_pipeline::ProgramFinder;
pub use round::Round;
pub use session::{Session, interrupt};
pub use settings::{Delivery, Settings, TIMEOUT, Views};
