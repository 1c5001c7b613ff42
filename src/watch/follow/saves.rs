//! Decides from file events when to look: as soon as a save is whole, and never in the middle of one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, CreateKind, EventKind, ModifyKind};

use super::folders::Folders;
use super::view::View;
use crate::project::CONFIG_FILE;

/// How long a file that was written to may stay open before it is read anyway.
const WHILE_OPEN: Duration = Duration::from_secs(2);
/// The pause that ends a burst of changes other than plain saves: a checkout, or an editor's renames.
const QUIET: Duration = Duration::from_millis(40);
/// The longest that such a burst can put off a look.
const LONGEST_BURST: Duration = Duration::from_secs(1);

/// A new file with one of these extensions may be a test, or something that a test was missing.
const EXTENSIONS: [&str; 7] = ["asm", "hack", "tst", "cmp", "sail", "sail_project", "h"];

pub struct Saves {
    /// Whether the system says when a written file is closed.
    reports_closing: bool,
    touched: HashSet<PathBuf>,
    /// Whether anything at all may have changed.
    unknown: bool,
    /// Files being written, and when each last was.
    open: HashMap<PathBuf, Instant>,
    /// When the first and the latest change came.
    burst: Option<(Instant, Instant)>,
}

impl Saves {
    pub fn new(reports_closing: bool) -> Self {
        Self { reports_closing, touched: HashSet::new(), unknown: false, open: HashMap::new(), burst: None }
    }

    pub fn note(&mut self, event: notify::Result<notify::Event>, view: Option<&View>, folders: &Folders) {
        tracing::debug!(?event);
        let event = match event {
            Ok(event) if !event.need_rescan() => event,
            _ => {
                // Events were lost, so a file's closing may have been.
                self.open.clear();
                return self.rescan();
            }
        };
        let is_folder = |path: &Path| match event.kind {
            EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_)) => false,
            _ => folders.contains(path) || (is_visible(path) && path.is_dir()),
        };
        for path in &event.paths {
            if view.is_some_and(|view| view.knows(path)) || could_matter(path) || is_folder(path) {
                match event.kind {
                    // A link is whole as soon as it is made.
                    EventKind::Create(CreateKind::File) if path.is_symlink() => {}
                    EventKind::Create(CreateKind::File) | EventKind::Modify(ModifyKind::Data(_))
                        if self.reports_closing =>
                    {
                        self.open.insert(path.clone(), Instant::now());
                    }
                    EventKind::Access(AccessKind::Close(_))
                    | EventKind::Remove(_)
                    | EventKind::Modify(ModifyKind::Name(_)) => {
                        self.open.remove(path);
                    }
                    _ => {}
                }
                self.touched.insert(path.clone());
                self.extend_burst(Instant::now());
            }
        }
    }

    pub fn rescan(&mut self) {
        self.unknown = true;
        self.extend_burst(Instant::now());
    }

    pub fn rescan_later(&mut self) {
        self.unknown = true;
        self.extend_burst(Instant::now() + LONGEST_BURST / 4);
    }

    /// When to look, if there is any reason to.
    pub fn due(&self, view: Option<&View>) -> Option<Instant> {
        let (first, latest) = self.burst?;
        if let Some(written) = self.open.values().max() {
            return Some(*written + WHILE_OPEN);
        }
        let is_one_save = self.reports_closing && !self.unknown && self.touched.len() == 1;
        if is_one_save && self.touched.iter().all(|path| view.is_some_and(|view| view.is_simple(path))) {
            return Some(latest);
        }
        Some((latest + QUIET).min(first + LONGEST_BURST))
    }

    /// The paths that were touched; `None` if it could be any.
    pub fn take(&mut self) -> Option<HashSet<PathBuf>> {
        let Self { touched, unknown, .. } = std::mem::replace(self, Self::new(self.reports_closing));
        (!unknown).then_some(touched)
    }

    fn extend_burst(&mut self, now: Instant) {
        self.burst = Some((self.burst.map_or(now, |(first, _)| first), now));
    }
}

fn is_visible(path: &Path) -> bool {
    path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}

fn could_matter(path: &Path) -> bool {
    let known = |extension: &std::ffi::OsStr| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    is_visible(path) && (path.extension().is_some_and(known) || path.ends_with(CONFIG_FILE))
}
