//! A round: each test of a plan is recalled or evaluated, then published and counted.

mod conclude;
mod deliver;
mod dry_run;
mod event_loop;
pub mod follow;
mod records;
mod replay;
mod round;
mod settings;
mod state;
mod test_order;
mod views;
mod workers;

pub use dry_run::{DryRun, NodeState, PlannedNode};
pub use event_loop::{Message, Watch};
pub use hackbuild_pipeline::ProgramFinder;
pub use round::Round;
pub use settings::{Delivery, Mode, Settings, TIMEOUT, Views};
pub use state::{Session, interrupt};
