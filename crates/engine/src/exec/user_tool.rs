//! Starts a tool of the user's own in a sandbox, and gathers the files that it writes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Action, InstalledPrograms, build_cache};
use crate::digest::Blob;
use crate::graph::Fault;
use crate::sys::{self, Sandbox};
use crate::{files, text};

/// The name of a written file among the outputs is this prefix followed by the file's path.
pub const WRITTEN: &str = "written/";
/// The prefix for a file that has the wanted extension but not the wanted name.
pub const MISNAMED: &str = "misnamed/";

const MAX_MEMORY: u64 = 4 << 30;
/// These limit the processes and threads that exist at one time, with room for a parallel build on
/// a large machine.
const MAX_PROCESSES: usize = 256;
const MAX_THREADS: usize = 2048;
/// The limit on the size of any one file, and on the total size of the files that are kept.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MAX_OUTPUT_FILES: usize = 10_000;

/// These limit everything in the tool's folders while it runs. They are checked every
/// [`DISK_INTERVAL`].
const MAX_DISK_BYTES: u64 = 1 << 30;
const MAX_DISK_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 100;
const DISK_INTERVAL: Duration = Duration::from_millis(100);

/// These variables make every tool read UTF-8. They also make Python deterministic and unbuffered,
/// so that a script's output is not lost if it hangs, and keep Cargo and Go from trying the
/// network.
const FIXED_VARIABLES: [(&str, &str); 8] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("LANG", "C.UTF-8"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHONUTF8", "1"),
];

/// These variables are set to a folder that the tool may fill, and from which nothing is kept.
const SPARE_FOLDER_VARIABLES: [&str; 4] = ["HOME", "LOCALAPPDATA", "TMPDIR", "XDG_CACHE_HOME"];
const SPARE_FOLDER: &str = "spare";

/// An untrusted program. The first argument of its action is the program's name, which is either
/// one of `programs` or a file among the inputs.
#[derive(Clone)]
pub struct UserTool {
    pub programs: Arc<dyn InstalledPrograms>,
    pub wanted: OutputFilter,
    /// The folder among the inputs in which the tool starts. It is empty or ends in `/`.
    pub workdir: String,
    /// What [`OutputFilter::BuildCache`] kept of an earlier run. These files only save time, so
    /// they are in no key.
    pub build_cache: BTreeMap<String, Blob>,
}

/// Selects which of the files that a tool writes are kept as outputs.
#[derive(Clone, Serialize)]
pub enum OutputFilter {
    All,
    Extension(String),
    Name(String),
    /// Keeps the build cache of Cargo or Go, and none of the files in the working folder.
    BuildCache,
}

impl OutputFilter {
    /// Returns the prefix of the file's name among the outputs, or `None` if it is not kept.
    fn prefix(&self, file: &Path) -> Option<&'static str> {
        match self {
            Self::All | Self::BuildCache => Some(WRITTEN),
            Self::Extension(extension) if file.extension()? == extension.as_str() => Some(WRITTEN),
            Self::Extension(_) => None,
            Self::Name(name) if file.ends_with(name) => Some(WRITTEN),
            Self::Name(name) => {
                let wanted_extension = Path::new(name).extension()?;
                if file.extension()?.eq_ignore_ascii_case(wanted_extension) {
                    Some(MISNAMED)
                } else {
                    None
                }
            }
        }
    }
}

impl UserTool {
    /// Returns the command that starts the tool. The folder `work` holds the inputs, and is inside
    /// `scratch`.
    pub(super) fn command(
        &self,
        action: &Action,
        scratch: &Path,
        work: &Path,
    ) -> Result<Command, Fault> {
        // A key does not record file modes, so every input is made executable.
        for name in action.inputs.keys().chain(action.hints.keys()) {
            sys::make_executable(&work.join(name))?;
        }
        let spare = scratch.join(SPARE_FOLDER);
        fs_err::create_dir(&spare)?;
        let start = work.join(&self.workdir);
        fs_err::create_dir_all(&start)?;
        let name = &action.arguments[0];
        let mut command = Command::new(
            self.programs
                .path_of(name)
                .map_or_else(|| start.join(name), Path::to_owned),
        );
        command
            .args(&action.arguments[1..])
            .current_dir(start)
            .env_clear()
            .env("PATH", self.programs.search_path()?);
        command
            .envs(FIXED_VARIABLES)
            .envs(SPARE_FOLDER_VARIABLES.map(|name| (name, &spare)))
            .envs(self.programs.location_variables());
        build_cache::prepare(&spare, &self.build_cache, &mut command)?;
        Ok(command)
    }

    pub(super) fn sandbox<'a>(&'a self, scratch: &'a Path, max_wall_time: Duration) -> Sandbox<'a> {
        Sandbox {
            writable: scratch,
            readable: self.programs.readable_paths(),
            hidden: self.programs.hidden_paths(),
            max_memory: MAX_MEMORY,
            max_file_bytes: MAX_OUTPUT_BYTES,
            max_processes: MAX_PROCESSES,
            max_threads: MAX_THREADS,
            max_wall_time,
            before_disk_change: None,
        }
    }

    /// Returns the wanted regular files that the tool created or changed.
    pub(super) fn written(
        &self,
        action: &Action,
        scratch: &Path,
        work: &Path,
    ) -> Result<BTreeMap<String, Blob>, Fault> {
        let spare = scratch.join(SPARE_FOLDER);
        let mut candidates: Vec<_> = match self.wanted {
            OutputFilter::BuildCache => build_cache::reusable_files(&spare),
            _ => regular_files(work).collect(),
        };
        if matches!(self.wanted, OutputFilter::All) {
            for (name, path) in build_cache::cargo_products(&spare) {
                candidates.push((format!("{}{name}", self.workdir), path));
            }
        }

        let mut written = BTreeMap::new();
        let mut room = MAX_OUTPUT_BYTES;
        for (name, path) in candidates {
            let Some(prefix) = self.wanted.prefix(&path) else {
                continue;
            };
            // The tool may have made the file unreadable.
            sys::make_executable(&path)?;
            let mut bytes = Vec::new();
            sys::open_regular(&path, OpenOptions::new().read(true))?
                .0
                .take(room + 1)
                .read_to_end(&mut bytes)?;
            if bytes.len() as u64 > room || written.len() == MAX_OUTPUT_FILES {
                if matches!(self.wanted, OutputFilter::BuildCache) {
                    // Without a build cache, later builds are only slower.
                    return Ok(BTreeMap::new());
                }
                let limit = format!("{MAX_OUTPUT_FILES} files or {} MiB", MAX_OUTPUT_BYTES >> 20);
                return Err(Fault::Crash(format!(
                    "{} wrote more than the limit of {limit}",
                    action.subject()
                )));
            }
            room -= bytes.len() as u64;
            let blob = Blob::new(bytes);
            if action.inputs.get(&name) != Some(&blob) {
                written.insert(format!("{prefix}{name}"), blob);
            }
        }
        Ok(written)
    }
}

/// Lists the regular files below `top`, each with its name from there and its full path. No link
/// is followed, because the tool could have pointed the link anywhere.
pub(super) fn regular_files(top: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = walkdir::WalkDir::new(top).follow_root_links(false);
    let found = entries.into_iter().flatten();
    found
        .filter(|entry| entry.file_type().is_file())
        .map(move |entry| (files::relative(top, entry.path()), entry.into_path()))
}

/// Makes the folders in `scratch` readable and removable, whatever the tool did to them. The tool
/// must have ended.
///
/// Folders that are nested too deeply are moved to the top, because removing a folder takes a stack
/// frame and a descriptor for each level.
pub(super) fn restore_access(scratch: &Path) {
    const LONGEST_PATH: usize = 2048;
    let mut folders = vec![(scratch.to_owned(), 0)];
    while let Some((mut folder, mut depth)) = folders.pop() {
        // If a folder stays unreadable, it only hides the tool's own result, which is then reported
        // as missing.
        let _ = sys::make_executable(&folder);
        if depth > MAX_DEPTH || folder.as_os_str().len() > scratch.as_os_str().len() + LONGEST_PATH
        {
            let top = scratch.join(format!("deep-{:x}", fastrand::u64(..)));
            if files::rename(&folder, &top).is_err() {
                continue;
            }
            folder = top;
            depth = 1;
        }
        for entry in files::entries(&folder).unwrap_or_default() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
}

pub(super) fn too_many_processes() -> String {
    format!(
        "started more than the limit of {MAX_PROCESSES} processes or {MAX_THREADS} threads at once"
    )
}

/// Keeps a tool from filling the disk with many files that are each within the size limit.
pub(super) struct DiskGuard<'a> {
    folder: &'a Path,
    next_check: Cell<Instant>,
    is_exceeded: Cell<bool>,
}

impl<'a> DiskGuard<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            next_check: (Instant::now() + DISK_INTERVAL).into(),
            is_exceeded: false.into(),
        }
    }

    pub fn is_exceeded(&self) -> bool {
        if !self.is_exceeded.get() && Instant::now() >= self.next_check.get() {
            let mut bytes = 0;
            for (count, entry) in walkdir::WalkDir::new(self.folder)
                .into_iter()
                .flatten()
                .enumerate()
            {
                bytes += entry.metadata().map_or(0, |file| file.len());
                if count >= MAX_DISK_ENTRIES || bytes > MAX_DISK_BYTES || entry.depth() > MAX_DEPTH
                {
                    self.is_exceeded.set(true);
                    break;
                }
            }
            self.next_check.set(Instant::now() + DISK_INTERVAL);
        }
        self.is_exceeded.get()
    }

    /// If this guard stopped the tool, returns a phrase that says which limit the tool exceeded.
    pub fn exceeded_limit(&self) -> Option<String> {
        if !self.is_exceeded.get() {
            return None;
        }
        let limit = format!(
            "{MAX_DISK_ENTRIES} files or {} GiB, or {MAX_DEPTH} levels of folders",
            MAX_DISK_BYTES >> 30
        );
        Some(format!("wrote more than the limit of {limit}"))
    }
}

/// Removes colour codes from a tool's output, and makes its paths relative to `work`, so that they
/// read as paths in the user's project.
pub(super) fn cleaned_output(output: &[u8], work: &Path) -> Vec<u8> {
    let real = dunce::canonicalize(work).unwrap_or_else(|_| work.into());
    let mut output = anstream::adapter::strip_str(&text::decode(output)).to_string();
    output = output.replace(&format!("file://{}/", real.display()), "");
    for folder in [&real, work] {
        output = output.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "");
    }
    output.into()
}
