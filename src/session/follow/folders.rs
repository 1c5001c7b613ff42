//! The folders that the system reports on. Each is watched by itself, so that `.build`, `.git` and the like cost nothing.

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    WatcherKind,
};

pub struct Folders {
    watcher: RecommendedWatcher,
    /// Some may be missing or unreadable. The folder above each is here too, and reports when that changes.
    watched: BTreeSet<PathBuf>,
}

/// Only inotify says when a written file is closed, and only inotify needs a watch for each folder of a tree.
pub fn uses_inotify() -> bool {
    RecommendedWatcher::kind() == WatcherKind::Inotify
}

impl Folders {
    pub fn new(send: impl EventHandler) -> notify::Result<Self> {
        // Opens are left out, or reading a source would wake the watcher.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(send, config)?;
        Ok(Self {
            watcher,
            watched: BTreeSet::new(),
        })
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.watched.contains(path)
    }

    /// Watches each folder again, which is what follows one that was replaced.
    pub fn renew(&mut self) -> notify::Result<()> {
        let watched = std::mem::take(&mut self.watched);
        self.add(&watched).map(drop)
    }

    /// Returns whether any of `folders` is new. A folder comes before those in it, so none can appear unreported.
    /// Fails if changes in a folder would be missed, as they are once the system has no watches left.
    pub fn add(&mut self, folders: &BTreeSet<PathBuf>) -> notify::Result<bool> {
        let new: Vec<_> = folders.difference(&self.watched).cloned().collect();
        for folder in &new {
            if let Err(error) = self.watcher.watch(folder, RecursiveMode::NonRecursive)
                && !is_expected(&error)
                && folder.is_dir()
            {
                return Err(error);
            }
        }
        let any = !new.is_empty();
        self.watched.extend(new);
        Ok(any)
    }

    /// `needed` must all be watched.
    pub fn keep_only(&mut self, needed: BTreeSet<PathBuf>) {
        for folder in self.watched.difference(&needed) {
            // This fails for a folder that has gone, and taken its watch with it.
            let _ = self.watcher.unwatch(folder);
        }
        self.watched = needed;
    }
}

/// A folder above the project may well be closed to the user. One inside it is an error of the round.
pub fn is_expected(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::PathNotFound => true,
        ErrorKind::Io(error) => matches!(error.kind(), NotFound | NotADirectory | PermissionDenied),
        _ => false,
    }
}
