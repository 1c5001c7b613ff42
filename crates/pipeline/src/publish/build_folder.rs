//! `.build` itself: the way to a closure's place, the lock, and the staging folder.
//!
//! One lock covers the staging folder, so whoever takes the lock and finds something there knows that its owner was
//! killed, and undoes the rest.

use std::fs::OpenOptions;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use hackbuild_engine::files;
use hackbuild_engine::sys::{self, Lock, Stamp};

pub const BUILD: &str = ".build";

/// How long another process may hold the lock and change nothing. Publishing a closure takes about a millisecond.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct BuildFolder {
    pub path: PathBuf,
    /// Taken before the lock, so that threads queue rather than poll. It keeps the folder's stamp from the last time
    /// that patience ran out, so that a thousand tests do not each wait for the same stopped process.
    stalled_at: Mutex<Option<Stamp>>,
}

/// The right to change `.build`.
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

    /// Whether `folder` is there, below `.build`. A link or a file at any level below `.build` is an error.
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

    /// Waits for the lock as long as its holders get on with their work, and undoes what a killed one left.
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
            // Whoever publishes or cleans makes and removes the staging folder, which changes this stamp.
            let before = self.stamp();
            if before.is_some() && before == *stalled_at {
                let file = self.lock_file();
                let advice = "if it is suspended, continue it with `fg` or end it";
                return Err(io::Error::other(format!(
                    "another hackbuild holds `{}`; {advice}",
                    file.display()
                )));
            }
            lock = self.lock_before(Instant::now() + PATIENCE)?;
            if lock.is_none() {
                *stalled_at = before;
            }
        }
    }

    /// Undoes what a killed process left. Writes nothing if there is nothing, and never waits: a process that has the
    /// lock does this itself.
    pub fn recover(&self) -> io::Result<()> {
        if self.staging().symlink_metadata().is_ok()
            && let Some(_lock) = self.lock_before(Instant::now())?
        {
            self.undo()?;
        }
        Ok(())
    }

    /// Restores the backup if its place is empty, and removes the staging folder. The caller holds the lock.
    pub fn undo(&self) -> io::Result<()> {
        let staging = self.staging();
        if !sys::has_folder(&staging)? {
            return Ok(());
        }
        let (note, old) = (staging.join("place"), staging.join("old"));
        if note.symlink_metadata().is_ok() {
            let (file, _) = sys::open_regular(&note, OpenOptions::new().read(true))?;
            let folder = io::read_to_string(file).unwrap_or_default();
            let is_below = Path::new(&folder)
                .components()
                .all(|name| matches!(name, Component::Normal(_)));
            if is_below && sys::has_folder(&old)? && !self.has(&folder)? {
                let place = self.path.join(folder);
                files::in_folder(&place, || files::rename(&old, &place))?;
            }
            // Without the note, a half-removed backup can never be restored.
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
