//! The folders for which the operating system reports changes.
//!
//! On Linux no folder is watched recursively, so `.build`, `.git` and the like cost nothing. On
//! macOS and Windows one recursive watch covers the project. macOS allows only about 20 watches by
//! default, and on Windows a watch on a subfolder would keep its parents from being renamed.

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
    /// The folder that is watched recursively, if any. Its subfolders need no watch of their own.
    tree: Option<PathBuf>,
}

/// Only inotify says when a written file is closed, and only inotify needs a watch for each folder
/// of a tree.
pub fn uses_inotify() -> bool {
    RecommendedWatcher::kind() == WatcherKind::Inotify
}

impl WatchedFolders {
    pub fn new(send: impl EventHandler, tree: Option<PathBuf>) -> notify::Result<Self> {
        // Events for opening a file are left out, because otherwise reading a source would wake the
        // watcher.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(send, config)?;
        Ok(Self {
            watcher,
            watched: BTreeSet::new(),
            tree,
        })
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.watched.contains(path)
    }

    /// Sets up every watch again. This is needed after a folder has been replaced, because a watch
    /// stays with the old folder.
    pub fn renew(&mut self) -> notify::Result<()> {
        if let Some(tree) = &self.tree {
            watch(&mut self.watcher, tree, RecursiveMode::Recursive)?;
        }
        let watched = std::mem::take(&mut self.watched);
        self.add(&watched).map(drop)
    }

    /// Watches `folders`, and returns whether any of them is new. A parent is watched before its
    /// children, so no folder can appear without an event. This fails if changes in a folder would
    /// be missed, as happens once the system has no watches left.
    pub fn add(&mut self, folders: &BTreeSet<PathBuf>) -> notify::Result<bool> {
        let new: Vec<_> = folders.difference(&self.watched).cloned().collect();
        for folder in &new {
            if self.needs_own_watch(folder) {
                watch(&mut self.watcher, folder, RecursiveMode::NonRecursive)?;
            }
        }
        let any = !new.is_empty();
        self.watched.extend(new);
        Ok(any)
    }

    /// Stops watching all folders but those in `needed`, each of which must be watched already.
    pub fn keep_only(&mut self, needed: BTreeSet<PathBuf>) {
        for folder in self.watched.difference(&needed) {
            if self.needs_own_watch(folder) {
                // This fails for a folder that has been removed, but then its watch is gone anyway.
                let _ = self.watcher.unwatch(folder);
            }
        }
        self.watched = needed;
    }

    /// A recursive watch does not report on a folder that a symbolic link leads out to.
    fn needs_own_watch(&self, folder: &Path) -> bool {
        let is_behind_link = || dunce::canonicalize(folder).is_ok_and(|real| real != folder);
        let is_in_tree = |tree: &PathBuf| folder.starts_with(tree) && !is_behind_link();
        !self.tree.as_ref().is_some_and(is_in_tree)
    }
}

fn watch(
    watcher: &mut RecommendedWatcher,
    folder: &Path,
    mode: RecursiveMode,
) -> notify::Result<()> {
    match watcher.watch(folder, mode) {
        Err(error) if !is_expected(&error) && folder.is_dir() => Err(error),
        _ => Ok(()),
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_folders_of_a_tree_take_one_watch_and_report_their_changes() {
        let temporary = tempfile::tempdir().unwrap();
        let outside = dunce::canonicalize(temporary.path()).unwrap();
        let tree = outside.join("project");
        let mut needed = BTreeSet::from_iter((0..30).map(|name| tree.join(name.to_string())));
        needed.extend([tree.clone(), outside]);
        for folder in &needed {
            std::fs::create_dir_all(folder).unwrap();
        }
        let (sender, events) = std::sync::mpsc::channel();
        let mut folders = WatchedFolders::new(sender, Some(tree.clone())).unwrap();
        folders.renew().unwrap();
        assert!(folders.add(&needed).unwrap());
        assert_eq!(folders.watcher.watched_paths().unwrap().len(), 2);

        let saved = tree.join("29/Mult.asm");
        std::fs::write(&saved, "@0").unwrap();
        let next_event = || {
            events
                .recv_timeout(Duration::from_secs(60))
                .unwrap()
                .unwrap()
        };
        while !next_event().paths.contains(&saved) {}
    }
}
