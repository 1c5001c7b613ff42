//! Keeps a snapshot of the project up to date as its files change.
//!
//! It follows what the snapshot looked up, found or not, and has no idea of its own of which files matter.

mod alarm;
mod folders;
mod lookups;
mod poller;
mod program_monitor;
mod saves;
mod sweep;
#[cfg(test)]
mod tests;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;

use self::alarm::Alarm;
use self::folders::Folders;
use self::poller::Poller;
pub use self::program_monitor::{ProgramMonitor, Report};
use self::saves::Saves;
use self::sweep::Sweep;
use self::view::View;
use hackbuild_engine::digest::Blob;
use hackbuild_project::{Overlay, Project, Purpose, Reader, Selection, Snapshot, Usage};

/// A hint that something may have changed. It only tells where to look.
pub struct FileEvent(Hint);

enum Hint {
    Reported(notify::Result<notify::Event>),
    /// It is time to poll or to sweep, or to give up waiting for a file to be closed.
    Alarm,
}

/// How a snapshot may differ from the one that the last look gave.
#[derive(Debug, PartialEq)]
pub enum Change {
    /// The list of tests, the model and the notes are the same. The targets at these positions were read again.
    Tests(Vec<usize>),
    Anything,
}

pub struct Follower {
    here: PathBuf,
    selection: Selection,
    sensor: Sensor,
    alarm: Alarm,
    saves: Saves,
    sweep: Sweep,
    /// Why the system cannot report changes, until the user has been told.
    fallback_cause: Option<notify::Error>,
    /// What an editor has in place of some files.
    unsaved: Overlay,
    /// What the last look found.
    view: Option<View>,
}

/// Where hints come from.
enum Sensor {
    System(Folders),
    Polling(Poller),
}

impl Follower {
    /// Each event goes to `send`, on another thread, and is to be handed back to [`Self::note`]. A look is due at once.
    pub fn new(
        here: &Path,
        selection: Selection,
        poll: bool,
        send: impl Fn(FileEvent) + Send + 'static,
    ) -> anyhow::Result<Self> {
        // A mistake on the command line cannot be mended by saving a file.
        if let Ok(project) = Project::find(here) {
            let profiles = project.config.profiles.select(&selection.profiles)?;
            if !selection.targets.is_empty() && selection.purpose == Purpose::Testing {
                project.tests(&selection.targets, &profiles)?;
            }
        }
        let send = Arc::new(Mutex::new(send));
        let ring = send.clone();
        let alarm = Alarm::new(move || ring.lock()(FileEvent(Hint::Alarm)));
        let mut follower = Self {
            here: here.into(),
            selection,
            sensor: Sensor::Polling(Poller::default()),
            alarm,
            saves: Saves::new(false),
            sweep: Sweep::new(),
            fallback_cause: None,
            unsaved: Overlay::default(),
            view: None,
        };
        if !poll && hackbuild_engine::sys::reports_changes(here) {
            match Folders::new(move |event| send.lock()(FileEvent(Hint::Reported(event)))) {
                Ok(folders) => {
                    follower.sensor = Sensor::System(folders);
                    follower.saves = Saves::new(folders::uses_inotify());
                }
                Err(error) => follower.fallback_cause = Some(error),
            }
        }
        follower.rescan();
        follower.set_alarm();
        Ok(follower)
    }

    fn set_alarm(&self) {
        self.alarm.set(match self.sensor {
            Sensor::Polling(_) => Instant::now() + poller::INTERVAL,
            Sensor::System(_) => self
                .saves
                .next_expiry()
                .map_or(self.sweep.next, |expiry| expiry.min(self.sweep.next)),
        });
    }

    pub fn note(&mut self, FileEvent(hint): FileEvent) {
        match hint {
            Hint::Reported(Ok(event)) if !event.need_rescan() => {
                for path in &event.paths {
                    if self.matters(path) {
                        tracing::debug!(?event);
                        self.saves.note(event.kind, path, Instant::now());
                    }
                }
            }
            Hint::Reported(_) => self.saves.lost_events(Instant::now()),
            Hint::Alarm if matches!(self.sensor, Sensor::Polling(_)) => self.poll(),
            Hint::Alarm => {
                self.saves.expire(Instant::now());
                self.sweep_if_due();
            }
        }
        self.set_alarm();
    }

    fn sweep_if_due(&mut self) {
        let Some(view) = self
            .view
            .as_ref()
            .filter(|_| self.sweep.next <= Instant::now())
        else {
            return;
        };
        let disk = Reader::new(self.unsaved.clone());
        for path in self.sweep.written_files(&view.lookups) {
            if !self.saves.is_open(&path) && !view.lookups.outdated_by(&path, &disk).is_empty() {
                self.saves.touch(&path, Instant::now());
            }
        }
    }

    pub fn edit(&mut self, path: &Path, content: Option<Blob>) {
        match content {
            Some(content) => self.unsaved.0.write().insert(path.into(), content),
            None => self.unsaved.0.write().remove(path),
        };
        self.saves.edit(path, Instant::now());
    }

    fn matters(&self, path: &Path) -> bool {
        self.saves.is_open(path)
            || self.sensor.watches(path)
            || self
                .view
                .as_ref()
                .is_some_and(|view| view.lookups.depend_on(path))
    }

    fn poll(&mut self) {
        if let (Sensor::Polling(poller), Some(view)) = (&mut self.sensor, &self.view) {
            for path in poller.changed(&view.lookups, SystemTime::now()) {
                self.saves.touch(&path, Instant::now());
            }
        }
    }

    /// Makes a look due, which will read everything.
    pub fn rescan(&mut self) {
        self.saves.rescan(Instant::now());
    }

    /// When to look, if there is any reason to. It is never more than a second after that reason came.
    pub fn due(&self) -> Option<Instant> {
        let was_read = |path: &Path| {
            self.view
                .as_ref()
                .is_some_and(|view| view.lookups.has_read(path))
        };
        self.saves.due(|path| was_read(path) && path.is_file())
    }

    /// Reads what may have changed. Every target of the snapshot has been read.
    pub fn look(&mut self, warn: &dyn Fn(&str)) -> Result<(Snapshot, Change), Usage> {
        let change = match self.update() {
            Some(positions) => Change::Tests(positions),
            None => {
                self.view = Some(self.scan());
                if let Some(error) = self.fallback_cause.take() {
                    warn(&format!(
                        "the system cannot report changes, so hackbuild polls for them: {error}"
                    ));
                }
                Change::Anything
            }
        };
        match &self
            .view
            .as_ref()
            .expect("it was just made or updated")
            .snapshot
        {
            Ok(snapshot) => Ok((snapshot.clone(), change)),
            Err(Usage(message)) => Err(Usage(message.clone())),
        }
    }

    /// Reads the touched targets alone, and gives their tests' positions. `None` if that is not enough.
    fn update(&mut self) -> Option<Vec<usize>> {
        let touched = self.saves.take()?;
        // Another folder may have taken its place, with no event for the files inside.
        if touched.iter().any(|path| self.sensor.watches(path)) {
            return None;
        }
        self.view
            .as_mut()?
            .update(&touched, &self.unsaved, &|folder| {
                self.sensor.covers(folder)
            })
    }

    /// Reads the whole project. If the system refuses to watch its folders, the follower polls from now on.
    fn scan(&mut self) -> View {
        match self.watch_and_read() {
            Ok(view) => view,
            Err(error) => {
                self.fallback_cause = Some(error);
                self.sensor = Sensor::Polling(Poller::default());
                self.saves = Saves::new(false);
                self.set_alarm();
                self.scan()
            }
        }
    }

    /// The project's folders are watched before they are read, so that no save falls between the two.
    fn watch_and_read(&mut self) -> notify::Result<View> {
        let read = || {
            View::read(
                &self.here,
                &self.selection,
                &self.unsaved,
                self.view.as_ref(),
                self.saves.open_files(),
            )
        };
        let Sensor::System(folders) = &mut self.sensor else {
            return Ok(read());
        };
        folders.renew()?;
        loop {
            let view = read();
            let needed = view.lookups.folders();
            if !folders.add(&needed)? {
                folders.keep_only(needed);
                return Ok(view);
            }
        }
    }
}

impl Sensor {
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
