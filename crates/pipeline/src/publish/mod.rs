//! Puts a build's files under `.build`, a whole folder at a time.
//!
//! A closure is written to a staging folder and swapped into place. `.build` may be a link to another
//! disk. No link below it is followed, since one can come with a clone, and only a folder that hackbuild made is ever
//! replaced.

mod build_folder;
mod clean;
mod closure;
mod emit;
mod output_file;
mod ownership;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::time::SystemTime;

use parking_lot::RwLock;

pub use self::build_folder::BUILD;
use self::build_folder::BuildFolder;
use self::closure::content_at;
pub use self::closure::{Closure, File, NAMESPACES, Receipt};
pub use self::emit::emit;
pub use self::output_file::{FileKind, OutputFile};
use self::ownership::Occupied;
pub use self::ownership::file_list;
use hackbuild_engine::digest::Digest;
use hackbuild_engine::files;
use hackbuild_engine::sys;

/// The points at which publishing can fail or be killed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Write,
    Exchange,
    BackUp,
    Replace,
    Tidy,
}

/// Called before each phase. Tests fail or stop there.
type Hook<'a> = &'a dyn Fn(Phase) -> io::Result<()>;

type Exchange = fn(&Path, &Path) -> io::Result<bool>;

pub struct Publisher {
    build: BuildFolder,
    /// Folders such as `hack16/asm` that were reached with no link since the round began. Reading trusts this, so that
    /// a receipt costs no more than its own files. Writing looks again.
    real_namespaces: RwLock<Vec<String>>,
}

impl Publisher {
    pub fn new(root: &Path) -> Self {
        Self {
            build: BuildFolder::of(root),
            real_namespaces: RwLock::default(),
        }
    }

    /// Begins a round: undoes what a killed process left. Writes nothing if there is nothing.
    pub fn recover(&self) -> io::Result<()> {
        self.real_namespaces.write().clear();
        self.build.recover()
    }

    /// Returns the receipt, and whether anything had to be written.
    pub fn publish(&self, closure: &Closure) -> io::Result<(Receipt, bool)> {
        self.publish_with(closure, sys::exchange, &|_| Ok(()))
    }

    /// The receipt, brought up to date, if its closure is there and unchanged.
    pub fn confirm(&self, receipt: &Receipt) -> Option<Receipt> {
        if !self.is_in_real_namespace(&receipt.folder) {
            return None;
        }
        let (folder, now) = (self.build.path.join(&receipt.folder), SystemTime::now());
        let stamps = sys::stamps_in(&folder, &receipt.names).ok()?;
        let digest = Digest::of_value(&stamps);
        (receipt.stamps == Some(digest)
            || content_at(&folder, &receipt.names) == Some(receipt.content))
        .then(|| Receipt {
            stamps: stamps
                .iter()
                .all(|stamp| stamp.is_settled(now))
                .then_some(digest),
            ..receipt.clone()
        })
    }

    /// Whether the closure in `folder` has this very file, which is not in a subfolder.
    pub fn has(&self, folder: &str, file: &File) -> bool {
        self.build.has(folder).unwrap_or(false) && file.is_in(&self.build.path.join(folder))
    }

    /// Removes what hackbuild wrote in `.build`, and `.build` too unless something else is left in it.
    pub fn clean(&self) -> io::Result<()> {
        clean::clean(&self.build)
    }

    fn is_in_real_namespace(&self, folder: &str) -> bool {
        let namespace = folder
            .rsplit_once('/')
            .map_or("", |(namespace, _)| namespace);
        if self
            .real_namespaces
            .read()
            .iter()
            .any(|known| known == namespace)
        {
            return true;
        }
        let is_real = self.build.has(namespace).unwrap_or(false);
        if is_real {
            self.real_namespaces.write().push(namespace.into());
        }
        is_real
    }

    fn publish_with(
        &self,
        closure: &Closure,
        exchange: Exchange,
        before: Hook,
    ) -> io::Result<(Receipt, bool)> {
        let receipt = closure.receipt();
        if let Some(receipt) = self.confirm(&receipt) {
            return Ok((receipt, false));
        }
        let _span = tracing::info_span!("publish", folder = closure.folder).entered();
        let _locked = self.build.lock()?;
        let result = self.replace(closure, exchange, before);
        // After a failure this puts the old closure back. Whoever takes the lock next tries again, and reports.
        if let Err(error) = self.build.undo() {
            tracing::warn!(%error, "staging folder left behind");
        }
        result.map(|()| (receipt, true))
    }

    fn replace(&self, closure: &Closure, exchange: Exchange, before: Hook) -> io::Result<()> {
        let (staging, place) = (self.build.staging(), self.build.path.join(&closure.folder));
        let is_occupied = self.build.has(&closure.folder)?;
        if is_occupied && !Occupied::at(&place).may_be_replaced_by(closure)? {
            let message = format!(
                "`{}` holds files that hackbuild did not write; move it away",
                place.display()
            );
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }

        let new = staging.join("new");
        for file in &closure.files {
            before(Phase::Write)?;
            files::write_new(&new.join(&file.name), file.blob.bytes())?;
            if file.executable {
                sys::make_executable(&new.join(&file.name))?;
            }
        }
        // Linked rather than moved, so that they are never in the staging folder alone.
        for name in if is_occupied {
            Occupied::at(&place).additions_beside(closure)?
        } else {
            Vec::new()
        } {
            files::in_folder(&new.join(&name), || {
                fs_err::hard_link(place.join(&name), new.join(&name))
            })?;
        }
        before(Phase::Exchange)?;
        if !is_occupied {
            files::in_folder(&place, || files::rename(&new, &place))?;
        } else if !exchange(&new, &place)? {
            files::write_new(&staging.join("place"), closure.folder.as_bytes())?;
            before(Phase::BackUp)?;
            files::rename(&place, staging.join("old"))?;
            before(Phase::Replace)?;
            files::rename(&new, &place)?;
        }
        before(Phase::Tidy)
    }
}
