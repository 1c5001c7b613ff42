//! Keeps a snapshot of the project up to date as its files change.

mod folders;
mod saves;
mod view;

use std::path::{Path, PathBuf};
use std::time::Instant;

use self::folders::Folders;
use self::saves::Saves;
use self::view::View;
use crate::project::{Project, Selection, Snapshot, Usage};

/// What the system says of a file. It only tells where to look.
pub struct FileEvent(notify::Result<notify::Event>);

/// How a snapshot may differ from the one that the last look gave.
pub enum Change {
    /// The list of tests, the model and the notes are the same. The targets at these positions were read again.
    Tests(Vec<usize>),
    Anything,
}

pub struct Follower {
    here: PathBuf,
    selection: Selection,
    folders: Folders,
    saves: Saves,
    /// What the last look found, unless it failed.
    view: Option<View>,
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
            project.tests(&selection.targets, &selection.profiles)?;
        }
        let folders = Folders::new(here, poll, move |event| send(FileEvent(event)))?;
        let mut saves = Saves::new(folders.reports_closing());
        saves.rescan();
        Ok(Self { here: here.into(), selection, folders, saves, view: None })
    }

    pub fn note(&mut self, FileEvent(event): FileEvent) {
        self.saves.note(event, self.view.as_ref(), &self.folders);
    }

    /// Makes a look due, which will read everything.
    pub fn rescan(&mut self) {
        self.saves.rescan();
    }

    /// When to look, if there is any reason to.
    pub fn due(&self) -> Option<Instant> {
        self.saves.due(self.view.as_ref())
    }

    /// Reads what may have changed. Every target of the snapshot has been read.
    pub fn look(&mut self, warn: &dyn Fn(&str)) -> Result<(Snapshot, Change), Usage> {
        if let (Some(paths), Some(view)) = (self.saves.take(), &mut self.view)
            && let Some(positions) = view.reread(&paths)
        {
            return Ok((view.snapshot.clone(), Change::Tests(positions)));
        }
        let view = self.scan(warn);
        if !self.here.exists() {
            // Nothing is left to report the folder's return.
            self.saves.rescan_later();
        }
        Ok((self.view.insert(view?).snapshot.clone(), Change::Anything))
    }

    /// Reads the whole project. Its folders are watched first, so that no save falls between the two.
    fn scan(&mut self, warn: &dyn Fn(&str)) -> Result<View, Usage> {
        let mut known = self.view.take().as_ref().map(View::folders).unwrap_or_default();
        loop {
            if let Some(message) = &self.folders.watch(&self.here, &self.selection.targets, &known) {
                warn(message);
            }
            let view = View::new(Snapshot::take(&self.here, &self.selection)?);
            let needed = view.folders();
            if needed.is_subset(&known) {
                return Ok(view);
            }
            known.extend(needed);
        }
    }
}
