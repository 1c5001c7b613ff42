//! File operations and process-wide settings on Unix.

mod process;
mod suspension;

use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[cfg(target_os = "linux")]
pub(super) use process::run_confined;
pub use process::{is_readable_within, run_into};
pub use suspension::{on_suspension, suspend_job};

use super::Stamp;

pub(super) fn prepare() {
    suspension::handle_ctrl_z();
    // This process adopts and reaps the children of a killed child, because the first process of a
    // container often reaps nothing.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Returns the folders of the standard programs that scripts expect to find on `PATH`.
pub fn system_folders() -> Vec<PathBuf> {
    vec!["/usr/bin".into(), "/bin".into()]
}

/// Calls `change`, which moves, removes or opens a file that another program may have open. Only
/// Windows needs to retry.
pub fn retry_while_in_use<T>(change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    change()
}

pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    file.metadata().map(stamp)
}

pub(super) fn stamp_at(path: &Path) -> io::Result<Stamp> {
    path.metadata().map(stamp)
}

pub(super) fn stamp_without_following(path: &Path) -> io::Result<Stamp> {
    path.symlink_metadata().map(stamp)
}

fn stamp(metadata: Metadata) -> Stamp {
    let time =
        |seconds: i64, nanoseconds: i64| Duration::new(seconds.cast_unsigned(), nanoseconds as u32);
    let modified = time(metadata.mtime(), metadata.mtime_nsec());
    Stamp {
        inode: metadata.ino(),
        size: metadata.len(),
        modified,
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
    }
}

pub(super) fn without_following_or_blocking(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
}

/// Returns the stamps of `folder` and of each of `names` in it. The folder's path is resolved once,
/// rather than once for each file.
pub fn stamps_in(folder: &Path, names: &[String]) -> io::Result<Vec<Stamp>> {
    use rustix::fs::{AtFlags, Mode, OFlags, Stat, fstat, open, statat};
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::PATH;
    let folder = open(folder, flags, Mode::empty())?;
    #[allow(
        clippy::unnecessary_cast,
        reason = "the types of these fields differ between systems"
    )]
    let stamp = |stat: Stat| Stamp {
        inode: stat.st_ino as u64,
        size: stat.st_size as u64,
        modified: Duration::new(stat.st_mtime as u64, stat.st_mtime_nsec as u32),
        changed: Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32),
    };
    let mut stamps = Vec::with_capacity(names.len() + 1);
    stamps.push(stamp(fstat(&folder)?));
    for name in names {
        stamps.push(stamp(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?));
    }
    Ok(stamps)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(0o755))
}

/// Returns the free space on the disk that holds `path`, if the file system reports it.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path)
        .ok()
        .filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Returns how many more files fit on the disk that holds `path`, if the file system has such a
/// limit.
pub fn free_files(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok()?;
    if disk.f_files == 0 {
        None
    } else {
        Some(disk.f_favail)
    }
}

/// Swaps two folders atomically. Returns `Ok(false)` if the file system cannot do that.
pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(errno) => Err(io::Error::new(
            errno.kind(),
            format!("failed to replace `{}`: {errno}", b.display()),
        )),
    }
}

/// Returns whether the kernel reports changes under `path`. It does not do so for network mounts,
/// or for Windows drives under WSL.
pub fn reports_changes(path: &Path) -> bool {
    if !cfg!(target_os = "linux") {
        return true;
    }
    // These are the magic numbers of NFS, 9p, CIFS, SMB2, VirtualBox shared folders and FUSE.
    const SILENT: [u32; 6] = [
        0x6969,
        0x0102_1997,
        0xff53_4d42,
        0xfe53_4d42,
        0x786f_4256,
        0x6573_5546,
    ];
    rustix::fs::statfs(path).is_ok_and(|system| !SILENT.contains(&(system.f_type as u32)))
}
