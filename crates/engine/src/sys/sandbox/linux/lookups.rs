//! Answers the system calls that name a path, when the kernel's answer would depend on a file that
//! is closed to the tool.
//!
//! Other calls are left to the kernel, which reads the path again. A tool that changes the path in
//! between can learn a closed file's metadata. Landlock still keeps the tool from reading or
//! changing that file.

// The constants keep the kernel's names.
#![allow(non_upper_case_globals)]

use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::{Stat, Statx, StatxFlags};
use rustix::io::Errno;

use super::notification::{Call, Reply};
use super::visibility::{Place, Visibility};

/// A path among the arguments of a call.
struct PathArgument {
    /// The index of the path.
    index: usize,
    /// The descriptor of the folder from which a relative path starts.
    start: c_int,
    follows_link: bool,
    /// How the call fails if the path is hidden.
    error: Errno,
}

/// Returns `None` if the call names no path that needs to be disguised.
pub fn answer(call: &Call, visibility: &Visibility) -> Option<Reply> {
    for argument in path_arguments(call) {
        match locate(call, &argument, visibility) {
            Some(Place::Hidden) => return Some(Reply::Fail(argument.error)),
            Some(Place::Passage(path)) => {
                if let Some(reply) = describe_passage(call, &path) {
                    return Some(reply);
                }
            }
            Some(Place::Open) | None => {}
        }
    }
    None
}

/// Returns `None` if the path is empty or cannot be read.
fn locate(call: &Call, argument: &PathArgument, visibility: &Visibility) -> Option<Place> {
    let text = call
        .string(argument.index)
        .ok()
        .filter(|text| !text.is_empty())?;
    // A final slash makes the kernel follow a link.
    let follows_link = argument.follows_link
        || text.as_bytes().ends_with(b"/")
        || text.as_bytes().ends_with(b"/.");
    let mut path = PathBuf::from(text);
    if path.is_relative() {
        let start = std::fs::read_link(call.descriptor_link(argument.start)).ok()?;
        path = start.join(path);
    }
    path.is_absolute()
        .then(|| visibility.locate(&path, follows_link, call.thread))
}

/// A call that looks for a hidden file finds nothing, and a call that would create or change a
/// hidden file is refused.
fn path_arguments(call: &Call) -> Vec<PathArgument> {
    const ABSENT: Errno = Errno::NOENT;
    const REFUSED: Errno = Errno::ACCESS;
    let plain = |index, follows_link, error| PathArgument {
        index,
        start: AT_FDCWD,
        follows_link,
        error,
    };
    let at = |index, follows_link, error| PathArgument {
        index,
        start: call.int(index - 1),
        follows_link,
        error,
    };
    let follows = |flags| call.int(flags) & AT_SYMLINK_NOFOLLOW == 0;
    let open_follows = |flags| call.int(flags) & O_NOFOLLOW == 0;
    let open_error = |flags| {
        if call.int(flags) & O_CREAT == 0 {
            ABSENT
        } else {
            REFUSED
        }
    };
    match call.number {
        SYS_openat => vec![at(1, open_follows(2), open_error(2))],
        SYS_newfstatat | SYS_faccessat2 => vec![at(1, follows(3), ABSENT)],
        SYS_statx => vec![at(1, follows(2), ABSENT)],
        SYS_faccessat => vec![at(1, true, ABSENT)],
        SYS_execveat => vec![at(1, follows(4), ABSENT)],
        SYS_readlinkat | SYS_unlinkat => vec![at(1, false, ABSENT)],
        SYS_execve | SYS_chdir | SYS_statfs | SYS_getxattr | SYS_listxattr => {
            vec![plain(0, true, ABSENT)]
        }
        SYS_lgetxattr | SYS_llistxattr => vec![plain(0, false, ABSENT)],
        SYS_mkdirat | SYS_mknodat => vec![at(1, false, REFUSED)],
        SYS_symlinkat => vec![at(2, false, REFUSED)],
        SYS_linkat => vec![
            at(1, call.int(4) & AT_SYMLINK_FOLLOW != 0, ABSENT),
            at(3, false, REFUSED),
        ],
        super::calls::RENAMEAT | SYS_renameat2 => vec![at(1, false, ABSENT), at(3, false, REFUSED)],
        SYS_fchmodat => vec![at(1, true, REFUSED)],
        SYS_fchownat => vec![at(1, follows(4), REFUSED)],
        SYS_utimensat => vec![at(1, follows(3), REFUSED)],
        SYS_truncate | SYS_setxattr | SYS_removexattr => vec![plain(0, true, REFUSED)],
        SYS_lsetxattr | SYS_lremovexattr => vec![plain(0, false, REFUSED)],
        #[cfg(target_arch = "x86_64")]
        number => match number {
            SYS_open => vec![plain(0, open_follows(1), open_error(1))],
            SYS_stat | SYS_access => vec![plain(0, true, ABSENT)],
            SYS_lstat | SYS_readlink | SYS_unlink | SYS_rmdir => vec![plain(0, false, ABSENT)],
            SYS_creat | SYS_chmod | SYS_chown | SYS_utime | SYS_utimes => {
                vec![plain(0, true, REFUSED)]
            }
            SYS_mkdir | SYS_mknod | SYS_lchown => vec![plain(0, false, REFUSED)],
            SYS_symlink => vec![plain(1, false, REFUSED)],
            SYS_link | SYS_rename => vec![plain(0, false, ABSENT), plain(1, false, REFUSED)],
            SYS_futimesat => vec![at(1, true, REFUSED)],
            _ => Vec::new(),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => Vec::new(),
    }
}

/// Answers a call of the `stat` family. A folder's dates, size and count of links change with the
/// hidden files in it.
fn describe_passage(call: &Call, path: &Path) -> Option<Reply> {
    let address = match call.number {
        SYS_statx => call.arguments[4],
        SYS_newfstatat => call.arguments[2],
        #[cfg(target_arch = "x86_64")]
        SYS_stat | SYS_lstat => call.arguments[1],
        _ => return None,
    };
    let real = rustix::fs::lstat(path).ok()?;
    // The size of a link is the length of its target, which programs use to size a buffer.
    let size = if real.st_mode & S_IFMT == S_IFLNK {
        real.st_size
    } else {
        0
    };
    let mut bytes = vec![
        0;
        if call.number == SYS_statx {
            size_of::<Statx>()
        } else {
            size_of::<Stat>()
        }
    ];
    let mut put =
        |offset: usize, value: &[u8]| bytes[offset..][..value.len()].copy_from_slice(value);
    // Both architectures are little-endian, so a 1 in the first byte is a 1 in a field of any
    // width.
    if call.number == SYS_statx {
        put(
            offset_of!(Statx, stx_mask),
            &StatxFlags::BASIC_STATS.bits().to_ne_bytes(),
        );
        put(
            offset_of!(Statx, stx_dev_major),
            &rustix::fs::major(real.st_dev).to_ne_bytes(),
        );
        put(
            offset_of!(Statx, stx_dev_minor),
            &rustix::fs::minor(real.st_dev).to_ne_bytes(),
        );
        put(offset_of!(Statx, stx_ino), &real.st_ino.to_ne_bytes());
        put(
            offset_of!(Statx, stx_mode),
            &(real.st_mode as u16).to_ne_bytes(),
        );
        put(offset_of!(Statx, stx_uid), &real.st_uid.to_ne_bytes());
        put(offset_of!(Statx, stx_gid), &real.st_gid.to_ne_bytes());
        put(offset_of!(Statx, stx_size), &size.to_ne_bytes());
        put(offset_of!(Statx, stx_nlink), &[1]);
    } else {
        put(offset_of!(Stat, st_dev), &real.st_dev.to_ne_bytes());
        put(offset_of!(Stat, st_ino), &real.st_ino.to_ne_bytes());
        put(offset_of!(Stat, st_mode), &real.st_mode.to_ne_bytes());
        put(offset_of!(Stat, st_uid), &real.st_uid.to_ne_bytes());
        put(offset_of!(Stat, st_gid), &real.st_gid.to_ne_bytes());
        put(offset_of!(Stat, st_size), &size.to_ne_bytes());
        put(offset_of!(Stat, st_nlink), &[1]);
    }
    Some(if call.try_write(address, &bytes) {
        Reply::Done
    } else {
        Reply::Fail(Errno::FAULT)
    })
}
