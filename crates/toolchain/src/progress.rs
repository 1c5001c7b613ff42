//! How the user hears of slow work.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use walkdir::WalkDir;

const REPORT_INTERVAL: Duration = Duration::from_secs(3);

/// Hears of slow work.
pub trait Progress: Sync {
    /// A line for the user.
    fn note(&self, message: &str);
    /// Called once for every child process.
    fn process_started(&self);
    /// Whether the user is leaving. The child that is running is then killed, and the work fails.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// Runs `work`, and says now and then how much it has put into `folder`.
pub fn downloading<T>(
    folder: &Path,
    progress: &dyn Progress,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let files = WalkDir::new(folder)
                    .into_iter()
                    .flatten()
                    .filter_map(|entry| entry.metadata().ok());
                let bytes = files
                    .filter(|file| file.is_file())
                    .map(|file| file.len())
                    .sum();
                progress.note(&format!("  {} so far", ByteSize(bytes)));
            }
        });
        work()
    })
}
