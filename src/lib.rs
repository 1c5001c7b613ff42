//! hackbuild builds and tests Hack programs against a Sail model. `docs/architecture.md` is the
//! map.

pub mod assembler;
pub mod image;
pub mod round;

mod cli;
mod debug;
mod detect;
mod embedded;
mod grade;
mod lsp;
mod plan;
mod report;
mod session;
mod watch;

/// Runs the command line. This is public only so that `main.rs` can call it.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    hackbuild_engine::sys::prepare_process();
    cli::main()
}
