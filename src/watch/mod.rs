//! The terminal screen of `watch`.

mod dashboard;
mod screen;

pub use dashboard::Dashboard;
