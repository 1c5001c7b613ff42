//! How a session runs, as the command line and the environment specify. No setting can change a
//! verdict that is cached. The choices that can are in [`crate::plan::Options`].

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use hackbuild_engine::exec::remote::Servers;
use hackbuild_engine::publish::OutputFile;
use hackbuild_engine::store::Layout;
use hackbuild_project::Usage;

const DEFAULT_CACHE_BYTES: u64 = 2 << 30;

/// The time that one process may take, unless the user gives another limit.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Settings {
    pub jobs: usize,
    /// The time that one process may take.
    pub timeout: Duration,
    /// Whether cached nodes run again, so that their outputs can be compared with the cache.
    pub force: bool,
    pub fail_fast: bool,
    pub cache: Layout,
    /// The size that the cache is kept under.
    pub cache_bytes: u64,
    pub remote: Option<Arc<Servers>>,
    /// A warning that is reported once, after the first plan has been announced.
    pub warning: Option<String>,
    pub delivery: Delivery,
    pub views: Views,
    pub mode: Mode,
}

/// What a session is used for. This decides how long work lives, and what is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// The session serves one command, such as `test`, and stops all work when its round ends.
    Command,
    /// The session runs one round of tests that must not affect each other's results, and
    /// publishes nothing. See [`hackbuild_pipeline::Environment::isolates_tests`].
    Isolated,
    /// The session runs a round after every save, and work carries over from round to round.
    Watch,
    /// This is like `Watch`, but the sources include an editor's unsaved buffers, so nothing is
    /// published.
    Editor,
}

impl Mode {
    /// Returns whether another round may follow the current round.
    pub(super) fn is_continuous(self) -> bool {
        matches!(self, Self::Watch | Self::Editor)
    }

    /// Returns whether the files that tests make are written to `.build`.
    pub(super) fn publishes(self) -> bool {
        matches!(self, Self::Command | Self::Watch)
    }

    /// Returns whether the results of urgent tests are written to the cache. In an editor, the
    /// urgent tests run text that is still being typed, so their results would never be used.
    pub(super) fn stores_urgent_results(self) -> bool {
        self != Self::Editor
    }

    pub(super) fn isolates_tests(self) -> bool {
        self == Self::Isolated
    }
}

/// Where the output of a test goes.
pub enum Delivery {
    /// Publish the files in `.build`, if the [`Mode`] publishes at all.
    Publish,
    /// Publish the files, and also show what the executable printed, as `run` does.
    Show,
    /// Write only the image, to this file, as `assemble -o FILE` does.
    ImageTo(OutputFile),
    /// Write only the image, to standard output, as `assemble -o -` does.
    ImageToStdout,
}

/// What the user wants to see of each test besides its verdict.
#[derive(Default, PartialEq)]
pub struct Views {
    /// How many of the last steps of a run to list.
    pub last_steps: u64,
    pub screen: Option<OutputFile>,
    pub coverage: Option<OutputFile>,
    pub waveform: Option<OutputFile>,
    /// The folder to which the intermediate files are copied.
    pub emit: Option<PathBuf>,
}

impl Settings {
    /// Returns the default settings, with the cache that the environment names. A relative path is
    /// resolved against `here`.
    pub fn from_env(here: &Path) -> Result<Self, Usage> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let folder = variable("HACKBUILD_CACHE_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("hackbuild")));
        let folder = folder.ok_or_else(|| {
            Usage("there is no home folder for the cache; set HACKBUILD_CACHE_DIR".into())
        })?;
        let bytes = variable("HACKBUILD_CACHE_MAX_SIZE")
            .map(|size| size.to_string_lossy().parse::<ByteSize>());
        let bytes = bytes
            .transpose()
            .map_err(|error| Usage(format!("HACKBUILD_CACHE_MAX_SIZE: {error}")))?;
        Ok(Self {
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            timeout: DEFAULT_TIMEOUT,
            force: false,
            fail_fast: false,
            cache: Layout::under(&here.join(folder)),
            cache_bytes: bytes.map_or(DEFAULT_CACHE_BYTES, |size| size.as_u64()),
            remote: None,
            warning: None,
            delivery: Delivery::Publish,
            views: Views::default(),
            mode: Mode::Command,
        })
    }
}
