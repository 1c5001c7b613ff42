//! The folders for which the operating system reports changes. No folder is watched recursively, so
//! `.build`, `.git` and the like cost nothing.

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    WatcherKind,
};

pub struct WatchedFolders {
    watcher: RecommendedWatcher,
    /// Some of these folders may be missing or unreadable. The parent of each such folder is
    /// watched too, and reports when that changes.
    watched: BTreeSet<PathBuf>,
}

/// Only inotify says when a written file is closed, and only inotify needs a watch for each folder
/// of a tree.
pub fn uses_inotify() -> bool {
    RecommendedWatcher::kind() == WatcherKind::Inotify
}

impl WatchedFolders {
    pub fn new(send: impl EventHandler) -> notify::Result<Self> {
        // Events for opening a file are left out, because otherwise reading a source would wake the
        // watcher.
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

    /// Sets up every watch again. This is needed after a folder has been replaced, because a watch
    /// stays with the old folder.
    pub fn renew(&mut self) -> notify::Result<()> {
        let watched = std::mem::take(&mut self.watched);
        self.add(&watched).map(drop)
    }

    /// Watches `folders`, and returns whether any of them is new. A parent is watched before its
    /// children, so no folder can appear without an event. This fails if changes in a folder would
    /// be missed, as happens once the system has no watches left.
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

    /// Stops watching all folders but those in `needed`, each of which must be watched already.
    pub fn keep_only(&mut self, needed: BTreeSet<PathBuf>) {
        for folder in self.watched.difference(&needed) {
            // This fails for a folder that has been removed, but then its watch is gone anyway.
            let _ = self.watcher.unwatch(folder);
        }
        self.watched = needed;
    }
}

/// Returns whether `error` only says that a folder is missing or unreadable. That is normal for a
/// folder above the project. For a folder inside the project, the round reports the error.
pub fn is_expected(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::PathNotFound => true,
        ErrorKind::Io(error) => matches!(error.kind(), NotFound | NotADirectory | PermissionDenied),
        _ => false,
    }
}
