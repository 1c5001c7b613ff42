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

use super::Action;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::files;
use hackbuild_engine::graph::Fault;
use hackbuild_engine::sys::{self, Sandbox};
use hackbuild_engine::text;
use hackbuild_toolchain::Programs;

/// What comes before the path of each written file among the outputs.
pub const WRITTEN: &str = "written/";
/// The same for a file that is of the wanted kind, and has another name.
pub const MISNAMED: &str = "misnamed/";

const MOST_MEMORY: u64 = 4 << 30;
/// These limit the processes and threads that exist at one time, with room for a parallel build on a large machine.
const MOST_PROCESSES: usize = 256;
const MOST_THREADS: usize = 2048;
/// For any one file, and for all that are kept.
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 10_000;

/// For all that is in its folders while it runs, which is looked at this often.
const MOST_DISK: u64 = 1 << 30;
const MOST_ENTRIES: usize = 100_000;
const MOST_DEPTH: usize = 100;
const DISK_INTERVAL: Duration = Duration::from_millis(100);

/// These make every tool read UTF-8, and Python give the same result each time and say what it has to before it hangs.
const FIXED_VARIABLES: [(&str, &str); 5] = [
    ("LANG", "C.UTF-8"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHONUTF8", "1"),
];

/// These name a folder that the tool may fill, and from which nothing is kept.
const SPARE_FOLDER_VARIABLES: [&str; 4] = ["CARGO_TARGET_DIR", "HOME", "LOCALAPPDATA", "TMPDIR"];

/// The action's first argument is the program.
#[derive(Clone)]
pub struct UserTool {
    pub programs: Arc<Programs>,
    pub wanted: Wanted,
}

/// Which of the files that a tool writes are kept.
#[derive(Clone, Serialize)]
pub enum Wanted {
    All,
    Extension(String),
    Name(String),
}

impl Wanted {
    /// What comes before the file's path among the outputs, if it is kept.
    fn prefix(&self, file: &Path) -> Option<&'static str> {
        match self {
            Self::All => Some(WRITTEN),
            Self::Extension(extension) => {
                (file.extension()? == extension.as_str()).then_some(WRITTEN)
            }
            Self::Name(name) if file.ends_with(name) => Some(WRITTEN),
            Self::Name(name) => file
                .extension()?
                .eq_ignore_ascii_case(Path::new(name).extension()?)
                .then_some(MISNAMED),
        }
    }
}

impl UserTool {
    /// `work` holds the inputs, and is inside `scratch`.
    pub(super) fn command(
        &self,
        action: &Action,
        scratch: &Path,
        work: &Path,
    ) -> Result<Command, Fault> {
        // A key holds no modes, so any input may be a program.
        for name in action.inputs.keys() {
            sys::make_executable(&work.join(name))?;
        }
        let spare = scratch.join("spare");
        fs_err::create_dir(&spare)?;
        let name = &action.arguments[0];
        let mut command = Command::new(
            self.programs
                .path_of(name)
                .map_or_else(|| work.join(name), Path::to_owned),
        );
        command
            .args(&action.arguments[1..])
            .env_clear()
            .env("PATH", self.programs.search_path()?);
        command
            .envs(FIXED_VARIABLES)
            .envs(SPARE_FOLDER_VARIABLES.map(|name| (name, &spare)));
        Ok(command)
    }

    pub(super) fn sandbox<'a>(&'a self, scratch: &'a Path, longest_run: Duration) -> Sandbox<'a> {
        let mut readable: Vec<PathBuf> = self.programs.readable().cloned().collect();
        if !Sandbox::is_available() {
            // The installs are then in no key, and so are not listed as readable. Landlock may still be in force.
            readable.extend(self.programs.install_paths());
        }
        Sandbox {
            writable: scratch,
            readable,
            hidden: &self.programs.hidden,
            most_memory: MOST_MEMORY,
            most_file_bytes: MOST_BYTES,
            most_processes: MOST_PROCESSES,
            most_threads: MOST_THREADS,
            longest_run,
            before_disk_change: None,
        }
    }

    /// The regular files in `work` that are not as the action put them there.
    pub(super) fn written(
        &self,
        action: &Action,
        work: &Path,
    ) -> Result<BTreeMap<String, Blob>, Fault> {
        let (mut written, mut room) = (BTreeMap::new(), MOST_BYTES);
        for entry in walkdir::WalkDir::new(work)
            .follow_root_links(false)
            .into_iter()
            .flatten()
        {
            let Some(prefix) = self
                .wanted
                .prefix(entry.path())
                .filter(|_| entry.file_type().is_file())
            else {
                continue;
            };
            // The tool may have made the file unreadable.
            sys::make_executable(entry.path())?;
            let mut bytes = Vec::new();
            sys::open_regular(entry.path(), OpenOptions::new().read(true))?
                .0
                .take(room + 1)
                .read_to_end(&mut bytes)?;
            if bytes.len() as u64 > room || written.len() == MOST_FILES {
                let limit = format!("{MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
                return Err(Fault::Crash(format!(
                    "{} wrote more than the limit of {limit}",
                    action.subject()
                )));
            }
            room -= bytes.len() as u64;
            let (name, blob) = (files::relative(work, entry.path()), Blob::new(bytes));
            if action.inputs.get(&name) != Some(&blob) {
                written.insert(format!("{prefix}{name}"), blob);
            }
        }
        Ok(written)
    }
}

/// Makes the folders in `scratch` readable and removable, whatever the tool did to them. The tool must have ended.
///
/// Folders that are nested too deeply are moved to the top, because removing a folder takes a stack frame and a
/// descriptor for each level.
pub(super) fn restore_access(scratch: &Path) {
    const LONGEST_PATH: usize = 2048;
    let mut folders = vec![(scratch.to_owned(), 0)];
    while let Some((mut folder, mut depth)) = folders.pop() {
        // A folder that stays closed only hides the tool's own result, which is then reported as missing.
        let _ = sys::make_executable(&folder);
        if depth > MOST_DEPTH || folder.as_os_str().len() > scratch.as_os_str().len() + LONGEST_PATH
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
        "started more than the limit of {MOST_PROCESSES} processes or {MOST_THREADS} threads at once"
    )
}

/// Keeps a tool from filling the disk with files that are each small enough.
pub(super) struct DiskGuard<'a> {
    folder: &'a Path,
    next_look: Cell<Instant>,
    is_over: Cell<bool>,
}

impl<'a> DiskGuard<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            next_look: (Instant::now() + DISK_INTERVAL).into(),
            is_over: false.into(),
        }
    }

    pub fn is_over(&self) -> bool {
        if !self.is_over.get() && Instant::now() >= self.next_look.get() {
            let mut bytes = 0;
            for (count, entry) in walkdir::WalkDir::new(self.folder)
                .into_iter()
                .flatten()
                .enumerate()
            {
                bytes += entry.metadata().map_or(0, |file| file.len());
                if count >= MOST_ENTRIES || bytes > MOST_DISK || entry.depth() > MOST_DEPTH {
                    self.is_over.set(true);
                    break;
                }
            }
            self.next_look.set(Instant::now() + DISK_INTERVAL);
        }
        self.is_over.get()
    }

    /// What the tool did, if this has ended it.
    pub fn complaint(&self) -> Option<String> {
        let limit = format!(
            "{MOST_ENTRIES} files or {} GiB, or {MOST_DEPTH} levels of folders",
            MOST_DISK >> 30
        );
        self.is_over
            .get()
            .then(|| format!("wrote more than the limit of {limit}"))
    }
}

/// What a tool said, with each path from `work` rather than through it. Those are the user's own paths.
pub(super) fn without_folder(said: &[u8], work: &Path) -> Vec<u8> {
    let real = dunce::canonicalize(work).unwrap_or_else(|_| work.into());
    let said = text::decode(said).replace(&format!("file://{}/", real.display()), "");
    [&real, work]
        .iter()
        .fold(said, |said, folder| {
            said.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "")
        })
        .into()
}
