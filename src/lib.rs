//! hackbuild builds and tests Hack programs against a Sail model. `docs/architecture.md` is the map.

pub mod assembler;
pub mod image;
pub mod round;

mod build;
mod cli;
mod debug;
mod embedded;
mod follow;
mod grade;
mod lsp;
mod plan;
mod report;
mod watch;

/// The command line. It is public for `main.rs` alone.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    hackbuild_engine::sys::prepare_process();
    cli::main()
}
