//! Keeps a snapshot of the project up to date as its files change.
//!
//! It follows what the snapshot looked up, found or not, and has no idea of its own of which files matter.

mod alarm;
mod folders;
mod lookups;
mod poller;
mod rounds;
mod saves;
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
pub use self::rounds::{Message, Watch};
use self::saves::Saves;
use self::view::View;
use crate::digest::Blob;
use crate::project::{Overlay, Project, Purpose, Selection, Snapshot, Usage};

/// A hint that something may have changed. It only tells where to look.
pub struct FileEvent(Hint);

enum Hint {
    Reported(notify::Result<notify::Event>),
    /// It is time to poll, or to give up waiting for a file to be closed.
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
        let sensor = if poll || !crate::sys::reports_changes(here) {
            alarm.set(Instant::now() + poller::INTERVAL);
            Sensor::Polling(Poller::default())
        } else {
            Sensor::System(Folders::new(move |event| send.lock()(FileEvent(Hint::Reported(event))))?)
        };
        let mut saves = Saves::new(matches!(sensor, Sensor::System(_)) && folders::reports_closing());
        saves.rescan(Instant::now());
        Ok(Self { here: here.into(), selection, sensor, alarm, saves, unsaved: Overlay::default(), view: None })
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
            Hint::Alarm if matches!(self.sensor, Sensor::Polling(_)) => {
                self.poll();
                self.alarm.set(Instant::now() + poller::INTERVAL);
            }
            Hint::Alarm => self.saves.expire(Instant::now()),
        }
        if let Some(moment) = self.saves.next_expiry() {
            self.alarm.set(moment);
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
            || self.view.as_ref().is_some_and(|view| view.lookups.depend_on(path))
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
        let was_read = |path: &Path| self.view.as_ref().is_some_and(|view| view.lookups.has_read(path));
        self.saves.due(|path| was_read(path) && path.is_file())
    }

    /// Reads what may have changed. Every target of the snapshot has been read.
    pub fn look(&mut self, warn: &dyn Fn(&str)) -> Result<(Snapshot, Change), Usage> {
        let change = match self.update() {
            Some(positions) => Change::Tests(positions),
            None => {
                self.view = Some(self.scan(warn));
                Change::Anything
            }
        };
        match &self.view.as_ref().expect("it was just made or updated").snapshot {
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
        self.view.as_mut()?.update(&touched, &self.unsaved, &|folder| self.sensor.covers(folder))
    }

    /// Reads the whole project. Its folders are watched first, so that no save falls between the two.
    fn scan(&mut self, warn: &dyn Fn(&str)) -> View {
        let read =
            || View::read(&self.here, &self.selection, &self.unsaved, self.view.as_ref(), self.saves.open_files());
        let Sensor::System(folders) = &mut self.sensor else { return read() };
        folders.renew(warn);
        loop {
            let view = read();
            let needed = view.lookups.folders();
            if !folders.add(&needed, warn) {
                folders.keep_only(needed);
                return view;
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
