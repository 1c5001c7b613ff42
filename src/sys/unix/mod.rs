//! Files on Unix.

mod process;
mod suspension;

use std::fs::{Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

pub use process::{run, run_into};
pub(super) use suspension::handle_ctrl_z;
pub use suspension::{on_suspension, suspend_job};

use super::Stamp;

pub(super) fn inode_and_change_time(metadata: &Metadata) -> (u64, Duration) {
    (metadata.ino(), Duration::new(metadata.ctime().cast_unsigned(), metadata.ctime_nsec() as u32))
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
    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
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
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Swaps two folders in one step. `Ok(false)` if the file system cannot.
pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(errno) => Err(io::Error::new(errno.kind(), format!("failed to replace `{}`: {errno}", b.display()))),
    }
}

/// Whether the kernel reports changes under `path`. It does not for network mounts or, under WSL, Windows drives.
pub fn reports_changes(path: &Path) -> bool {
    // NFS, 9p, CIFS, SMB2 and VirtualBox shared folders.
    const SILENT: [u32; 5] = [0x6969, 0x0102_1997, 0xff53_4d42, 0xfe53_4d42, 0x786f_4256];
    rustix::fs::statfs(path).is_ok_and(|system| !SILENT.contains(&(system.f_type as u32)))
}
