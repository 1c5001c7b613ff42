//! A folder for one process's temporary files. The process holds a lock beside the folder, so a
//! later build can tell whether the folder was abandoned.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::Layout;
use crate::digest::{Blob, Digest};
use crate::files;
use crate::sys::{self, Lock};

/// The content of `CACHEDIR.TAG`. Backup tools that follow the Cache Directory Tagging
/// Specification skip a folder that has this file.
const TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# hackbuild's cache. It is safe to delete.\n";

pub struct Scratch {
    layout: Layout,
    folder: Mutex<Option<(PathBuf, Lock)>>,
    paths: AtomicU64,
    runners: Mutex<HashMap<Digest, PathBuf>>,
    found_abandoned: AtomicBool,
}

impl Scratch {
    pub(super) fn new(layout: &Layout) -> Self {
        Self {
            layout: layout.clone(),
            folder: Mutex::default(),
            paths: 0.into(),
            runners: Mutex::default(),
            found_abandoned: false.into(),
        }
    }

    /// Returns an unused path. [`Self::remove`] deletes whatever is put there.
    pub fn fresh_path(&self) -> io::Result<PathBuf> {
        let mut folder = self.folder.lock();
        let (folder, _) = match &mut *folder {
            Some(folder) => folder,
            none => none.insert(self.create()?),
        };
        Ok(folder.join(self.paths.fetch_add(1, Ordering::Relaxed).to_string()))
    }

    /// Returns the path of an executable file that holds `runner`. The file is written only once,
    /// because a virus scanner examines each new executable before its first run.
    pub fn runner(&self, runner: &Blob) -> io::Result<PathBuf> {
        let mut runners = self.runners.lock();
        if let Some(path) = runners.get(&runner.digest()).filter(|path| path.is_file()) {
            return Ok(path.clone());
        }
        let name = format!("runner{}", std::env::consts::EXE_SUFFIX);
        let path = self.fresh_path()?.join(name);
        files::write_new(&path, runner.bytes())?;
        sys::make_executable(&path)?;
        runners.insert(runner.digest(), path.clone());
        Ok(path)
    }

    fn create(&self) -> io::Result<(PathBuf, Lock)> {
        self.sweep();
        let folder =
            self.layout
                .scratch()
                .join(format!("{}-{:x}", std::process::id(), fastrand::u32(..)));
        self.layout.clear_way_to(&folder)?;
        let lock = Lock::take(&folder.with_extension("lock"))?;
        fs_err::create_dir(&folder)?;
        if !self.layout.tag().exists() {
            fs_err::write(folder.join("tag"), TAG)?;
            files::rename(folder.join("tag"), self.layout.tag())?;
        }
        Ok((folder, lock))
    }

    /// Returns whether a sweep has found the folder of a killed process since the last call.
    pub(super) fn take_found_abandoned(&self) -> bool {
        self.found_abandoned.swap(false, Ordering::Relaxed)
    }

    /// Removes this process's folder, with everything in it.
    pub fn remove(&self) {
        if let Some((folder, _lock)) = self.folder.lock().take() {
            remove(&folder);
        }
    }

    /// Removes the folders that killed processes left behind.
    pub(super) fn sweep(&self) {
        for entry in files::entries(&self.layout.scratch()).unwrap_or_default() {
            let path = entry.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "lock")
                && let Ok(Some(_abandoned)) = Lock::take_if_free(&path)
            {
                self.found_abandoned.store(true, Ordering::Relaxed);
                remove(&path.with_extension(""));
            }
        }
    }
}

/// The lock file is removed last, so that the next sweep tries again after a failure.
fn remove(folder: &Path) {
    if let Err(error) =
        files::remove(folder).and_then(|()| files::remove(&folder.with_extension("lock")))
    {
        tracing::warn!(%error, "scratch folder left behind");
    }
}
