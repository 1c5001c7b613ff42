//! Plans each test as a graph of typed stages, and defines what each stage does.
//!
//! Start at [`Planner`]. It turns a loaded test into a [`Handle`] to the test's last node, without
//! reading any file. Evaluating that handle gives a [`TestResult`], which holds facts rather than
//! sentences.
//!
//! Each kind of test has a folder under `kinds`, which holds its planning, its own stages and the
//! data of its failures. The other modules hold the stages that several kinds use.

mod artifact;
mod assemble;
mod cc;
mod destination;
mod encoding;
mod environment;
mod frontend;
mod kinds;
mod options;
mod planner;
pub mod publish;
mod purity;
mod replay;
pub mod result;
mod runner;
mod sail;
mod shared;
#[cfg(test)]
mod tests;
mod vm;

pub use artifact::{Artifact, files_to_emit, generated_sources};
pub use assemble::Assembled;
pub use cc::Executable;
pub use environment::{Environment, Executors, Handle, Needs, Node};
pub use frontend::bootstrap::call_of_sys_init;
pub use frontend::programs::{FrontendPrograms, ProgramFinder};
pub use frontend::trial::Trial;
pub use options::{Assertions, Goal, Options};
pub use planner::{PlannedTest, Planner};
pub use replay::FinishedTest;
pub use replay::branches::Branches;
pub use replay::cover::{Coverage, LineCount};
pub use replay::inspect::{Inspection, Step, StepState};
pub use replay::live::{Launch, LiveProgram};
pub use result::{Stopped, TestResult, Tested};
pub use runner::built_in::generate::{RunnerGenerator, RunnerSource};
pub use vm::LinkedVm;

/// The repository's `sail` folder, for tests. In the real program, the root package embeds it.
#[cfg(test)]
const TEST_SAIL: hackbuild_formats::bundled::BundledSail =
    hackbuild_formats::bundled::BundledSail::new(&include_dir::include_dir!(
        "$CARGO_MANIFEST_DIR/../../sail"
    ));
