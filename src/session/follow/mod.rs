//! Keeps a snapshot of the project up to date as its files change.
//!
//! The [`Follower`] has no rules of its own about which files matter. While a snapshot is read,
//! every lookup is recorded, including those that find nothing (`lookups.rs`). A change matters
//! exactly if it could alter the answer to one of those lookups.
//!
//! Changes are detected from the operating system's events (`watched_folders.rs`), or else by
//! polling (`poller.rs`). Alongside the events, a periodic *sweep* (`sweep.rs`) finds writes that
//! the system does not report. The debouncer decides when a save is complete. The owner of the
//! follower then calls [`Follower::refresh`], which reads only the affected tests again
//! (`tracked_snapshot.rs`), or the whole project if the list of tests or the model may have
//! changed.

mod debouncer;
mod lookups;
mod poller;
mod program_monitor;
mod sweep;
#[cfg(test)]
mod tests;
mod timer;
mod tracked_snapshot;
mod watched_folders;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use hackbuild_engine::digest::Blob;
use hackbuild_project::{Overlay, Project, Purpose, Reader, Selection, Snapshot, Usage};
use parking_lot::Mutex;

use self::debouncer::Debouncer;
use self::poller::Poller;
pub use self::program_monitor::{MonitorEvent, ProgramMonitor};
use self::sweep::Sweep;
use self::timer::Timer;
use self::tracked_snapshot::TrackedSnapshot;
use self::watched_folders::WatchedFolders;

/// A sign that something may have changed. An event only says which paths to check, and is never
/// trusted to say what has happened to them.
pub struct FileEvent(Trigger);

enum Trigger {
    System(notify::Result<notify::Event>),
    /// It is time to poll or to sweep, or to give up waiting for a file to be closed.
    Timer,
}

/// Says how a snapshot may differ from the snapshot of the previous refresh.
#[derive(Debug, PartialEq)]
pub enum Change {
    /// The list of tests, the model and the notes are the same. The targets at these positions were
    /// read again.
    Tests(Vec<usize>),
    /// The whole project was read again.
    Anything,
}

pub struct Follower {
    here: PathBuf,
    selection: Selection,
    detector: Detector,
    timer: Timer,
    debouncer: Debouncer,
    sweep: Sweep,
    /// The reason why the follower had to fall back to polling, until the user has been told.
    fallback_cause: Option<notify::Error>,
    /// The editor's unsaved buffers, which hide the files on disk.
    unsaved: Overlay,
    /// The result of the latest refresh, or `None` before the first refresh.
    tracked: Option<TrackedSnapshot>,
}

/// The way in which changes on disk are detected.
enum Detector {
    System(WatchedFolders),
    Polling(Poller),
}

impl Follower {
    /// Starts following the project around `here`. The first refresh is due at once. `send` is
    /// called on another thread with each event, which the caller must then pass to
    /// [`Self::handle_event`].
    pub fn new(
        here: &Path,
        selection: Selection,
        poll: bool,
        send: impl Fn(FileEvent) + Send + 'static,
    ) -> anyhow::Result<Self> {
        // A mistake on the command line cannot be fixed by saving a file, so it is fatal.
        let mut root = here.to_owned();
        if let Ok(project) = Project::find(here) {
            root.clone_from(&project.root);
            let profiles = project.config.profiles.select(&selection.profiles)?;
            if !selection.targets.is_empty() && selection.purpose == Purpose::Testing {
                project.tests(&selection.targets, &profiles)?;
            }
        }
        let send = Arc::new(Mutex::new(send));
        let send_from_timer = send.clone();
        let timer = Timer::new(move || send_from_timer.lock()(FileEvent(Trigger::Timer)));
        let mut follower = Self {
            here: here.into(),
            selection,
            detector: Detector::Polling(Poller::default()),
            timer,
            debouncer: Debouncer::new(false),
            sweep: Sweep::new(),
            fallback_cause: None,
            unsaved: Overlay::default(),
            tracked: None,
        };
        if !poll && hackbuild_engine::sys::reports_changes(here) {
            let send = move |event| send.lock()(FileEvent(Trigger::System(event)));
            let tree = (!watched_folders::uses_inotify()).then_some(root);
            match WatchedFolders::new(send, tree) {
                Ok(folders) => {
                    follower.detector = Detector::System(folders);
                    follower.debouncer = Debouncer::new(watched_folders::uses_inotify());
                }
                Err(error) => follower.fallback_cause = Some(error),
            }
        }
        follower.rescan();
        follower.set_timer();
        Ok(follower)
    }

    fn set_timer(&self) {
        self.timer.set(match self.detector {
            Detector::Polling(_) => Instant::now() + poller::INTERVAL,
            Detector::System(_) => self
                .debouncer
                .next_expiry()
                .map_or(self.sweep.next, |expiry| expiry.min(self.sweep.next)),
        });
    }

    /// Takes note of an event. This may make a refresh due.
    pub fn handle_event(&mut self, FileEvent(trigger): FileEvent) {
        match trigger {
            Trigger::System(Ok(event)) if !event.need_rescan() => {
                for path in &event.paths {
                    if self.is_relevant(path) {
                        tracing::debug!(?event);
                        self.debouncer
                            .handle_event(event.kind, path, Instant::now());
                    }
                }
            }
            Trigger::System(_) => self.debouncer.lost_events(Instant::now()),
            Trigger::Timer if matches!(self.detector, Detector::Polling(_)) => self.poll(),
            Trigger::Timer => {
                self.debouncer.expire(Instant::now());
                self.sweep_if_due();
            }
        }
        self.set_timer();
    }

    fn sweep_if_due(&mut self) {
        let Some(tracked) = &self.tracked else {
            return;
        };
        if Instant::now() < self.sweep.next {
            return;
        }
        let disk = Reader::new(self.unsaved.clone());
        for path in self.sweep.written_files(&tracked.lookups) {
            if !self.debouncer.is_open(&path)
                && !tracked.lookups.outdated_by(&path, &disk).is_empty()
            {
                self.debouncer.touch(&path, Instant::now());
            }
        }
    }

    /// Replaces the file at `path` with an editor's buffer. With no `content`, the file on disk
    /// applies again.
    pub fn edit(&mut self, path: &Path, content: Option<Blob>) {
        match content {
            Some(content) => self.unsaved.0.write().insert(path.into(), content),
            None => self.unsaved.0.write().remove(path),
        };
        self.debouncer.edit(path, Instant::now());
    }

    /// Returns whether a change at `path` could affect the snapshot.
    fn is_relevant(&self, path: &Path) -> bool {
        self.debouncer.is_open(path)
            || self.detector.watches(path)
            || self
                .tracked
                .as_ref()
                .is_some_and(|tracked| tracked.lookups.depend_on(path))
    }

    fn poll(&mut self) {
        if let (Detector::Polling(poller), Some(tracked)) = (&mut self.detector, &self.tracked) {
            for path in poller.changed(&tracked.lookups, SystemTime::now()) {
                self.debouncer.touch(&path, Instant::now());
            }
        }
    }

    /// Makes a refresh due that will read the whole project.
    pub fn rescan(&mut self) {
        self.debouncer.rescan(Instant::now());
    }

    /// Returns when to call [`Self::refresh`], or `None` if nothing has changed. That time is never
    /// more than a second after the first change.
    pub fn due(&self) -> Option<Instant> {
        let was_read = |path: &Path| {
            self.tracked
                .as_ref()
                .is_some_and(|tracked| tracked.lookups.has_read(path))
        };
        self.debouncer.due(|path| was_read(path) && path.is_file())
    }

    /// Reads the files that may have changed, and returns a snapshot in which every target has been
    /// read.
    pub fn refresh(&mut self, warn: &dyn Fn(&str)) -> Result<(Snapshot, Change), Usage> {
        let change = match self.update() {
            Some(positions) => Change::Tests(positions),
            None => {
                self.tracked = Some(self.scan());
                if let Some(error) = self.fallback_cause.take() {
                    warn(&format!(
                        "the system cannot report changes, so hackbuild polls for them: {error}"
                    ));
                }
                Change::Anything
            }
        };
        let tracked = self.tracked.as_ref().expect("it was just made or updated");
        match &tracked.snapshot {
            Ok(snapshot) => Ok((snapshot.clone(), change)),
            Err(error) => Err(error.clone()),
        }
    }

    /// Reads only the targets that the changed paths affect, and returns the positions of their
    /// tests. Returns `None` if the whole project must be scanned again.
    fn update(&mut self) -> Option<Vec<usize>> {
        let touched = self.debouncer.take()?;
        // A watched folder may have been replaced by another folder, and in that case there are no
        // events for the files inside.
        if touched.iter().any(|path| self.detector.watches(path)) {
            return None;
        }
        self.tracked
            .as_mut()?
            .update(&touched, &self.unsaved, &|folder| {
                self.detector.covers(folder)
            })
    }

    /// Reads the whole project. If the system refuses to watch its folders, the follower polls from
    /// now on.
    fn scan(&mut self) -> TrackedSnapshot {
        match self.watch_and_read() {
            Ok(tracked) => tracked,
            Err(error) => {
                self.fallback_cause = Some(error);
                self.detector = Detector::Polling(Poller::default());
                self.debouncer = Debouncer::new(false);
                self.set_timer();
                self.scan()
            }
        }
    }

    /// Reads the whole project. If that involved a folder that was not yet watched, the project is
    /// read again, because a save in that folder could have been missed.
    fn watch_and_read(&mut self) -> notify::Result<TrackedSnapshot> {
        let read = || {
            TrackedSnapshot::read(
                &self.here,
                &self.selection,
                &self.unsaved,
                self.tracked.as_ref(),
                self.debouncer.open_files(),
            )
        };
        let Detector::System(folders) = &mut self.detector else {
            return Ok(read());
        };
        folders.renew()?;
        loop {
            let tracked = read();
            let needed = tracked.lookups.folders();
            if !folders.add(&needed)? {
                folders.keep_only(needed);
                return Ok(tracked);
            }
        }
    }
}

impl Detector {
    /// Whether `path` is a folder that the system was asked to report on.
    fn watches(&self, path: &Path) -> bool {
        match self {
            Self::System(folders) => folders.contains(path),
            Self::Polling(_) => false,
        }
    }

    /// Whether a change in `folder` would be noticed.
    fn covers(&self, folder: &Path) -> bool {
        match self {
            Self::System(folders) => folders.contains(folder),
            Self::Polling(_) => true,
        }
    }
}
