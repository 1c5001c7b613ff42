//! Gives a tool the few files of `/proc` that language runtimes need.
//!
//! Landlock keeps all of `/proc` closed, because it shows the command lines of hackbuild and of
//! every other process. A Landlock rule cannot express "the reader's own folder", so the supervisor
//! opens these files on the tool's behalf.

use rustix::fs::{Mode, OFlags};

use super::notification::{Call, Reply};

/// The files that a process may read about itself, below `/proc/self`.
const OWN_FILES: [&str; 11] = [
    "auxv",
    "cgroup",
    "cmdline",
    "comm",
    "coredump_filter",
    "limits",
    "maps",
    "mountinfo",
    "stat",
    "statm",
    "status",
];

/// The files about the machine, below `/proc`.
const MACHINE_FILES: [&str; 11] = [
    "cgroups",
    "cpuinfo",
    "filesystems",
    "loadavg",
    "meminfo",
    "stat",
    "sys/kernel/osrelease",
    "sys/vm/max_map_count",
    "sys/vm/overcommit_memory",
    "uptime",
    "version",
];

/// Answers a call that opens a file. The argument at index `path` is the path, and the next
/// argument holds the flags. Any file that is not listed here is left to the kernel, and so to
/// Landlock.
pub fn open(call: &Call, path: usize) -> Reply {
    let flags = call.int(path + 1);
    if flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_DIRECTORY | libc::O_PATH)
        != 0
    {
        return Reply::Proceed;
    }
    let Ok(requested) = call.string(path) else {
        return Reply::Proceed;
    };
    let Some(real) = requested
        .to_str()
        .and_then(|requested| real_path(requested, call.thread))
    else {
        return Reply::Proceed;
    };
    match rustix::fs::open(real, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) {
        Ok(file) => Reply::File {
            file,
            closes_on_exec: flags & libc::O_CLOEXEC != 0,
        },
        Err(error) => Reply::Fail(error),
    }
}

/// The path by which the supervisor reaches the file that `thread` asked for, if the file is
/// listed.
fn real_path(requested: &str, thread: libc::pid_t) -> Option<String> {
    let name = requested.strip_prefix("/proc/")?;
    if MACHINE_FILES.contains(&name) {
        return Some(requested.into());
    }
    let (folder, name) = name.split_once('/')?;
    let is_own = folder == "self" || folder == thread.to_string();
    if is_own && OWN_FILES.contains(&name) {
        Some(format!("/proc/{thread}/{name}"))
    } else {
        None
    }
}
