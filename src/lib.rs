//! hackbuild builds and tests Hack programs against a Sail model. `docs/architecture.md` is the map.

pub mod assembler;
pub mod image;
pub mod round;

mod build;
mod cli;
mod debug;
mod digest;
mod exec;
mod files;
mod follow;
mod grade;
mod graph;
mod hack;
mod lsp;
mod plan;
mod project;
mod publish;
mod report;
mod stages;
mod store;
mod sys;
mod text;
mod toolchain;
mod verdict;
mod watch;

/// The command line. It is public for `main.rs` alone.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    sys::prepare_process();
    cli::main()
}
