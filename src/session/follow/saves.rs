//! Decides from file events when to look: as soon as a save is whole, and never in the middle of one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, CreateKind, EventKind, ModifyKind};

/// How long a file that was written to may stay open before it is read anyway.
const WHILE_OPEN: Duration = Duration::from_secs(2);
/// The pause that ends a burst of changes other than plain saves: a checkout, or an editor's renames.
const QUIET: Duration = Duration::from_millis(40);
/// The longest that such a burst, or a file that was opened in it, can put off a look.
const LONGEST_BURST: Duration = Duration::from_secs(1);

pub struct Saves {
    /// Whether the system says when a written file is closed.
    reports_closing: bool,
    /// Changed, and ready to be read.
    touched: HashSet<PathBuf>,
    /// Whether anything at all may have changed.
    unknown: bool,
    /// Whether an editor has changed a buffer, which is whole at once.
    is_edited: bool,
    /// The changes that wait for a look.
    burst: Option<Span>,
    /// The writes to each file that has not been closed.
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

impl Saves {
    pub fn new(reports_closing: bool) -> Self {
        Self {
            reports_closing,
            touched: HashSet::new(),
            unknown: false,
            is_edited: false,
            burst: None,
            open: HashMap::new(),
        }
    }

    pub fn note(&mut self, kind: EventKind, path: &Path, now: Instant) {
        // A link is whole as soon as it is made.
        let is_file = || {
            path.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file())
        };
        match kind {
            EventKind::Create(CreateKind::File) | EventKind::Modify(ModifyKind::Data(_))
                if self.reports_closing && is_file() =>
            {
                // It may have been read by half just now, so what was read is not to be acted on yet.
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
                // A folder takes its files with it.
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
        self.unknown = true;
        self.burst = Some(Span::extended(self.burst, now));
    }

    pub fn lost_events(&mut self, now: Instant) {
        // A file's closing may have been among them.
        self.open.clear();
        self.rescan(now);
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.open.contains_key(path)
    }

    pub fn open_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.open.keys()
    }

    /// When to look, if there is any reason to. `is_input` tells a file that was read and is still there.
    pub fn due(&self, is_input: impl Fn(&Path) -> bool) -> Option<Instant> {
        self.burst.map(|burst| {
            if self.is_edited {
                return burst.first;
            }
            let is_one_path = self.reports_closing && !self.unknown && self.touched.len() == 1;
            let is_one_save = is_one_path && self.touched.iter().all(|path| is_input(path));
            let quiet = if is_one_save {
                burst.latest
            } else {
                burst.latest + QUIET
            };
            // A file that was opened just now is likely part of the same change. One that stays open is not.
            let closed = self
                .open
                .values()
                .map(|writes| writes.first + LONGEST_BURST)
                .fold(quiet, Instant::max);
            closed.min(burst.first + LONGEST_BURST)
        })
    }

    /// When the next open file will have gone unwritten for too long.
    pub fn next_expiry(&self) -> Option<Instant> {
        self.open
            .values()
            .map(|writes| writes.latest + WHILE_OPEN)
            .min()
    }

    /// Takes the files that have gone unwritten for too long as closed.
    pub fn expire(&mut self, now: Instant) {
        let expired: Vec<_> = self
            .open
            .extract_if(|_, writes| writes.latest + WHILE_OPEN <= now)
            .collect();
        for (path, _) in expired {
            self.touch(&path, now);
        }
    }

    /// The paths to read now; `None` if it could be any. A file that is still being written waits for a later look.
    pub fn take(&mut self) -> Option<HashSet<PathBuf>> {
        self.is_edited = false;
        let touched = std::mem::take(&mut self.touched);
        self.burst = None;
        if std::mem::take(&mut self.unknown) {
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
        let mut saves = Saves::new(true);
        saves.note(WRITTEN, log.path(), start);
        assert_eq!(
            (saves.due(|_| true), saves.take()),
            (Some(start + LONGEST_BURST), Some([].into()))
        );
        for count in 1..=5 {
            saves.note(WRITTEN, log.path(), second(count));
            saves.expire(second(count + 1));
        }
        assert_eq!(
            (saves.due(|_| true), saves.next_expiry()),
            (None, Some(second(7)))
        );

        saves.note(WRITTEN, saved.path(), second(6));
        saves.note(CLOSED, saved.path(), second(6));
        assert_eq!(
            (saves.due(|_| true), saves.take()),
            (Some(second(6)), Some([saved.path().into()].into()))
        );

        saves.expire(second(7));
        assert_eq!(
            (saves.due(|_| true), saves.take()),
            (Some(second(7)), Some([log.path().into()].into()))
        );
    }

    #[test]
    fn a_save_waits_a_while_for_a_file_that_was_opened_with_it() {
        let (slow, saved) = (
            tempfile::NamedTempFile::new().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let (mut saves, now) = (Saves::new(true), Instant::now());
        saves.note(WRITTEN, slow.path(), now);
        saves.note(CLOSED, saved.path(), now);
        assert_eq!(saves.due(|_| true), Some(now + LONGEST_BURST));
        saves.note(CLOSED, slow.path(), now);
        assert_eq!(saves.due(|_| true), Some(now + QUIET));
    }
}
