//! Reports the progress of slow work to the user.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use walkdir::WalkDir;

const REPORT_INTERVAL: Duration = Duration::from_secs(3);

/// Receives reports about slow work.
pub trait Progress: Sync {
    /// Shows one line to the user.
    fn note(&self, message: &str);
    /// This is called once for every child process.
    fn process_started(&self);
    /// Returns whether the user has asked to stop. The running child process is then killed, and
    /// the work fails.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// Reports nothing.
pub struct Silent;

impl Progress for Silent {
    fn note(&self, _: &str) {}

    fn process_started(&self) {}
}

/// Runs `work`, and periodically reports the total size of the files in `folder`.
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
