//! Fingerprints a folder that a frontend can read and that does not belong to the operating system,
//! such as a virtual environment.
//!
//! The folder enters a cache key through the [`Stamp`] of everything in the folder. A stamp holds
//! the inode's change time, which only moves forward, so a folder that has been edited never has an
//! earlier fingerprint again. A result that was computed during an edit is therefore stored under a
//! key that no later command asks for, and nothing has to be checked after the tool has run.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use hackbuild_engine::digest::Digest;
use hackbuild_engine::sys::Stamp;

use super::inventory::wait_until_settled;

const MAX_ENTRIES: usize = 500_000;

#[derive(Debug)]
pub struct InstallFolder {
    /// The canonical path of the folder. It may also name a single file, such as a library.
    pub path: PathBuf,
    /// The folders that the sandbox hides from the tool. They are left out of the fingerprint.
    hidden: Vec<PathBuf>,
    fingerprint: OnceLock<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    pub digest: Digest,
    /// Whether the folder contains nothing but other empty folders.
    pub is_empty: bool,
    /// The reason why the digest does not cover everything that a tool could read in the folder, if
    /// it does not.
    pub gap: Option<Gap>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Gap {
    #[error("it holds more than the limit of {MAX_ENTRIES} files and folders")]
    TooLarge,
    #[error("`{}` cannot be listed", .0.display())]
    Unlistable(PathBuf),
}

/// The result of one walk through an [`InstallFolder`].
pub struct Scan {
    pub fingerprint: Fingerprint,
    /// Every directory that was listed, the shallowest first.
    pub directories: Vec<PathBuf>,
    pub duration: Duration,
}

impl InstallFolder {
    pub fn new(path: PathBuf, hidden: Vec<PathBuf>) -> Self {
        Self {
            path,
            hidden,
            fingerprint: OnceLock::new(),
        }
    }

    /// Returns a copy of this folder that has the fingerprint from a later scan.
    pub fn with_fingerprint(&self, fingerprint: Fingerprint) -> Self {
        Self {
            path: self.path.clone(),
            hidden: self.hidden.clone(),
            fingerprint: fingerprint.into(),
        }
    }

    /// Returns the fingerprint. The folder is walked on the first call, so a command that runs no
    /// frontend never walks it.
    pub fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint.get_or_init(|| self.scan().fingerprint)
    }

    /// Returns whether the fingerprint has been computed yet.
    pub fn is_in_use(&self) -> bool {
        self.fingerprint.get().is_some()
    }

    /// Walks the folder as it is now. Links are not followed, because the sandbox judges a link by
    /// its target. The target is either hidden from the tool, or lies in a folder that has its own
    /// fingerprint.
    pub fn scan(&self) -> Scan {
        let _span = tracing::info_span!("stamp", folder = %self.path.display()).entered();
        let started = Instant::now();
        let mut walk = Walk {
            hidden: &self.hidden,
            started: SystemTime::now(),
            hasher: blake3::Hasher::new(),
            pending: VecDeque::new(),
            unsettled: Vec::new(),
            entries: 0,
            has_files: false,
            gap: None,
        };
        if self.path.is_dir() {
            walk.pending.push_back(self.path.clone());
        } else {
            walk.add_stamp(&self.path);
            walk.has_files = true;
        }
        let mut directories = Vec::new();
        while let Some(directory) = walk.pending.pop_front() {
            if walk.entries > MAX_ENTRIES {
                walk.gap = Some(Gap::TooLarge);
                break;
            }
            walk.add_directory(&directory);
            directories.push(directory);
        }
        let duration = started.elapsed();

        // A second write within the same tick of the file system's clock would not change a stamp.
        // Once that tick has passed, a tool sees either the content that the stamp stands for, or a
        // file with a new stamp.
        for stamp in &walk.unsettled {
            wait_until_settled(stamp);
        }
        let is_empty = !walk.has_files && walk.gap.is_none();
        let fingerprint = Fingerprint {
            digest: walk.hasher.finalize().into(),
            is_empty,
            gap: walk.gap,
        };
        Scan {
            fingerprint,
            directories,
            duration,
        }
    }
}

struct Walk<'a> {
    hidden: &'a [PathBuf],
    started: SystemTime,
    hasher: blake3::Hasher,
    /// The directories that have been found and not yet listed.
    pending: VecDeque<PathBuf>,
    unsettled: Vec<Stamp>,
    entries: usize,
    has_files: bool,
    gap: Option<Gap>,
}

impl Walk<'_> {
    fn add_directory(&mut self, directory: &Path) {
        // The directory's own stamp reveals a file that was created and removed again.
        self.add_stamp(directory);
        let Ok(entries) = sorted_entries(directory) else {
            // A directory that can be entered but not listed still lets a tool open files by name.
            if directory.join(".").metadata().is_ok() {
                self.gap = Some(Gap::Unlistable(directory.into()));
            }
            return;
        };
        self.entries += entries.len();
        for (path, kind) in entries {
            if kind.is_dir() {
                if !self.hidden.contains(&path) {
                    self.pending.push_back(path);
                }
                continue;
            }
            self.has_files = true;
            if kind.is_symlink() {
                // A link cannot be changed in place, so the stamp of its directory covers its
                // target.
                self.add_path(&path);
            } else {
                self.add_stamp(&path);
            }
        }
    }

    fn add_path(&mut self, path: &Path) {
        self.hasher
            .update(path.as_os_str().as_encoded_bytes())
            .update(&[0]);
    }

    fn add_stamp(&mut self, path: &Path) {
        let stamp = Stamp::at(path).ok();
        self.add_path(path);
        let mut buffer = [0; 64];
        self.hasher.update(
            postcard::to_slice(&stamp, &mut buffer).expect("a stamp takes at most 51 bytes"),
        );
        if let Some(stamp) = stamp
            && !stamp.is_settled(self.started)
        {
            self.unsettled.push(stamp);
        }
    }
}

fn sorted_entries(directory: &Path) -> io::Result<Vec<(PathBuf, std::fs::FileType)>> {
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        let entry = entry?;
        entries.push((entry.path(), entry.file_type()?));
    }
    entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn no_edit_brings_an_earlier_fingerprint_back() {
        let root = tempfile::tempdir().unwrap();
        let module = root.path().join("lib/package/module.py");
        fs::create_dir_all(module.parent().unwrap()).unwrap();
        fs::write(&module, "7").unwrap();
        let modified = module.metadata().unwrap().modified().unwrap();
        let overwrite = |text: &str| {
            fs::write(&module, text).unwrap();
            fs::File::options()
                .write(true)
                .open(&module)
                .unwrap()
                .set_modified(modified)
                .unwrap();
        };
        let create_and_remove = || {
            fs::write(module.with_file_name("other.py"), "").unwrap();
            fs::remove_file(module.with_file_name("other.py")).unwrap();
        };

        let folder = InstallFolder::new(root.path().into(), Vec::new());
        let mut seen = vec![folder.scan().fingerprint];
        let edits: [&dyn Fn(); 3] = [&|| overwrite("8"), &|| overwrite("7"), &create_and_remove];
        for edit in edits {
            assert_eq!(seen.last(), Some(&folder.scan().fingerprint));
            edit();
            let fingerprint = folder.scan().fingerprint;
            assert!(!seen.contains(&fingerprint));
            seen.push(fingerprint);
        }
    }

    #[test]
    fn a_hidden_folder_is_left_out() {
        let root = tempfile::tempdir().unwrap();
        let cache = root.path().join("cache");
        fs::create_dir(&cache).unwrap();
        let folder = InstallFolder::new(root.path().into(), vec![cache.clone()]);
        let before = folder.scan().fingerprint;
        fs::write(cache.join("blob"), "").unwrap();
        assert_eq!(folder.scan().fingerprint, before);
        assert!(before.is_empty);
    }
}
