//! Files on Unix, and what its tools need.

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

/// C that must go before Sail's runtime and before the C that Sail generates.
pub const C_SHIM: Option<&str> = None;

/// For linking those.
pub const LINK_FLAGS: &[&str] = if cfg!(target_os = "linux") {
    &["-Wl,--gc-sections"]
} else {
    &[]
};

/// The extension and the text of the script that starts an installed tool by hand.
pub const LAUNCHER: (&str, &str) = ("", include_str!("launcher.sh"));

pub(super) fn prepare() {
    suspension::handle_ctrl_z();
    // The children of a killed child are reaped here, since the first process of a container often reaps nothing.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Where the system keeps the programs that scripts take for granted.
pub fn system_folders() -> Vec<PathBuf> {
    vec!["/usr/bin".into(), "/bin".into()]
}

/// Moves, removes or opens a file that another program may have open.
pub fn patiently<T>(change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    change()
}

pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    file.metadata().map(stamp)
}

pub(super) fn stamp_at(path: &Path) -> io::Result<Stamp> {
    path.metadata().map(stamp)
}

pub(super) fn stamp_unfollowed(path: &Path) -> io::Result<Stamp> {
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

pub(super) fn neither_follow_nor_wait(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
}

/// The stamps of `folder` and of each of `names` in it. The way to the folder is looked up once, not once a file.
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

/// The room left on the disk that holds `path`, if the file system keeps count.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path)
        .ok()
        .filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// How many more files fit on the disk that holds `path`, if the file system has such a limit.
pub fn free_files(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok()?;
    if disk.f_files == 0 {
        None
    } else {
        Some(disk.f_favail)
    }
}

/// Swaps two folders in one step. `Ok(false)` if the file system cannot.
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

/// Whether the kernel reports changes under `path`. It does not for network mounts or, under WSL, Windows drives.
pub fn reports_changes(path: &Path) -> bool {
    if !cfg!(target_os = "linux") {
        return true;
    }
    // NFS, 9p, CIFS, SMB2, VirtualBox shared folders and FUSE.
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
