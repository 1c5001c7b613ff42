//! The steps by which a child process enters the sandbox, between `fork` and `exec`.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::support::Support;
use super::{bpf, checked, file_rules, notification, policy};
use crate::sys::Sandbox;

/// Everything is prepared in the parent, because the child of a process with threads must not
/// allocate.
pub struct Entry {
    limits: [(Resource, u64); 4],
    ruleset: Option<OwnedFd>,
    /// The seccomp filter, and the socket on which the supervisor waits for the filter's listener.
    filter: Option<(Vec<libc::sock_filter>, UnixStream)>,
}

impl Entry {
    /// Without a `channel` to a supervisor, no seccomp filter is installed.
    pub fn new(
        sandbox: &Sandbox,
        support: &Support,
        channel: Option<UnixStream>,
    ) -> io::Result<Self> {
        let rules = policy::rules(support.landlock_abi, sandbox.before_disk_change.is_some());
        Ok(Self {
            limits: [
                (Resource::Data, sandbox.max_memory),
                (Resource::Fsize, sandbox.max_file_bytes),
                (Resource::Core, 0),
                (Resource::Rtprio, 0),
            ],
            ruleset: file_rules::create(sandbox, support).map_err(io::Error::other)?,
            filter: channel.map(|channel| (bpf::compile(&rules), channel)),
        })
    }

    /// Confines the calling process. This makes system calls and nothing else.
    #[expect(unsafe_code)]
    pub fn enter(&self) -> io::Result<()> {
        for (resource, most) in self.limits {
            let most = Some(
                getrlimit(resource)
                    .current
                    .map_or(most, |present| present.min(most)),
            );
            setrlimit(
                resource,
                Rlimit {
                    current: most,
                    maximum: most,
                },
            )?;
        }
        let Some(ruleset) = &self.ruleset else {
            return Ok(());
        };
        volunteer_for_the_oom_killer();
        drop_capabilities()?;
        forbid_new_privileges()?;
        // SAFETY: the call takes only integers, and the descriptor is open.
        checked(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
        })?;
        if let Some((filter, channel)) = &self.filter {
            // Descriptors that hackbuild inherited from its own parent would lead out of the
            // sandbox.
            // SAFETY: the call takes only integers, and closes nothing before `exec`.
            checked(unsafe {
                libc::syscall(
                    libc::SYS_close_range,
                    3u32,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                )
            })?;
            notification::send_listener(channel, &bpf::install(filter)?)?;
        }
        Ok(())
    }
}

/// When memory runs out, the kernel should kill a tool rather than hackbuild.
fn volunteer_for_the_oom_killer() {
    if let Ok(file) = rustix::fs::open(
        c"/proc/self/oom_score_adj",
        OFlags::WRONLY | OFlags::CLOEXEC,
        Mode::empty(),
    ) {
        let _ = rustix::io::write(file, b"1000");
    }
}

#[expect(unsafe_code)]
pub fn forbid_new_privileges() -> io::Result<()> {
    // SAFETY: the call takes only integers.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) })
        .map(drop)
}

/// Leaves root only its power to ignore file modes, which it needs for an interpreter in another
/// user's home folder. Landlock still applies to those files.
#[expect(unsafe_code)]
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const CAP_DAC_OVERRIDE: u32 = 1 << 1;
    // The header holds a version and a process id. The data holds the effective, permitted and
    // inheritable sets of the first 32 capabilities, and then those of the rest.
    let mut header = [VERSION_3, 0];
    let mut sets = [0u32; 6];
    // SAFETY: both arrays have the size and layout that this version of the call expects.
    checked(unsafe { libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) })?;
    let kept = [
        sets[0] & CAP_DAC_OVERRIDE,
        sets[1] & CAP_DAC_OVERRIDE,
        0,
        0,
        0,
        0,
    ];
    // SAFETY: as above.
    checked(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), kept.as_ptr()) })
        .map(drop)
}
