//! Locks between processes, on files that their holder may delete. One that is not a regular file is an error.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use super::regular::open_regular;

const POLL_INTERVAL: Duration = Duration::from_micros(500);

/// An exclusive lock, held until dropped. The kernel drops it if the process dies.
pub struct Lock(File);

impl Lock {
    /// Waits for the lock, making the file and its folder as needed.
    pub fn take(path: &Path) -> io::Result<Self> {
        loop {
            let file = create(path)?;
            file.lock().map_err(|error| cannot_lock(path, &error))?;
            if is_still_at(&file, path) {
                return Ok(Self(file));
            }
        }
    }

    /// As [`Self::take`], but `None` if somebody still has the lock at `deadline`.
    pub fn take_before(path: &Path, deadline: Instant) -> io::Result<Option<Self>> {
        loop {
            let file = create(path)?;
            while !try_lock(&file, path)? {
                if Instant::now() >= deadline {
                    return Ok(None);
                }
                std::thread::sleep(POLL_INTERVAL);
            }
            if is_still_at(&file, path) {
                return Ok(Some(Self(file)));
            }
        }
    }

    /// The lock on an existing file, if nobody has it.
    pub fn take_if_free(path: &Path) -> io::Result<Option<Self>> {
        let (file, _) = open_regular(path, OpenOptions::new().write(true))?;
        Ok((try_lock(&file, path)? && is_still_at(&file, path)).then_some(Self(file)))
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting shares the descriptor for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn create(path: &Path) -> io::Result<File> {
    loop {
        match super::patiently(|| {
            open_regular(
                path,
                OpenOptions::new().write(true).create(true).truncate(false),
            )
        }) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                // Making a folder fails if another process makes it first and a third removes it at once.
                let folder = path.parent().ok_or(error)?;
                fs_err::create_dir_all(folder).or_else(|_| fs_err::create_dir_all(folder))?;
            }
            result => return result.map(|(file, _)| file),
        }
    }
}

fn try_lock(file: &File, path: &Path) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(cannot_lock(path, &error)),
    }
}

fn cannot_lock(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("failed to lock `{}`: {error}", path.display()))
}

/// A lock on a file that the last holder deleted would exclude nobody.
fn is_still_at(opened: &File, path: &Path) -> bool {
    let stamps = super::stamp_of(opened)
        .ok()
        .zip(super::stamp_unfollowed(path).ok());
    stamps.is_some_and(|(opened, there)| opened.inode == there.inode)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_is_given_up_at_the_deadline() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/lock");
        let held = Lock::take_before(&path, Instant::now())
            .unwrap()
            .expect("nobody has it");
        assert!(
            Lock::take_before(&path, Instant::now() + POLL_INTERVAL)
                .unwrap()
                .is_none()
        );
        assert!(Lock::take_if_free(&path).unwrap().is_none());
        drop(held);
        assert!(Lock::take_if_free(&path).unwrap().is_some());
    }

    #[test]
    fn only_a_regular_file_is_locked() {
        use rustix::fs::{CWD, FileType, Mode, mknodat};
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        std::fs::write(at("file"), "").unwrap();
        std::os::unix::fs::symlink("file", at("link")).unwrap();
        std::os::unix::fs::symlink("missing", at("dangling")).unwrap();
        mknodat(CWD, at("fifo"), FileType::Fifo, Mode::RWXU, 0).unwrap();
        std::fs::create_dir(at("folder")).unwrap();
        for (name, found) in [
            ("link", "link"),
            ("dangling", "link"),
            ("fifo", "special file"),
            ("folder", "folder"),
        ] {
            let path = at(name);
            let errors = [
                Lock::take(&path).err(),
                Lock::take_before(&path, Instant::now()).err(),
                Lock::take_if_free(&path).err(),
            ];
            for error in errors {
                assert!(
                    error
                        .expect(name)
                        .to_string()
                        .contains(&format!("{name}` is a {found},")),
                    "{name}"
                );
            }
        }
        assert!(!at("missing").exists());
    }
}
