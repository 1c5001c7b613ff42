//! Notices whether the disk was full at any time while a process ran.
//!
//! Many programs ignore a failed write and exit with status 0, and the disk may have space again by
//! then. So neither the program's status nor a check of the disk afterwards shows whether the
//! output is complete.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::sys;

/// With less free space than this, a write may fail.
const MIN_FREE_BYTES: u64 = 1 << 20;
const MIN_FREE_FILES: u64 = 16;

/// A disk with this much free space cannot be filled and emptied again between two checks, which
/// are a few milliseconds apart.
const AMPLE_BYTES: u64 = 1 << 30;
const AMPLE_FILES: u64 = 10_000;

/// A user's quota does not show in the disk's free space, so a trial file is written this often.
const TRIAL_INTERVAL: Duration = Duration::from_millis(100);
const TRIAL_BYTES: usize = 16 << 10;

/// Counts the times that any monitor has found the disk full. All runs share one disk, so each
/// finding applies to all of them.
static TIMES_FULL: AtomicU64 = AtomicU64::new(0);

pub struct DiskMonitor {
    /// The folder that holds the run's folder.
    parent: PathBuf,
    trial_file: PathBuf,
    checks_each_write: bool,
    times_full_before: u64,
    has_been_scarce: AtomicBool,
    last_trial: Mutex<Instant>,
}

#[derive(PartialEq)]
enum FreeSpace {
    Full,
    Scarce,
    Ample,
}

impl DiskMonitor {
    /// Starts monitoring for a run in `folder`. Each write is checked if space is scarce, or if
    /// `check_each_write` is set.
    pub fn start(folder: &Path, check_each_write: bool) -> Self {
        let parent = folder.parent().unwrap_or(folder);
        let monitor = Self {
            parent: parent.into(),
            trial_file: folder.with_extension("trial"),
            checks_each_write: check_each_write || free_space_in(parent) != FreeSpace::Ample,
            times_full_before: TIMES_FULL.load(Ordering::Relaxed),
            has_been_scarce: false.into(),
            last_trial: Instant::now().into(),
        };
        monitor.check();
        monitor
    }

    /// Returns whether [`Self::check`] should be called before each of the process's writes, as
    /// well as at each tick.
    pub fn checks_each_write(&self) -> bool {
        self.checks_each_write
    }

    pub fn check(&self) {
        match free_space_in(&self.parent) {
            FreeSpace::Full => _ = TIMES_FULL.fetch_add(1, Ordering::Relaxed),
            FreeSpace::Scarce => self.has_been_scarce.store(true, Ordering::Relaxed),
            FreeSpace::Ample => {}
        }
        let mut last_trial = self.last_trial.lock();
        if last_trial.elapsed() >= TRIAL_INTERVAL {
            self.try_writing();
            *last_trial = Instant::now();
        }
    }

    /// Returns whether a write may have failed for lack of space. Call this before the run's folder
    /// is removed.
    pub fn may_have_been_full(&self) -> bool {
        self.check();
        self.try_writing();
        let checks_were_too_rare =
            !self.checks_each_write && self.has_been_scarce.load(Ordering::Relaxed);
        checks_were_too_rare || TIMES_FULL.load(Ordering::Relaxed) != self.times_full_before
    }

    fn try_writing(&self) {
        let write = || -> io::Result<()> {
            let mut file = std::fs::File::create(&self.trial_file)?;
            file.write_all(&[1; TRIAL_BYTES])?;
            // A network file system reports a lack of room only when the data reaches the server.
            if sys::reports_changes(&self.parent) {
                Ok(())
            } else {
                file.sync_data()
            }
        };
        if write().is_err_and(|error| {
            matches!(
                error.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            )
        }) {
            TIMES_FULL.fetch_add(1, Ordering::Relaxed);
        }
        let _ = std::fs::remove_file(&self.trial_file);
    }
}

fn free_space_in(folder: &Path) -> FreeSpace {
    let bytes = sys::free_bytes(folder).unwrap_or(u64::MAX);
    let files = sys::free_files(folder).unwrap_or(u64::MAX);
    if bytes < MIN_FREE_BYTES || files < MIN_FREE_FILES {
        FreeSpace::Full
    } else if bytes < AMPLE_BYTES || files < AMPLE_FILES {
        FreeSpace::Scarce
    } else {
        FreeSpace::Ample
    }
}
