//! The `.build` folder itself, with its lock and its staging folder.
//!
//! The staging folder is used only under the lock. A process that takes the lock and finds a
//! staging folder therefore knows that the previous holder was killed, and undoes that holder's
//! work.

use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::files;
use crate::sys::{self, Lock, Stamp};

pub const BUILD: &str = ".build";

/// How long another process may hold the lock without changing anything. Publishing a closure takes
/// about a millisecond.
const STALL_TIMEOUT: Duration = Duration::from_secs(5);

pub struct BuildFolder {
    pub path: PathBuf,
    /// This mutex is taken before the file lock, so that threads queue rather than poll. It holds
    /// the folder's stamp from the last time that a wait timed out, so that a thousand tests do not
    /// each wait for the same suspended process.
    stalled_at: Mutex<Option<Stamp>>,
}

/// While this guard exists, its holder may change `.build`.
pub struct Locked<'a> {
    _lock: Lock,
    _turn: MutexGuard<'a, Option<Stamp>>,
}

impl BuildFolder {
    pub fn of(root: &Path) -> Self {
        Self {
            path: root.join(BUILD),
            stalled_at: Mutex::default(),
        }
    }

    pub fn staging(&self) -> PathBuf {
        self.path.join(".hackbuild.staging")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.path.join(".hackbuild.lock")
    }

    /// Returns whether `folder` exists below `.build`. A link or a file at any level below `.build`
    /// is an error.
    pub fn has(&self, folder: &str) -> io::Result<bool> {
        let mut path = self.path.clone();
        for name in Path::new(folder) {
            path.push(name);
            if !sys::has_folder(&path)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes the lock, waiting for as long as other holders make progress. Then undoes whatever a
    /// killed holder left half done.
    pub fn lock(&self) -> io::Result<Locked<'_>> {
        let mut stalled_at = self.stalled_at.lock();
        let mut lock = self.lock_before(Instant::now())?;
        loop {
            if let Some(lock) = lock {
                self.undo()?;
                return Ok(Locked {
                    _lock: lock,
                    _turn: stalled_at,
                });
            }
            // Publishing and cleaning both create and remove the staging folder, which changes this
            // stamp.
            let before = self.stamp();
            if before.is_some() && before == *stalled_at {
                let file = self.lock_file();
                let advice = "if it is suspended, continue it with `fg` or end it";
                return Err(io::Error::other(format!(
                    "another hackbuild holds `{}`; {advice}",
                    file.display()
                )));
            }
            lock = self.lock_before(Instant::now() + STALL_TIMEOUT)?;
            if lock.is_none() {
                *stalled_at = before;
            }
        }
    }

    /// Undoes whatever a killed process left half done, and writes nothing if there is nothing to
    /// undo. This never waits, because the holder of the lock has already done the undoing.
    pub fn recover(&self) -> io::Result<()> {
        if self.staging().symlink_metadata().is_ok()
            && let Some(_lock) = self.lock_before(Instant::now())?
        {
            self.undo()?;
        }
        Ok(())
    }

    /// Restores the backup if its place is empty, and removes the staging folder. The caller holds
    /// the lock.
    pub fn undo(&self) -> io::Result<()> {
        let staging = self.staging();
        if !sys::has_folder(&staging)? {
            return Ok(());
        }
        let note = staging.join("place");
        let old = staging.join("old");
        if note.symlink_metadata().is_ok() {
            let (file, _) = sys::open_regular(&note, OpenOptions::new().read(true))?;
            let folder = io::read_to_string(file).unwrap_or_default();
            if files::stays_inside(&folder) && sys::has_folder(&old)? && !self.has(&folder)? {
                let place = self.path.join(folder);
                files::in_folder(&place, || files::rename(&old, &place))?;
            }
            // The note is removed first, so that a half-removed backup can never be restored.
            files::remove(&note)?;
        }
        files::remove(&staging)
    }

    fn lock_before(&self, deadline: Instant) -> io::Result<Option<Lock>> {
        Lock::take_before(&self.lock_file(), deadline)
    }

    fn stamp(&self) -> Option<Stamp> {
        Stamp::at(&self.path).ok()
    }
}
