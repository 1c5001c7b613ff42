//! Locks between processes. The holder of a lock may delete the lock file. A lock file that is not
//! a regular file is an error.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use super::regular::open_regular;

const POLL_INTERVAL: Duration = Duration::from_micros(500);

/// A lock file's folder is created again if another process removes it. The attempts are limited,
/// because some folders exist and yet answer "not found" to every attempt to create a file.
const MAX_FOLDER_CREATIONS: usize = 100;

/// An exclusive lock, which is held until this value is dropped. The kernel releases the lock if
/// the process dies.
pub struct Lock(File);

impl Lock {
    /// Waits for the lock. The file and its folder are created if they are missing.
    pub fn take(path: &Path) -> io::Result<Self> {
        loop {
            let file = create(path)?;
            file.lock().map_err(|error| cannot_lock(path, &error))?;
            if is_still_at(&file, path) {
                return Ok(Self(file));
            }
        }
    }

    /// Like [`Self::take`], but returns `None` if the lock is still held at `deadline`.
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

    /// Takes the lock on an existing file. Returns `None` if the lock is held.
    pub fn take_if_free(path: &Path) -> io::Result<Option<Self>> {
        let (file, _) = open_regular(path, OpenOptions::new().write(true))?;
        if try_lock(&file, path)? && is_still_at(&file, path) {
            Ok(Some(Self(file)))
        } else {
            Ok(None)
        }
    }
}

impl Drop for Lock {
    /// Closing the file is not enough, because a child that another thread is starting briefly
    /// shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn create(path: &Path) -> io::Result<File> {
    let open = || {
        let mut options = OpenOptions::new();
        open_regular(path, options.write(true).create(true).truncate(false))
    };
    let mut creations = 0;
    loop {
        match super::retry_while_in_use(open) {
            Err(error)
                if error.kind() == ErrorKind::NotFound && creations < MAX_FOLDER_CREATIONS =>
            {
                creations += 1;
                // Creating a folder fails if another process creates it first and a third process
                // removes it at once, so there is a second attempt.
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

/// Returns whether the open file is still the file at `path`. A lock on a file that the previous
/// holder deleted would exclude nobody.
fn is_still_at(opened: &File, path: &Path) -> bool {
    let stamps = super::stamp_of(opened)
        .ok()
        .zip(super::stamp_without_following(path).ok());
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

    #[cfg(target_os = "linux")]
    #[test]
    fn a_folder_in_which_no_file_can_be_created_is_an_error() {
        use std::os::fd::AsRawFd;
        let folder = tempfile::tempdir().unwrap();
        let deleted = File::open(folder.path()).unwrap();
        folder.close().unwrap();
        let path = format!("/proc/self/fd/{}/lock", deleted.as_raw_fd());
        assert!(Lock::take(Path::new(&path)).is_err());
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
