//! hackbuild builds and tests Hack programs against a Sail model. `docs/architecture.md` is the map.

mod build;
mod cli;
mod digest;
mod exec;
mod files;
mod graph;
mod hack;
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

fn main() -> std::process::ExitCode {
    sys::return_large_blocks();
    cli::main()
}
