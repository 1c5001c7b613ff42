//! Readers and writers for the text formats of the Hack computer. This crate takes text and returns
//! values. It opens no file, starts no process and knows nothing of the cache.
//!
//! The modules form layers. A module uses only the modules in the rows above its own.
//!
//! | modules | what they hold |
//! |---|---|
//! | `bundled`, `limits`, `lines`, `profile`, `source_map`, `text` | The basic definitions |
//! | `diagnostic`, `encoding`, `record`, `symbol` | Errors, instruction bits, results and names |
//! | `integer`, `wrong_format` | Small parsers that several formats share |
//! | `manifest` | What an image records about its program, including assertions |
//! | `ending`, `image`, `state` | `.hack` files, and the terms in which a run is described |
//! | `cases`, `driver`, `script` | `.case` lines, generated Sail drivers, and `.tst` scripts |
//! | `jack`, `vm` | Project 10's parse trees, and VM code |
//! | `spec` | The programs of the specification tests |
//! | `asm`, `runner_input` | The assembler, and the encoding of a job for the runner |

pub mod asm;
pub mod bundled;
pub mod cases;
pub mod diagnostic;
pub mod driver;
pub mod encoding;
pub mod ending;
pub mod image;
mod integer;
pub mod jack;
pub mod limits;
mod lines;
pub mod manifest;
pub mod profile;
pub mod record;
pub mod runner_input;
pub mod script;
pub mod source_map;
pub mod spec;
pub mod state;
mod symbol;
pub mod text;
pub mod vm;
pub mod wrong_format;

pub use lines::lines;

#[cfg(test)]
mod tests;

/// The repository's `sail` folder, which the root package embeds in the real program.
#[cfg(test)]
const TEST_SAIL: bundled::BundledSail =
    bundled::BundledSail::new(&include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../sail"));
