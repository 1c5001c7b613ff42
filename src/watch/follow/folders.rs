//! Which folders are watched. Each is watched by itself, so that `.build`, `.git` and the like cost nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{Config, ErrorKind, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};

use crate::project::{Config as ProjectConfig, Model, Project, root_of};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Folders {
    watcher: Box<dyn Watcher>,
    reports_closing: bool,
    watched: BTreeSet<PathBuf>,
    warned: bool,
}

impl Folders {
    pub fn new(here: &Path, poll: bool, send: impl notify::EventHandler) -> anyhow::Result<Self> {
        let poll = poll || !crate::sys::reports_changes(here);
        // Opens are left out, or reading a source would wake the watcher.
        let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher: Box<dyn Watcher> = if poll {
            Box::new(PollWatcher::new(send, config.with_poll_interval(POLL_INTERVAL).with_compare_contents(true))?)
        } else {
            Box::new(
                RecommendedWatcher::new(send, config)
                    .map_err(|error| anyhow::anyhow!("cannot watch for changes: {error}; try --poll"))?,
            )
        };
        let reports_closing = !poll && RecommendedWatcher::kind() == WatcherKind::Inotify;
        Ok(Self { watcher, reports_closing, watched: BTreeSet::new(), warned: false })
    }

    pub fn reports_closing(&self) -> bool {
        self.reports_closing
    }

    /// Whether `path` is a folder that matters, whether or not it exists.
    pub fn contains(&self, path: &Path) -> bool {
        self.watched.contains(path)
    }

    /// Watches `known` and wherever a test or a model could appear. Returns a warning the first time it cannot.
    pub fn watch(&mut self, here: &Path, targets: &[PathBuf], known: &BTreeSet<PathBuf>) -> Option<String> {
        let (mut added, mut failure) = (BTreeSet::new(), None);
        // A folder made while its parent was not yet watched shows up in the next pass.
        loop {
            let mut wanted = wanted(here, targets, known);
            wanted.retain(|folder| !added.contains(&(folder.clone(), folder.is_dir())));
            if wanted.is_empty() {
                break;
            }
            for folder in wanted {
                // Watching again is what follows a folder that was replaced.
                let exists = folder.is_dir();
                let result = if exists { self.watcher.watch(&folder, RecursiveMode::NonRecursive) } else { Ok(()) };
                if let Some(error) =
                    result.err().filter(|error| folder.is_dir() && !matches!(error.kind, ErrorKind::PathNotFound))
                {
                    failure = Some(format!("changes in `{}` will be missed: {error}; try --poll", folder.display()));
                }
                added.insert((folder, exists));
            }
        }
        let before = std::mem::replace(&mut self.watched, added.into_iter().map(|(folder, _)| folder).collect());
        // This fails for a folder that has gone, and taken its watch with it.
        before.difference(&self.watched).for_each(|folder| drop(self.watcher.unwatch(folder)));
        failure.filter(|_| !std::mem::replace(&mut self.warned, true))
    }
}

fn wanted(here: &Path, targets: &[PathBuf], known: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let unconfigured = |_| Project { root: root_of(here).into(), here: here.into(), config: ProjectConfig::default() };
    let project = Project::find(here).unwrap_or_else(unconfigured);
    let model = Model::possible_paths(&project);
    let searched = project.searched_folders(targets);
    let folders =
        known.iter().chain(&searched).map(PathBuf::as_path).chain(model.iter().filter_map(|path| path.parent()));
    // Each with the folders above it in the project, where its removal and return are reported.
    let with_parents = folders.chain([here]).flat_map(|folder| {
        folder.ancestors().enumerate().take_while(|(height, above)| *height == 0 || above.starts_with(&project.root))
    });
    with_parents.map(|(_, folder)| folder.to_owned()).collect()
}
