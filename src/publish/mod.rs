//! Puts a build's files under `.build`, a whole folder at a time.
//!
//! A closure is written to a staging folder and swapped into place. One lock covers that folder, so whoever takes the
//! lock and finds something there knows that its owner was killed, and undoes the rest.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::digest::{Blob, Digest};
use crate::files;
use crate::hack::profile::Profile;
use crate::sys::{self, Lock};

pub const BUILD: &str = ".build";

/// The folders under `.build/<profile>`: for `programs/*.asm`, for other files, and for scripts' output.
pub const NAMESPACES: [&str; 3] = ["asm", "file", "script"];

/// Files that belong together, and their folder under `.build`.
pub struct Closure {
    pub folder: String,
    pub files: Vec<File>,
}

pub struct File {
    pub name: String,
    pub blob: Blob,
    pub executable: bool,
}

/// Enough to tell later whether a published closure is still whole.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub folder: String,
    names: Vec<String>,
    content: Digest,
    /// Stands for the files' metadata at a time when their content was right, once that metadata can be trusted.
    stamps: Option<Digest>,
}

/// The points at which publishing can fail or be killed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Write,
    Exchange,
    BackUp,
    Replace,
    Tidy,
}

/// Called before each step. Tests fail or stop there.
type Hook<'a> = &'a dyn Fn(Step) -> io::Result<()>;

type Exchange = fn(&Path, &Path) -> io::Result<bool>;

pub struct Publisher {
    build: PathBuf,
}

impl Publisher {
    pub fn new(root: &Path) -> Self {
        Self { build: root.join(BUILD) }
    }

    /// Returns the receipt, and whether anything had to be written.
    pub fn publish(&self, closure: &Closure) -> io::Result<(Receipt, bool)> {
        self.publish_with(closure, sys::exchange, &|_| Ok(()))
    }

    fn publish_with(&self, closure: &Closure, exchange: Exchange, before: Hook) -> io::Result<(Receipt, bool)> {
        let names = closure.files.iter().map(|file| file.name.clone()).collect();
        let content = content(
            closure.files.iter().map(|file| (file.name.clone(), file.blob.digest(), file.executable)).collect(),
        );
        let receipt = Receipt { folder: closure.folder.clone(), names, content, stamps: None };
        if let Some(receipt) = self.confirm(&receipt) {
            return Ok((receipt, false));
        }
        let _span = tracing::info_span!("publish", folder = closure.folder).entered();
        let _lock = self.lock()?;
        self.undo()?;
        let result = self.replace(closure, exchange, before);
        // After a failure this puts the old closure back.
        let undone = self.undo();
        result.and(undone).map(|()| (receipt, true))
    }

    /// The receipt, brought up to date, if its closure is there and unchanged.
    pub fn confirm(&self, receipt: &Receipt) -> Option<Receipt> {
        let (folder, now) = (self.build.join(&receipt.folder), SystemTime::now());
        let stamps = sys::stamps_in(&folder, &receipt.names).ok()?;
        let digest = Digest::of_value(&stamps);
        (receipt.stamps == Some(digest) || content_at(&folder) == Some(receipt.content)).then(|| Receipt {
            stamps: stamps.iter().all(|stamp| stamp.is_settled(now)).then_some(digest),
            ..receipt.clone()
        })
    }

    /// Whether the closure in `folder` has this very file.
    pub fn has(&self, folder: &str, file: &File) -> bool {
        std::fs::read(self.build.join(folder).join(&file.name)).is_ok_and(|bytes| bytes == file.blob.bytes())
    }

    /// Undoes what a killed process left. Writes nothing if there is nothing.
    pub fn recover(&self) -> io::Result<()> {
        if self.staging().exists() {
            let _lock = self.lock()?;
            self.undo()?;
        }
        Ok(())
    }

    /// Removes `.build`. If it is a link, the folder is the user's: only closures go, and the link stays.
    pub fn clean(&self) -> io::Result<()> {
        if !self.build.is_dir() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.undo()?;
        let linked = self.build.is_symlink();
        let doomed = if linked {
            self.closures()?
        } else {
            files::entries(&self.build)?.iter().map(|entry| entry.path()).collect()
        };
        for path in doomed.iter().filter(|&path| *path != self.lock_file()) {
            // Moved away first, so that being killed here leaves no half of a closure.
            fs_err::rename(path, self.staging())?;
            files::remove(&self.staging())?;
        }
        // These go while the lock still keeps publishers out of them. One that holds something of the user's stays.
        let profiles = Profile::ALL.map(|profile| self.build.join(profile.name()));
        let namespaces = profiles.iter().flat_map(|profile| NAMESPACES.map(|namespace| profile.join(namespace)));
        namespaces.chain(profiles.clone()).for_each(|folder| drop(std::fs::remove_dir(folder)));
        files::remove(&self.lock_file())?;
        // This fails on a link, and if a build has just begun.
        let _ = std::fs::remove_dir(&self.build);
        Ok(())
    }

    /// The folders that hold the image or the script output that their name promises.
    fn closures(&self) -> io::Result<Vec<PathBuf>> {
        let mut closures = Vec::new();
        for profile in Profile::ALL {
            for namespace in NAMESPACES {
                closures.extend(
                    files::entries(&self.build.join(profile.name()).join(namespace))?.iter().map(|entry| entry.path()),
                );
            }
        }
        closures.retain(|folder| {
            let names = [folder.file_name(), folder.file_stem()].map(|name| name.unwrap_or_default().to_string_lossy());
            names.iter().any(|name| {
                ["hack", "out"].iter().any(|extension| folder.join(format!("{name}.{extension}")).is_file())
            })
        });
        Ok(closures)
    }

    fn replace(&self, closure: &Closure, exchange: Exchange, before: Hook) -> io::Result<()> {
        let (new, place) = (self.staging().join("new"), self.build.join(&closure.folder));
        for file in &closure.files {
            before(Step::Write)?;
            files::write_new(&new.join(&file.name), file.blob.bytes())?;
            if file.executable {
                sys::make_executable(&new.join(&file.name))?;
            }
        }
        before(Step::Exchange)?;
        if place.symlink_metadata().is_err() {
            files::in_folder(&place, || fs_err::rename(&new, &place))?;
        } else if !exchange(&new, &place)? {
            files::write_new(&self.staging().join("place"), closure.folder.as_bytes())?;
            before(Step::BackUp)?;
            fs_err::rename(&place, self.staging().join("old"))?;
            before(Step::Replace)?;
            fs_err::rename(&new, &place)?;
        }
        before(Step::Tidy)
    }

    /// Restores the backup if its place is empty, and removes the staging folder. The caller holds the lock.
    fn undo(&self) -> io::Result<()> {
        let (note, old) = (self.staging().join("place"), self.staging().join("old"));
        if let Ok(folder) = std::fs::read_to_string(&note) {
            let place = self.build.join(&folder);
            let below = Path::new(&folder).components().all(|name| matches!(name, std::path::Component::Normal(_)));
            if below && old.exists() && !place.exists() {
                files::in_folder(&place, || fs_err::rename(&old, &place))?;
            }
            // Without the note, a half-removed backup can never be restored.
            files::remove(&note)?;
        }
        files::remove(&self.staging())
    }

    /// It bears our name because `.build` may be a link to a folder of the user's.
    fn staging(&self) -> PathBuf {
        self.build.join(".hackbuild.staging")
    }

    fn lock_file(&self) -> PathBuf {
        self.build.join(".hackbuild.lock")
    }

    fn lock(&self) -> io::Result<Lock> {
        Lock::take(&self.lock_file())
    }
}

/// One digest for the name, content and mode of each file.
fn content(mut files: Vec<(String, Digest, bool)>) -> Digest {
    files.sort();
    Digest::of_value(&files)
}

fn content_at(folder: &Path) -> Option<Digest> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_root_links(false) {
        let path = entry.ok()?.into_path();
        let metadata = path.symlink_metadata().ok()?;
        if !metadata.is_dir() {
            let file = metadata.is_file().then(|| std::fs::File::open(&path).ok())??;
            let digest = blake3::Hasher::new().update_reader(file).ok()?.finalize().into();
            found.push((files::relative(folder, &path), digest, sys::is_executable(&metadata)));
        }
    }
    Some(content(found))
}

#[cfg(test)]
mod tests;
