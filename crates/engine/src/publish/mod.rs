//! Writes a build's files where the user can see them, without ever losing a file of the user's.
//!
//! A [`Closure`] is a set of files that belong together. It is written to a staging folder and then
//! swapped into its place under `.build`. `.build` itself may be a link to another disk. No link
//! below it is followed, because a cloned repository can contain such a link. Only a folder that
//! hackbuild made is ever replaced.

mod build_folder;
mod clean;
mod closure;
mod emit;
mod layout;
mod output_file;
mod ownership;
#[cfg(test)]
mod tests;

use std::io;
use std::marker::PhantomData;
use std::path::Path;
use std::time::SystemTime;

use parking_lot::RwLock;

pub use self::build_folder::BUILD;
use self::build_folder::BuildFolder;
use self::closure::content_at;
pub use self::closure::{Closure, File, Receipt};
pub use self::emit::emit;
pub use self::layout::BuildLayout;
pub use self::output_file::{FileKind, OutputFile};
use self::ownership::FolderListing;
use crate::digest::Digest;
use crate::{files, sys};

/// The points at which publishing can fail or be killed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Write,
    Exchange,
    BackUp,
    Replace,
    Tidy,
}

/// A function that is called before each phase, so that tests can inject a failure or a crash.
type Hook<'a> = &'a dyn Fn(Phase) -> io::Result<()>;

type Exchange = fn(&Path, &Path) -> io::Result<bool>;

/// Publishes closures in the `.build` folder of one project.
pub struct Publisher<L> {
    layout: PhantomData<fn() -> L>,
    build: BuildFolder,
    /// The namespaces that were reached without passing through a link during this round. Reading
    /// trusts this list, so that confirming a receipt costs no more than checking its own files.
    /// Writing always checks again.
    real_namespaces: RwLock<Vec<String>>,
}

impl<L: BuildLayout> Publisher<L> {
    pub fn new(root: &Path) -> Self {
        Self {
            layout: PhantomData,
            build: BuildFolder::of(root),
            real_namespaces: RwLock::default(),
        }
    }

    /// Begins a round by undoing whatever a killed process left half done. Writes nothing if there
    /// is nothing to undo.
    pub fn recover(&self) -> io::Result<()> {
        self.real_namespaces.write().clear();
        self.build.recover()
    }

    /// Publishes `closure`. Returns its receipt, and whether anything had to be written.
    pub fn publish(&self, closure: &Closure) -> io::Result<(Receipt, bool)> {
        self.publish_with(closure, sys::exchange, &|_| Ok(()))
    }

    /// Returns an updated receipt if the receipt's closure is still published and unchanged.
    pub fn confirm(&self, receipt: &Receipt) -> Option<Receipt> {
        if !self.is_in_real_namespace(&receipt.folder) {
            return None;
        }
        let folder = self.build.path.join(&receipt.folder);
        let now = SystemTime::now();
        let stamps = sys::stamps_in(&folder, &receipt.names).ok()?;
        let digest = Digest::of_value(&stamps);
        let is_unchanged = receipt.stamps == Some(digest)
            || content_at(&folder, &receipt.names) == Some(receipt.content);
        if !is_unchanged {
            return None;
        }
        let are_settled = stamps.iter().all(|stamp| stamp.is_settled(now));
        Some(Receipt {
            stamps: if are_settled { Some(digest) } else { None },
            ..receipt.clone()
        })
    }

    /// Returns whether the closure in `folder` has a file with this name and content. The file must
    /// not be in a subfolder.
    pub fn has(&self, folder: &str, file: &File) -> bool {
        self.build.has(folder).unwrap_or(false) && file.is_in(&self.build.path.join(folder))
    }

    /// Removes what hackbuild wrote in `.build`, and `.build` too unless something else is left in
    /// it.
    pub fn clean(&self) -> io::Result<()> {
        clean::clean::<L>(&self.build)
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
        // After a failure, this puts the old closure back. If that fails too, the next holder of
        // the lock tries again and reports the error.
        if let Err(error) = self.build.undo() {
            tracing::warn!(%error, "staging folder left behind");
        }
        result.map(|()| (receipt, true))
    }

    fn replace(&self, closure: &Closure, exchange: Exchange, before: Hook) -> io::Result<()> {
        let staging = self.build.staging();
        let place = self.build.path.join(&closure.folder);
        let existing = if self.build.has(&closure.folder)? {
            Some(FolderListing::read::<L>(&place)?)
        } else {
            None
        };
        if let Some(existing) = &existing
            && !existing.may_be_replaced_by(closure, &place)
        {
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
        if let Some(existing) = &existing {
            // The user's files are linked rather than moved, so that the staging folder never holds
            // their only copy.
            for name in existing.additions_beside(closure, &place)? {
                let link = new.join(&name);
                files::in_folder(&link, || fs_err::hard_link(place.join(&name), &link))?;
            }
        }
        before(Phase::Exchange)?;
        if existing.is_none() {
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
