//! Reads a user's project: its root, `hackbuild.toml`, its model and its tests.
//!
//! The work has two steps. [`Snapshot::take`] *discovers* the tests, which finds each [`Target`]
//! and expands it into [`Test`]s. [`Test::load`] then *loads* one test into a [`TestSpec`], which
//! holds every file that the test needs, or else a [`LoadError`]. Loading is separate so that the
//! files of a large project are never all in memory at once.
//!
//! Files are read through a [`Reader`] on a [`FileSystem`]. A reader can record its queries, and a
//! snapshot stays valid for as long as those queries get the same answers.

mod chip_files;
mod config;
mod conformance;
pub mod course;
mod discover;
mod file_cache;
mod file_system;
mod finder;
pub mod frontend;
mod left_over;
mod load_error;
mod lookup;
mod memory;
mod model;
mod model_place;
mod names;
mod packages;
mod parse_tree;
mod passed_over;
mod problem;
mod profiles;
mod read_once;
mod reader;
mod root;
mod script_files;
mod snapshot;
mod source;
mod spec;
mod spec_tests;
mod supplied;
mod target;
#[cfg(test)]
mod tests;
mod usage;
pub mod verdict;
mod vm_program;
mod walk;

pub use chip_files::ChipFiles;
pub use config::{CONFIG_FILE, Config, ConfigError};
pub use file_cache::FileCache;
pub use file_system::{Disk, Entries, Entry, FileSystem, Overlay, ReadSeek};
pub use frontend::{Frontend, Translation};
pub use hackbuild_toolchain::model_inputs::{SailFiles, beside, outline as sail_outline};
pub use load_error::{LoadError, NotBegun, SkipReason};
pub use lookup::{Answer, Lookup, folded};
pub use memory::MemoryFileSystem;
pub use model::{BUILT_IN, Model, bundled_model_files};
pub use parse_tree::ParseTreeFiles;
pub use passed_over::listed;
pub use problem::Problem;
pub use profiles::Profiles;
pub use reader::Reader;
pub use root::{Project, root_of};
pub use script_files::{CaseFiles, LoadedProgram, ProgramText, Runnable, ScriptFiles};
pub use snapshot::{Purpose, Selection, Snapshot};
pub use source::{Origin, Source};
pub use spec::{CaseName, TestSpec};
pub use spec_tests::SpecTest;
pub use supplied::TestsForSuppliedPrograms;
pub use target::{Inputs, Kind, Target, Test};
pub use usage::Usage;
pub use vm_program::VmProgram;

/// The repository's `sail` folder, which the root package embeds in the real program.
#[cfg(test)]
const TEST_SAIL: hackbuild_formats::bundled::BundledSail =
    hackbuild_formats::bundled::BundledSail::new(&include_dir::include_dir!(
        "$CARGO_MANIFEST_DIR/../../sail"
    ));
