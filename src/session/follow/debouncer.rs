//! Decides from file events when to refresh the snapshot. Where the system reports that a written
//! file was closed, a plain save is read at once, and an open file is read only after it has gone
//! two seconds without a write. Other changes are read after a short pause in the events.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, CreateKind, EventKind, ModifyKind};

/// How long a file that was written to may stay open before it is read anyway.
const OPEN_FILE_TIMEOUT: Duration = Duration::from_secs(2);
/// The pause that ends a burst of changes other than a plain save, such as a checkout or an
/// editor's renames.
const QUIET_PERIOD: Duration = Duration::from_millis(40);
/// The longest time for which such a burst, or a file that was opened during it, can delay a
/// refresh.
const LONGEST_BURST: Duration = Duration::from_secs(1);

pub struct Debouncer {
    /// Whether the system says when a written file is closed.
    reports_closing: bool,
    /// The paths that have changed and are ready to be read.
    touched: HashSet<PathBuf>,
    /// Whether anything at all may have changed.
    needs_rescan: bool,
    /// Whether an editor has changed a buffer. Such a change is complete at once.
    is_edited: bool,
    /// The times of the changes that are waiting for a refresh.
    burst: Option<Span>,
    /// The times of the writes to each file that has not been closed yet.
    open: HashMap<PathBuf, Span>,
}

#[derive(Clone, Copy)]
struct Span {
    first: Instant,
    latest: Instant,
}

impl Span {
    fn extended(span: Option<Self>, now: Instant) -> Self {
        Self {
            first: span.map_or(now, |span| span.first),
            latest: now,
        }
    }
}

impl Debouncer {
    pub fn new(reports_closing: bool) -> Self {
        Self {
            reports_closing,
            touched: HashSet::new(),
            needs_rescan: false,
            is_edited: false,
            burst: None,
            open: HashMap::new(),
        }
    }

    pub fn handle_event(&mut self, kind: EventKind, path: &Path, now: Instant) {
        // A symbolic link is complete as soon as it is created, and is never closed.
        let is_file = || {
            path.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file())
        };
        match kind {
            EventKind::Create(CreateKind::File) | EventKind::Modify(ModifyKind::Data(_))
                if self.reports_closing && is_file() =>
            {
                // A refresh may just have read part of the file. Making another refresh due keeps a
                // round from starting with that content.
                if !self.is_open(path) {
                    self.burst = Some(Span::extended(self.burst, now));
                }
                self.touched.remove(path);
                self.open.insert(
                    path.into(),
                    Span::extended(self.open.get(path).copied(), now),
                );
            }
            EventKind::Access(AccessKind::Close(_))
            | EventKind::Remove(_)
            | EventKind::Modify(ModifyKind::Name(_)) => {
                // When a folder is removed or renamed, the open files inside it go too.
                self.touched.extend(
                    self.open
                        .extract_if(|open, _| open.starts_with(path))
                        .map(|(open, _)| open),
                );
                self.touch(path, now);
            }
            _ if self.is_open(path) => {}
            _ => self.touch(path, now),
        }
    }

    pub fn touch(&mut self, path: &Path, now: Instant) {
        self.touched.insert(path.into());
        self.burst = Some(Span::extended(self.burst, now));
    }

    pub fn edit(&mut self, path: &Path, now: Instant) {
        self.is_edited = true;
        self.open.remove(path);
        self.touch(path, now);
    }

    pub fn rescan(&mut self, now: Instant) {
        self.needs_rescan = true;
        self.burst = Some(Span::extended(self.burst, now));
    }

    pub fn lost_events(&mut self, now: Instant) {
        // The event for closing a file may have been among the lost events.
        self.open.clear();
        self.rescan(now);
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.open.contains_key(path)
    }

    pub fn open_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.open.keys()
    }

    /// Returns when to refresh, or `None` if nothing has changed. `is_input` says whether a file
    /// was read and still exists. A plain save of one such file is due at once.
    pub fn due(&self, is_input: impl Fn(&Path) -> bool) -> Option<Instant> {
        self.burst.map(|burst| {
            if self.is_edited {
                return burst.first;
            }
            let is_one_path = self.reports_closing && !self.needs_rescan && self.touched.len() == 1;
            let is_one_save = is_one_path && self.touched.iter().all(|path| is_input(path));
            let quiet = if is_one_save {
                burst.latest
            } else {
                burst.latest + QUIET_PERIOD
            };
            // A file that was opened just now is probably part of the same change, so the refresh
            // waits for it. A file that stays open for long, such as a log, is not.
            let closed = self
                .open
                .values()
                .map(|writes| writes.first + LONGEST_BURST)
                .fold(quiet, Instant::max);
            closed.min(burst.first + LONGEST_BURST)
        })
    }

    /// Returns the next time at which an open file will have gone too long without a write.
    pub fn next_expiry(&self) -> Option<Instant> {
        self.open
            .values()
            .map(|writes| writes.latest + OPEN_FILE_TIMEOUT)
            .min()
    }

    /// Treats the open files that have gone too long without a write as closed.
    pub fn expire(&mut self, now: Instant) {
        let expired: Vec<_> = self
            .open
            .extract_if(|_, writes| writes.latest + OPEN_FILE_TIMEOUT <= now)
            .collect();
        for (path, _) in expired {
            self.touch(&path, now);
        }
    }

    /// Returns the paths to read now, or `None` if the whole project must be scanned again. A file
    /// that is still being written waits for a later refresh.
    pub fn take(&mut self) -> Option<HashSet<PathBuf>> {
        self.is_edited = false;
        let touched = std::mem::take(&mut self.touched);
        self.burst = None;
        if std::mem::take(&mut self.needs_rescan) {
            None
        } else {
            Some(touched)
        }
    }
}

#[cfg(test)]
mod tests {
    use notify::event::{AccessMode, DataChange};

    use super::*;

    const WRITTEN: EventKind = EventKind::Modify(ModifyKind::Data(DataChange::Any));
    const CLOSED: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Write));

    #[test]
    fn a_file_that_stays_open_waits_alone() {
        let (log, saved) = (
            tempfile::NamedTempFile::new().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let start = Instant::now();
        let second = |count| start + Duration::from_secs(count);
        let mut debouncer = Debouncer::new(true);
        debouncer.handle_event(WRITTEN, log.path(), start);
        assert_eq!(
            (debouncer.due(|_| true), debouncer.take()),
            (Some(start + LONGEST_BURST), Some([].into()))
        );
        for count in 1..=5 {
            debouncer.handle_event(WRITTEN, log.path(), second(count));
            debouncer.expire(second(count + 1));
        }
        assert_eq!(
            (debouncer.due(|_| true), debouncer.next_expiry()),
            (None, Some(second(7)))
        );

        debouncer.handle_event(WRITTEN, saved.path(), second(6));
        debouncer.handle_event(CLOSED, saved.path(), second(6));
        assert_eq!(
            (debouncer.due(|_| true), debouncer.take()),
            (Some(second(6)), Some([saved.path().into()].into()))
        );

        debouncer.expire(second(7));
        assert_eq!(
            (debouncer.due(|_| true), debouncer.take()),
            (Some(second(7)), Some([log.path().into()].into()))
        );
    }

    #[test]
    fn a_save_waits_a_while_for_a_file_that_was_opened_with_it() {
        let (slow, saved) = (
            tempfile::NamedTempFile::new().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let (mut debouncer, now) = (Debouncer::new(true), Instant::now());
        debouncer.handle_event(WRITTEN, slow.path(), now);
        debouncer.handle_event(CLOSED, saved.path(), now);
        assert_eq!(debouncer.due(|_| true), Some(now + LONGEST_BURST));
        debouncer.handle_event(CLOSED, slow.path(), now);
        assert_eq!(debouncer.due(|_| true), Some(now + QUIET_PERIOD));
    }
}
