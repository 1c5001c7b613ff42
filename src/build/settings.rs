//! How to build, as the command line and the environment say. None of it bears on a verdict that is remembered.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use hackbuild_engine::store::Layout;
use hackbuild_pipeline::exec::remote::Servers;
use hackbuild_pipeline::publish::OutputFile;
use hackbuild_project::Usage;

const DEFAULT_CACHE_BYTES: u64 = 2 << 30;

/// For each process, unless the user gives another.
pub const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Settings {
    pub jobs: usize,
    /// For each process.
    pub timeout: Duration,
    pub force: bool,
    pub fail_fast: bool,
    pub cache: Layout,
    pub cache_bytes: u64,
    pub remote: Option<Arc<Servers>>,
    /// Said once, after the first plan.
    pub warning: Option<String>,
    pub delivery: Delivery,
    pub views: Views,
    /// Whether another round may follow, so that work goes on between them.
    pub is_watching: bool,
}

/// What becomes of what a test makes.
pub enum Delivery {
    Publish,
    /// For `grade` and `lsp`.
    Nothing,
    /// For `run`: also shows what the executable printed.
    Show,
    /// These two are for `assemble -o`.
    ImageTo(OutputFile),
    ImageToStdout,
}

/// What is wanted of each test besides its verdict. No record holds any of it.
#[derive(Default, PartialEq)]
pub struct Views {
    pub last_steps: u64,
    pub screen: Option<OutputFile>,
    pub coverage: Option<OutputFile>,
    pub emit: Option<PathBuf>,
}

impl Settings {
    /// Whether the urgent tests are of text that is being typed. Nobody will ask for their results again, so they are
    /// not stored.
    pub(super) fn sees_drafts(&self) -> bool {
        self.is_watching && matches!(self.delivery, Delivery::Nothing)
    }

    /// See [`hackbuild_pipeline::Environment::isolates_tests`].
    pub(super) fn isolates_tests(&self) -> bool {
        !self.is_watching && matches!(self.delivery, Delivery::Nothing)
    }

    /// The defaults, with the cache that the environment names. A relative path starts at `here`.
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
            timeout: TIMEOUT,
            force: false,
            fail_fast: false,
            cache: Layout::under(&here.join(folder)),
            cache_bytes: bytes.map_or(DEFAULT_CACHE_BYTES, |size| size.as_u64()),
            remote: None,
            warning: None,
            delivery: Delivery::Publish,
            views: Views::default(),
            is_watching: false,
        })
    }
}
