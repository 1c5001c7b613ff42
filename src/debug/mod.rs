//! Interactive execution of a program.
//!
//! [`machine`] controls a live runner process that can move forwards and backwards, and [`stepper`]
//! decides where its run stops. They have two user interfaces: [`dap`] is a debug adapter for
//! editors, and [`play`] is a web page.

mod cells;
pub mod dap;
mod listing;
mod loading;
mod machine;
pub mod play;
mod stepper;
