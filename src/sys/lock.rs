//! Locks between processes, on files that their holder may delete.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

/// An exclusive lock, held until dropped. The kernel drops it if the process dies.
pub struct Lock(File);

impl Lock {
    /// Waits for the lock, making the file and its folder as needed.
    pub fn take(path: &Path) -> io::Result<Self> {
        loop {
            let file = match open(path, true) {
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                    // Making a folder fails if another process makes it first and a third removes it at once.
                    let folder = path.parent().ok_or(error)?;
                    fs_err::create_dir_all(folder).or_else(|_| fs_err::create_dir_all(folder))?;
                    continue;
                }
                file => file?,
            };
            file.lock().map_err(|error| io::Error::other(format!("failed to lock `{}`: {error}", path.display())))?;
            if let Some(lock) = Self::if_still_at(file, path)? {
                return Ok(lock);
            }
        }
    }

    /// As [`Self::take`], but `None` if somebody still has the lock at `deadline`.
    #[allow(dead_code)]
    pub fn take_before(path: &Path, deadline: Instant) -> io::Result<Option<Self>> {
        loop {
            crate::files::in_folder(path, || open(path, true))?;
            if let Some(lock) = crate::files::if_present(Self::take_if_free(path))?.flatten() {
                return Ok(Some(lock));
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// The lock on an existing file, if nobody has it.
    pub fn take_if_free(path: &Path) -> io::Result<Option<Self>> {
        let file = open(path, false)?;
        match file.try_lock() {
            Ok(()) => Self::if_still_at(file, path),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// A lock on a file that the last holder deleted would exclude nobody.
    fn if_still_at(file: File, path: &Path) -> io::Result<Option<Self>> {
        let inode = |metadata| super::inode_and_change_time(&metadata).0;
        let ours = inode(file.metadata()?);
        Ok((std::fs::metadata(path).map(inode).ok() == Some(ours)).then_some(Self(file)))
    }
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    Ok(fs_err::OpenOptions::new().write(true).create(create).truncate(false).open(path)?.into_file())
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting shares the descriptor for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
