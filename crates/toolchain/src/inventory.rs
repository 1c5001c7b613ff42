//! Hashes the files of a tool, and records their stamps. A *stamp* is a file's metadata, which
//! later shows cheaply whether the hash is still valid.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use hackbuild_engine::sys::Stamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::search_path::SearchPath;
use super::tool::ToolFile;

/// This is longer than one tick of any file system's clock.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// A list of paths, each with its stamp or with `None` if nothing existed at that path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

impl Stamps {
    /// Returns whether every path still has the recorded stamp.
    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(path, stamp)| stamp_of(path) == *stamp)
    }
}

/// Returns the stamp of `path`. Symbolic links are followed, so pointing a link elsewhere changes
/// the stamp.
fn stamp_of(path: &Path) -> Option<Stamp> {
    Stamp::at(path).ok()
}

/// Returns the stamp of `path` once the clock tick of the last write has passed. Any later write
/// then changes the stamp, so the very next run can trust it.
fn settled_stamp(path: &Path) -> Option<Stamp> {
    let deadline = SystemTime::now() + LONGEST_WAIT;
    loop {
        let moment = SystemTime::now();
        let stamp = stamp_of(path)?;
        // A stamp that would not settle by the deadline comes from a clock that ran ahead. A write
        // now would give a different stamp, so there is no need to wait.
        if stamp.is_settled(moment) || !stamp.is_settled(deadline) {
            return Some(stamp);
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// Waits until the clock tick in which `stamp` was made has passed, unless the stamp comes from a
/// clock that ran ahead.
pub fn wait_until_settled(stamp: &Stamp) {
    let deadline = SystemTime::now() + LONGEST_WAIT;
    while !stamp.is_settled(SystemTime::now()) && stamp.is_settled(deadline) {
        thread::sleep(Duration::from_millis(5));
    }
}

/// Collects the files of a tool during a probe, and the stamps that the probe's result depends on.
#[derive(Default)]
pub struct Inventory {
    files: BTreeMap<String, ToolFile>,
    stamps: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Inventory {
    /// Makes the probe's result depend on `path` staying unchanged, or staying absent. Returns
    /// whether the path exists.
    pub fn watch(&mut self, path: &Path) -> bool {
        self.stamps
            .entry(path.into())
            .or_insert_with(|| settled_stamp(path))
            .is_some()
    }

    /// Hashes the file at `path`, and adds it under `role`. If a file with other content already
    /// has that role, as happens with `#include_next`, a number is appended to the role.
    pub fn add(&mut self, role: &str, path: &Path) -> Result<()> {
        self.watch(path);
        let digest = blake3::Hasher::new()
            .update_reader(fs_err::File::open(path)?)?
            .finalize()
            .into();
        let mut unique = role.to_owned();
        for number in 2.. {
            if self
                .files
                .get(&unique)
                .is_none_or(|file| file.digest == digest)
            {
                break;
            }
            unique = format!("{role}#{number}");
        }
        self.files.entry(unique.clone()).or_insert(ToolFile {
            role: unique,
            path: path.into(),
            digest,
        });
        Ok(())
    }

    pub fn add_if_present(&mut self, role: &str, path: &Path) -> Result<()> {
        if self.watch(path) {
            self.add(role, path)
        } else {
            Ok(())
        }
    }

    /// Adds the program that `name` resolves to, if there is one. Also watches the earlier folders
    /// of `path`, where a new program would take precedence.
    pub fn add_program(&mut self, role: &str, name: &Path, path: &SearchPath) -> Result<()> {
        let found = path.find(name);
        for candidate in path.0.iter().map(|folder| folder.join(name)) {
            self.watch(&candidate);
            if found.as_ref() == Some(&candidate) {
                break;
            }
        }
        found.map_or(Ok(()), |program| self.add(role, &program))
    }

    /// Adds every file under `folder` with the role `ROLE/relative/path`. The folders are watched,
    /// so that a new file is noticed.
    pub fn add_folder(&mut self, role: &str, folder: &Path) -> Result<()> {
        self.watch(folder);
        for entry in WalkDir::new(folder).follow_links(true) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                self.watch(entry.path());
            } else {
                self.add(
                    &role_below(role, entry.path().strip_prefix(folder)?),
                    entry.path(),
                )?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> (Vec<ToolFile>, Stamps) {
        (
            self.files.into_values().collect(),
            Stamps(self.stamps.into_iter().collect()),
        )
    }
}

pub fn role_below(role: &str, relative: &Path) -> String {
    relative.iter().fold(role.to_owned(), |role, part| {
        format!("{role}/{}", part.display())
    })
}
