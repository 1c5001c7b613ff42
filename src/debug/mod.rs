//! Interactive execution of a program.
//!
//! [`machine`] controls a live runner process that can step forwards and backwards. It has two
//! user interfaces: [`dap`] is a debug adapter for editors, and [`play`] is a web page that shows
//! the screen and takes keyboard input.

pub mod dap;
mod listing;
mod machine;
pub mod play;
