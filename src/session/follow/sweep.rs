//! Finds the writes that the operating system does not report to a file's folder, such as a write
//! through a hard link elsewhere.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use hackbuild_engine::sys::Stamp;

use super::lookups::Lookups;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// The pause between sweeps of a large project, as a multiple of the time that a sweep takes.
const PAUSE_FACTOR: u32 = 200;

/// Periodically checks the stamp of every file that was read.
pub struct Sweep {
    last_start: SystemTime,
    pub next: Instant,
}

impl Sweep {
    /// This must be called before any file is read, or a write in between could be missed.
    pub fn new() -> Self {
        Self {
            last_start: SystemTime::now(),
            next: Instant::now() + SHORTEST_PAUSE,
        }
    }

    /// Returns the files that have been written since the last sweep, whether or not an event has
    /// reported that.
    pub fn written_files(&mut self, lookups: &Lookups) -> Vec<PathBuf> {
        let started = Instant::now();
        let now = SystemTime::now();
        let mut written = Vec::new();
        for path in lookups.paths().filter(|path| lookups.has_read(path)) {
            // A file that is being written just now is left for the next sweep.
            if Stamp::at(path)
                .is_ok_and(|stamp| stamp.is_settled(now) && !stamp.is_settled(self.last_start))
            {
                written.push(path.clone());
            }
        }
        self.last_start = now;
        self.next = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
        written
    }
}
