//! Changes the mode, times, extended attributes or size of a file for a tool, if the file is in the
//! tool's folder.
//!
//! The supervisor makes the change itself. If it checked a path and then let the call proceed, the
//! tool could replace the path or a symbolic link in between. So it opens the file once, checks
//! where the open file is, and changes that.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, XattrFlags};
use rustix::io::Errno;

use super::notification::Call;

/// The kernel's limit on the value of an extended attribute.
const MAX_ATTRIBUTE_BYTES: u64 = 65536;

/// How a call names its file.
#[derive(Clone, Copy)]
enum Target {
    /// The first argument is a descriptor.
    Descriptor,
    /// The first argument is a path.
    Path,
    /// The first argument is a path, and a symbolic link at its end is not followed.
    Link,
    /// The first argument is a folder's descriptor, and the second is a path from that folder.
    At { flags: i32 },
}

enum Change {
    Mode(u64),
    Owner,
    Times(Timestamps),
    SetAttribute {
        name: OsString,
        value: Vec<u8>,
        flags: XattrFlags,
    },
    RemoveAttribute(OsString),
    Size(u64),
}

/// Carries out `call`. `folder` is the tool's folder, without symbolic links.
pub fn change(call: &Call, folder: &Path, max_file_bytes: u64) -> Result<(), Errno> {
    let (target, change) = decode(call)?;
    let file = open(call, target)?;
    // This link leads to the open file itself, whatever has happened to the file's path since.
    let link = format!("/proc/self/fd/{}", file.as_raw_fd());
    if !std::fs::read_link(&link).is_ok_and(|place| place.starts_with(folder)) {
        return Err(Errno::PERM);
    }
    match change {
        // The set-user-ID and set-group-ID bits are dropped.
        Change::Mode(mode) => rustix::fs::chmod(link, Mode::from_raw_mode(mode as u32 & 0o777)),
        // `cp -p` and `tar` expect this to succeed. The files stay hackbuild's, so that it can
        // remove them.
        Change::Owner => Ok(()),
        Change::Times(times) => rustix::fs::utimensat(CWD, link, &times, AtFlags::empty()),
        Change::SetAttribute { name, value, flags } => {
            rustix::fs::setxattr(link, name, &value, flags)
        }
        Change::RemoveAttribute(name) => rustix::fs::removexattr(link, name),
        Change::Size(size) if size > max_file_bytes => Err(Errno::FBIG),
        Change::Size(size) => {
            // Opening a named pipe must not make the supervisor wait.
            let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            rustix::fs::ftruncate(rustix::fs::open(link, flags, Mode::empty())?, size)
        }
    }
}

fn decode(call: &Call) -> Result<(Target, Change), Errno> {
    let [_, second, third, ..] = call.arguments;
    Ok(match call.number {
        libc::SYS_fchmod => (Target::Descriptor, Change::Mode(second)),
        libc::SYS_fchmodat => (Target::At { flags: 0 }, Change::Mode(third)),
        libc::SYS_fchown => (Target::Descriptor, Change::Owner),
        libc::SYS_fchownat => (Target::At { flags: call.int(4) }, Change::Owner),
        libc::SYS_utimensat if second == 0 => (Target::Descriptor, times(call, third, 1)?),
        libc::SYS_utimensat => (Target::At { flags: call.int(3) }, times(call, third, 1)?),
        libc::SYS_setxattr => (Target::Path, new_attribute(call)?),
        libc::SYS_lsetxattr => (Target::Link, new_attribute(call)?),
        libc::SYS_fsetxattr => (Target::Descriptor, new_attribute(call)?),
        libc::SYS_removexattr => (Target::Path, Change::RemoveAttribute(attribute_name(call)?)),
        libc::SYS_lremovexattr => (Target::Link, Change::RemoveAttribute(attribute_name(call)?)),
        libc::SYS_fremovexattr => (
            Target::Descriptor,
            Change::RemoveAttribute(attribute_name(call)?),
        ),
        libc::SYS_truncate => (Target::Path, Change::Size(second)),
        #[cfg(target_arch = "x86_64")]
        _ => decode_legacy(call)?,
        #[cfg(not(target_arch = "x86_64"))]
        _ => return Err(Errno::NOSYS),
    })
}

#[cfg(target_arch = "x86_64")]
fn decode_legacy(call: &Call) -> Result<(Target, Change), Errno> {
    const MICROSECOND: i64 = 1000;
    let [_, second, third, ..] = call.arguments;
    Ok(match call.number {
        libc::SYS_chmod => (Target::Path, Change::Mode(second)),
        libc::SYS_chown => (Target::Path, Change::Owner),
        libc::SYS_lchown => (Target::Link, Change::Owner),
        libc::SYS_utime if second == 0 => (Target::Path, times(call, 0, 1)?),
        libc::SYS_utime => {
            let [last_access, last_modification] = call
                .read_integers(second)?
                .map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 });
            (
                Target::Path,
                Change::Times(Timestamps {
                    last_access,
                    last_modification,
                }),
            )
        }
        libc::SYS_utimes => (Target::Path, times(call, second, MICROSECOND)?),
        libc::SYS_futimesat if second == 0 => {
            (Target::Descriptor, times(call, third, MICROSECOND)?)
        }
        libc::SYS_futimesat => (Target::At { flags: 0 }, times(call, third, MICROSECOND)?),
        _ => return Err(Errno::NOSYS),
    })
}

/// Reads two times, each of which is seconds and a fraction in `unit` nanoseconds. A null pointer
/// means the present.
fn times(call: &Call, address: u64, unit: i64) -> Result<Change, Errno> {
    let numbers = if address == 0 {
        [0, libc::UTIME_NOW, 0, libc::UTIME_NOW]
    } else {
        call.read_integers(address)?
    };
    let unit = if address == 0 { 1 } else { unit };
    let time = |at: usize| Timespec {
        tv_sec: numbers[at],
        tv_nsec: numbers[at + 1].saturating_mul(unit),
    };
    Ok(Change::Times(Timestamps {
        last_access: time(0),
        last_modification: time(2),
    }))
}

/// Only `user.` attributes can be changed. The others grant privileges, and the supervisor may be
/// root.
fn attribute_name(call: &Call) -> Result<OsString, Errno> {
    let name = call.string(1)?;
    if name.as_bytes().starts_with(b"user.") {
        Ok(name)
    } else {
        Err(Errno::NOTSUP)
    }
}

fn new_attribute(call: &Call) -> Result<Change, Errno> {
    let [_, _, address, size, flags, _] = call.arguments;
    if size > MAX_ATTRIBUTE_BYTES {
        return Err(Errno::TOOBIG);
    }
    let mut value = vec![0; size as usize];
    call.read(address, &mut value)?;
    Ok(Change::SetAttribute {
        name: attribute_name(call)?,
        value,
        flags: XattrFlags::from_bits_retain(flags as u32),
    })
}

/// Finds the file as the calling thread would, without opening it for reading or writing.
fn open(call: &Call, target: Target) -> Result<OwnedFd, Errno> {
    let (start, path, flags) = match target {
        Target::Descriptor => (call.int(0), OsString::new(), libc::AT_EMPTY_PATH),
        Target::Path => (libc::AT_FDCWD, call.string(0)?, 0),
        Target::Link => (libc::AT_FDCWD, call.string(0)?, libc::AT_SYMLINK_NOFOLLOW),
        Target::At { flags } => (call.int(0), call.string(1)?, flags),
    };
    let start = call.descriptor_link(start);
    let mut open_flags = OFlags::PATH | OFlags::CLOEXEC;
    if path.is_empty() {
        if flags & libc::AT_EMPTY_PATH == 0 {
            return Err(Errno::NOENT);
        }
        return rustix::fs::open(start, open_flags, Mode::empty());
    }
    if flags & libc::AT_SYMLINK_NOFOLLOW != 0 {
        open_flags |= OFlags::NOFOLLOW;
    }
    // C libraries change a file through `/proc/self/fd`, where `self` must mean the caller.
    let path = match Path::new(&path).strip_prefix("/proc/self") {
        Ok(rest) => PathBuf::from(format!("/proc/{}", call.thread)).join(rest),
        Err(_) => start.join(path),
    };
    rustix::fs::open(path, open_flags, Mode::empty())
}
