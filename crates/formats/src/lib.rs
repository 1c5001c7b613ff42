//! The Hack file formats: text in, text out. No files, no processes, no cache.

pub mod asm;
pub mod bundled;
pub mod cases;
pub mod diagnostic;
pub mod driver;
pub mod encoding;
pub mod ending;
pub mod foreign;
pub mod image;
mod integer;
pub mod limits;
mod lines;
pub mod manifest;
pub mod profile;
pub mod record;
pub mod runner_input;
pub mod script;
pub mod source_map;
pub mod state;
mod symbol;
pub mod text;

pub use lines::lines;

#[cfg(test)]
mod tests;

/// The repository's `sail` folder, which the root package embeds in the real program.
#[cfg(test)]
const TEST_SAIL: bundled::BundledSail =
    bundled::BundledSail::new(&include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../sail"));
