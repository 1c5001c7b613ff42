//! Notices whether the disk was full at any time while a process ran.
//!
//! Many programs ignore a failed write and exit 0, and the disk may have room again by then. So neither the program's
//! status nor a look at the disk afterwards shows whether its output is whole.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use hackbuild_engine::sys;

/// With less room than this, a write may fail.
const LEAST_BYTES: u64 = 1 << 20;
const LEAST_FILES: u64 = 16;

/// A disk with this much room cannot be filled and emptied again between two looks, a few milliseconds apart.
const AMPLE_BYTES: u64 = 1 << 30;
const AMPLE_FILES: u64 = 10_000;

/// A user's quota does not show in the disk's free space, so a trial file is written this often.
const TRIAL_INTERVAL: Duration = Duration::from_millis(100);
const TRIAL_BYTES: usize = 16 << 10;

/// How often any monitor has found the disk full. All runs share one disk, so each finding applies to all of them.
static TIMES_FULL: AtomicU64 = AtomicU64::new(0);

pub struct DiskMonitor {
    /// The folder that holds the run's folder.
    parent: PathBuf,
    trial_file: PathBuf,
    checks_each_write: bool,
    times_full_before: u64,
    has_lost_ample_room: AtomicBool,
    last_trial: Mutex<Instant>,
}

#[derive(PartialEq)]
enum Room {
    Full,
    Scarce,
    Ample,
}

impl DiskMonitor {
    /// Starts monitoring for a run in `folder`. Each write is checked if room is scarce, or if `is_wary` is set.
    pub fn start(folder: &Path, is_wary: bool) -> Self {
        let parent = folder.parent().unwrap_or(folder);
        let monitor = Self {
            parent: parent.into(),
            trial_file: folder.with_extension("trial"),
            checks_each_write: is_wary || room_in(parent) != Room::Ample,
            times_full_before: TIMES_FULL.load(Ordering::Relaxed),
            has_lost_ample_room: false.into(),
            last_trial: Instant::now().into(),
        };
        monitor.look();
        monitor
    }

    /// Whether [`Self::look`] should also be called before each of the process's writes, and not only at each tick.
    pub fn checks_each_write(&self) -> bool {
        self.checks_each_write
    }

    pub fn look(&self) {
        match room_in(&self.parent) {
            Room::Full => _ = TIMES_FULL.fetch_add(1, Ordering::Relaxed),
            Room::Scarce => self.has_lost_ample_room.store(true, Ordering::Relaxed),
            Room::Ample => {}
        }
        let mut last_trial = self.last_trial.lock();
        if last_trial.elapsed() >= TRIAL_INTERVAL {
            self.try_writing();
            *last_trial = Instant::now();
        }
    }

    /// Whether a write may have failed for lack of room. Call this before the run's folder is removed.
    pub fn may_have_been_full(&self) -> bool {
        self.look();
        self.try_writing();
        let looks_were_too_rare =
            !self.checks_each_write && self.has_lost_ample_room.load(Ordering::Relaxed);
        looks_were_too_rare || TIMES_FULL.load(Ordering::Relaxed) != self.times_full_before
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

fn room_in(folder: &Path) -> Room {
    let bytes = sys::free_bytes(folder).unwrap_or(u64::MAX);
    let files = sys::free_files(folder).unwrap_or(u64::MAX);
    if bytes < LEAST_BYTES || files < LEAST_FILES {
        Room::Full
    } else if bytes < AMPLE_BYTES || files < AMPLE_FILES {
        Room::Scarce
    } else {
        Room::Ample
    }
}
