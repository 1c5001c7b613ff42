//! The Sail sources that come with hackbuild: the standard model, and the harness around it.

use include_dir::Dir;

/// The content of the repository's `sail` folder. The root package embeds that folder, and passes
/// this value down.
#[derive(Clone, Copy)]
pub struct BundledSail(&'static Dir<'static>);

impl BundledSail {
    pub const fn new(folder: &'static Dir<'static>) -> Self {
        Self(folder)
    }

    /// Returns the name and the content of each file of the standard model.
    pub fn model_files(self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        self.0.files().map(|file| {
            (
                file.path()
                    .to_str()
                    .expect("a bundled file has a plain name"),
                file.contents(),
            )
        })
    }

    /// Returns the file at `path` under `sail`, which must exist.
    pub fn bytes(self, path: &str) -> &'static [u8] {
        self.0
            .get_file(path)
            .unwrap_or_else(|| panic!("sail/{path} is not bundled"))
            .contents()
    }

    /// Like [`Self::bytes`], for a text file.
    pub fn text(self, path: &str) -> &'static str {
        str::from_utf8(self.bytes(path)).expect("a bundled source is UTF-8")
    }

    /// Returns the Sail that writes the result record, which drivers and the runner share.
    pub fn record(self) -> &'static str {
        self.text("harness/record.sail")
    }

    /// Returns the Sail of the run loop, which drivers and the runner share.
    pub fn run_loop(self) -> &'static str {
        self.text("harness/run.sail")
    }

    /// Returns the cache of z3's answers that Sail 0.20.3 leaves after compiling the bundled model
    /// with drivers, the runner and the conformance tests. Each answer spares Sail a run of z3.
    /// `.ci/z3-answers` generates the file.
    ///
    /// Each answer is stored under a hash of its query, so a version of Sail that makes other
    /// queries simply asks z3.
    pub fn known_z3_answers(self) -> &'static [u8] {
        self.bytes("harness/z3-answers")
    }
}
