//! Follows the installed programs of frontends, and the folders that they were installed into.
//!
//! The monitor has a thread of its own, so a save never waits for a walk through a large folder.
//! File events only make a scan due sooner. Every folder is also scanned on a timer, which finds
//! the changes that no event reports, such as a write through a hard link elsewhere, or one in a
//! directory for which there was no watch left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use hackbuild_toolchain::{Fingerprint, InstallFolder, Scan, Silent};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::watched_folders::{is_expected, uses_inotify};
use crate::session::ProgramFinder;

/// How often the monitor looks for folders that have come into use. It is also the shortest pause
/// between timed scans.
const TICK: Duration = Duration::from_millis(250);
/// How often the programs themselves are checked, if no folder changes.
const PROGRAM_INTERVAL: Duration = Duration::from_secs(1);
/// The pause that ends a burst of events.
const QUIET_PERIOD: Duration = Duration::from_millis(40);
/// The longest time for which a burst of events can delay a scan.
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// The pause between timed scans, as a multiple of the time that a scan takes.
const PAUSE_WITH_EVENTS: u32 = 200;
const PAUSE_WITHOUT_EVENTS: u32 = 20;
/// The most watches that all install folders may use together. The project and the user's other
/// programs share the system's limit.
const MAX_WATCHES: usize = 10_000;

pub enum MonitorEvent {
    /// A program has changed, so the results of frontends may be outdated.
    Changed,
    Warning(String),
}

enum Signal {
    /// Something happened in the install folder at this path.
    Event(Arc<Path>),
    Stop,
}

/// Dropping the monitor ends its thread.
pub struct ProgramMonitor(Sender<Signal>);

impl ProgramMonitor {
    /// Starts the monitor, which calls `report` on its own thread. With `poll`, no file events are
    /// used.
    pub fn start(
        finder: Arc<ProgramFinder>,
        poll: bool,
        report: impl Fn(MonitorEvent) + Send + 'static,
    ) -> Self {
        finder.begin_monitoring();
        let (sender, signals) = channel();
        let mut worker = Worker {
            finder,
            poll,
            sender: sender.clone(),
            folders: BTreeMap::new(),
        };
        std::thread::spawn(move || worker.run(&signals, &report));
        Self(sender)
    }
}

impl Drop for ProgramMonitor {
    fn drop(&mut self) {
        let _ = self.0.send(Signal::Stop);
    }
}

struct Worker {
    finder: Arc<ProgramFinder>,
    poll: bool,
    sender: Sender<Signal>,
    folders: BTreeMap<PathBuf, FollowedFolder>,
}

struct FollowedFolder {
    next_scan: Instant,
    /// When the first event since the last scan came.
    burst_start: Option<Instant>,
    /// The result of the last scan, for whose directories the watches were set up.
    fingerprint: Option<Fingerprint>,
    watches: Option<Watches>,
}

struct Watches {
    _watcher: RecommendedWatcher,
    count: usize,
    covers_all: bool,
}

impl Worker {
    fn run(&mut self, signals: &Receiver<Signal>, report: &dyn Fn(MonitorEvent)) {
        let mut next_program_check = Instant::now();
        loop {
            let wake = self
                .folders
                .values()
                .map(|folder| folder.next_scan)
                .fold(Instant::now() + TICK, Instant::min);
            let first = signals
                .recv_timeout(wake.saturating_duration_since(Instant::now()))
                .ok();
            for signal in first.into_iter().chain(signals.try_iter()) {
                match signal {
                    Signal::Event(path) => self.handle_event(&path),
                    Signal::Stop => return,
                }
            }

            let in_use = self.finder.folders_in_use();
            self.folders
                .retain(|path, _| in_use.iter().any(|folder| folder.path == *path));
            for folder in &in_use {
                if self
                    .folders
                    .get(&folder.path)
                    .is_none_or(|followed| followed.next_scan <= Instant::now())
                {
                    self.scan(folder, report);
                }
            }
            if next_program_check <= Instant::now() {
                self.check_programs(report);
                next_program_check = Instant::now() + PROGRAM_INTERVAL;
            }
        }
    }

    fn check_programs(&self, report: &dyn Fn(MonitorEvent)) {
        if self.finder.refresh(&Silent) {
            report(MonitorEvent::Changed);
        }
    }

    fn handle_event(&mut self, path: &Path) {
        if let Some(followed) = self.folders.get_mut(path) {
            let now = Instant::now();
            let burst_start = *followed.burst_start.get_or_insert(now);
            followed.next_scan = (now + QUIET_PERIOD).min(burst_start + LONGEST_BURST);
        }
    }

    fn scan(&mut self, folder: &Arc<InstallFolder>, report: &dyn Fn(MonitorEvent)) {
        let scan = folder.scan();
        if scan.fingerprint != *folder.fingerprint() {
            self.finder
                .replace_fingerprint(folder, scan.fingerprint.clone());
            self.check_programs(report);
        }

        let (earlier, mut watches) = match self.folders.remove(&folder.path) {
            Some(followed) => (followed.fingerprint, followed.watches),
            None => (None, None),
        };
        if let Some(gap) = &scan.fingerprint.gap
            && earlier.as_ref().is_none_or(|earlier| earlier.gap.is_none())
        {
            report(MonitorEvent::Warning(format!(
                "not all of `{}` can be followed: {gap}",
                folder.path.display()
            )));
        }
        let mut pause = match &watches {
            Some(watches) if watches.covers_all => TICK.max(scan.duration * PAUSE_WITH_EVENTS),
            _ => TICK.max(scan.duration * PAUSE_WITHOUT_EVENTS),
        };
        if earlier.as_ref() != Some(&scan.fingerprint) {
            // The old watches go first, so that they do not count against the system's limit.
            drop(watches);
            watches = self.watch(&folder.path, &scan);
            if watches.is_some() {
                // No event has reported what changed between the scan and the new watches.
                pause = QUIET_PERIOD.max(scan.duration);
            }
        }
        let next_scan = Instant::now() + pause;
        let followed = FollowedFolder {
            next_scan,
            burst_start: None,
            fingerprint: Some(scan.fingerprint),
            watches,
        };
        self.folders.insert(folder.path.clone(), followed);
    }

    /// Asks the system for events in the folder at `root`. Returns `None` if the folder will only
    /// be scanned on a timer.
    fn watch(&self, root: &Path, scan: &Scan) -> Option<Watches> {
        // An empty folder or a single file takes no time to scan.
        if self.poll
            || scan.fingerprint.is_empty
            || scan.directories.is_empty()
            || !hackbuild_engine::sys::reports_changes(root)
        {
            return None;
        }
        let (sender, path) = (self.sender.clone(), Arc::<Path>::from(root));
        let handler = move |_| drop(sender.send(Signal::Event(path.clone())));
        let mut watcher = RecommendedWatcher::new(
            handler,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )
        .ok()?;
        if !uses_inotify() {
            watcher.watch(root, RecursiveMode::Recursive).ok()?;
            return Some(Watches {
                _watcher: watcher,
                count: 1,
                covers_all: true,
            });
        }
        let used: usize = self
            .folders
            .values()
            .flat_map(|other| &other.watches)
            .map(|watches| watches.count)
            .sum();
        let count = scan.directories.len().min(MAX_WATCHES - used);
        for directory in &scan.directories[..count] {
            if let Err(error) = watcher.watch(directory, RecursiveMode::NonRecursive)
                && !is_expected(&error)
            {
                // The system has no watches left. Dropping the watcher gives back the ones that it
                // took.
                tracing::debug!("cannot watch {}: {error}", directory.display());
                return None;
            }
        }
        Some(Watches {
            _watcher: watcher,
            count,
            covers_all: count == scan.directories.len(),
        })
    }
}
