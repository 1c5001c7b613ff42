//! Decides which paths exist from a tool's point of view.
//!
//! Landlock keeps a tool from reading a closed file, but not from finding out whether the file
//! exists. That fact is in no cache key. A path is therefore resolved here one name at a time, and
//! the search ends at the first name that the tool may not see, without asking the file system
//! about that name.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::file_rules::{DEVICES, MACHINE_FOLDERS};
use crate::sys::{OS_FOLDERS, Sandbox};

/// The kernel's limit on the symbolic links in one path.
const MAX_LINKS: usize = 40;

/// These paths describe the calling process, so they must not be resolved on hackbuild's own
/// behalf.
const PROCESS_PATHS: [&str; 5] = [
    "/proc",
    "/dev/fd",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
];

/// Programs assume that these folders exist.
const EXPECTED_FOLDERS: [&str; 3] = ["/", "/dev", "/tmp"];

/// Where a path leads.
#[derive(Debug, PartialEq)]
pub enum Place {
    /// The kernel may tell the tool the truth about the path.
    Open,
    /// The path leads to this closed folder or link, which is visible only because it is on the way
    /// to an open path.
    Passage(PathBuf),
    /// The path must look the same whether or not it exists.
    Hidden,
}

pub struct Visibility {
    /// Whether each of these paths is open or hidden. Any other path is like the folder that holds
    /// it.
    is_open: HashMap<OsString, bool>,
    passages: HashSet<OsString>,
}

impl Visibility {
    pub fn new(sandbox: &Sandbox) -> Self {
        let mut visibility = Self {
            is_open: PROCESS_PATHS
                .iter()
                .map(|path| (path.into(), true))
                .collect(),
            passages: EXPECTED_FOLDERS.iter().map(OsString::from).collect(),
        };
        for path in OS_FOLDERS.iter().chain(&MACHINE_FOLDERS).chain(&DEVICES) {
            visibility.open(Path::new(path), 0);
        }
        for path in &sandbox.readable {
            visibility.open(path, 0);
        }
        for path in sandbox.hidden {
            visibility.is_open.insert(path.into(), false);
        }
        visibility.open(sandbox.writable, 0);
        visibility
    }

    /// Opens the target of `path`, and makes each folder and link on the way to the target a
    /// passage.
    fn open(&mut self, path: &Path, links: usize) {
        let mut current = PathBuf::new();
        let mut components = path.components();
        while let Some(component) = components.next() {
            if component == Component::ParentDir {
                current.pop();
                continue;
            }
            current.push(component);
            self.passages.insert(current.clone().into());
            if let Ok(target) = fs::read_link(&current) {
                if links < MAX_LINKS {
                    current.pop();
                    self.open(&current.join(target).join(components), links + 1);
                }
                return;
            }
        }
        self.is_open.insert(current.into(), true);
    }

    /// Resolves the absolute `path` as `thread` would. A link at the end is followed only if
    /// `follows_link` is set.
    pub fn locate(&self, path: &Path, follows_link: bool, thread: libc::pid_t) -> Place {
        let mut path = path.to_owned();
        'links: for _ in 0..=MAX_LINKS {
            let mut current = PathBuf::from("/");
            // This holds an entry for each name in `current`.
            let mut open_levels = Vec::new();
            let mut components = path.components();
            while let Some(component) = components.next() {
                if component == Component::ParentDir {
                    current.pop();
                    open_levels.pop();
                }
                let Component::Normal(name) = component else {
                    continue;
                };
                current.push(name);
                let is_open =
                    self.is_open.get(current.as_os_str()).or(open_levels.last()) == Some(&true);
                if !is_open && !self.passages.contains(current.as_os_str()) {
                    return Place::Hidden;
                }
                open_levels.push(is_open);

                // A link such as `/proc/self/fd/1` leads to something that the tool already has,
                // and that may have no path.
                let is_last = components.as_path().as_os_str().is_empty();
                if is_last && (!follows_link || current.starts_with("/proc")) {
                    break;
                }
                if let Some(target) = link_target(&current, thread) {
                    current.pop();
                    path = current.join(target).join(components);
                    continue 'links;
                }
            }
            return if open_levels.last() == Some(&true) {
                Place::Open
            } else {
                Place::Passage(current)
            };
        }
        // The kernel gives up at the same link, with `ELOOP`.
        Place::Open
    }
}

fn link_target(path: &Path, thread: libc::pid_t) -> Option<PathBuf> {
    if [OsStr::new("/proc/self"), OsStr::new("/proc/thread-self")].contains(&path.as_os_str()) {
        return Some(thread.to_string().into());
    }
    fs::read_link(path).ok()
}
