//! Detects changes where the operating system reports none, by repeating every lookup four times a
//! second.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hackbuild_engine::sys::Stamp;
use hackbuild_project::{Answer, Entry, Reader};

use super::lookups::Lookups;

/// The time from the end of one pass to the start of the next.
pub const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Poller {
    /// Files that need not be read again while they have these stamps.
    unchanged: HashMap<PathBuf, Stamp>,
}

impl Poller {
    /// Returns the paths for which a recorded answer is no longer correct.
    pub fn changed(&mut self, lookups: &Lookups, now: SystemTime) -> Vec<PathBuf> {
        let reader = Reader::of_disk();
        let before = std::mem::take(&mut self.unchanged);
        let mut changed = Vec::new();
        for path in lookups.paths() {
            let stamp = if lookups.has_read(path) {
                stamp_of(&reader, path)
            } else {
                None
            };
            let has_same_content = stamp.is_some() && before.get(path) == stamp.as_ref();
            let holds = |answer: &Answer| match answer {
                Answer::Content(Ok(_)) | Answer::Summary(Ok(_)) if has_same_content => true,
                _ => reader.confirms(path, answer),
            };
            if !lookups.answers(path).all(holds) {
                changed.push(path.clone());
            } else if let Some(stamp) = stamp.filter(|stamp| stamp.is_settled(now)) {
                self.unchanged.insert(path.clone(), stamp);
            }
        }
        changed
    }
}

/// Returns the stamp of the file at `path`. The file is opened, because until then a network file
/// system may answer from its own cache.
fn stamp_of(reader: &Reader, path: &Path) -> Option<Stamp> {
    reader
        .entry(path)
        .ok()
        .filter(|&entry| entry == Entry::File)?;
    Stamp::of(&std::fs::File::open(path).ok()?).ok()
}
