//! What happens to each system call of a tool. A call that is not listed here fails with `ENOSYS`.
//!
//! That default covers `io_uring`, `ptrace`, namespaces, mounts, System V IPC, keyrings and
//! whatever Linux adds next. It also covers `clone3` and `openat2`, whose flags a filter cannot
//! see. C libraries fall back to `clone` and `openat`.

use libc::{EACCES, ENOTTY, EOPNOTSUPP, EPERM, c_int, c_long};

use super::bpf::Action::{Allow, Ignore, Notify, Refuse};
use super::bpf::{Action, Case, Rule, Rules};
use super::calls;

/// The first Landlock ABI that guards each of these things. On an older kernel, the filter has to.
const ABI_WITH_SIGNALS: i32 = 6;
const ABI_WITH_UNIX_SOCKETS: i32 = 9;

/// If `reports_disk_changes` is set, the supervisor also hears of each call that can take or
/// release disk space.
pub fn rules(landlock_abi: i32, reports_disk_changes: bool) -> Rules {
    let mut policy = Policy(Rules::new());
    policy.always(calls::HARMLESS, Allow);
    #[cfg(target_arch = "x86_64")]
    policy.always(calls::legacy::HARMLESS, Allow);
    policy.add_file_rules(if reports_disk_changes { Notify } else { Allow });
    policy.add_process_rules(landlock_abi);
    policy.add_socket_rules(landlock_abi);
    policy.0
}

struct Policy(Rules);

impl Policy {
    fn always(&mut self, calls: &[c_long], action: Action) {
        self.by_argument(calls, &[], action);
    }

    fn by_argument(&mut self, calls: &[c_long], cases: &[Case], otherwise: Action) {
        for &call in calls {
            self.0.insert(
                call,
                Rule {
                    cases: cases.to_vec(),
                    otherwise,
                },
            );
        }
    }

    fn add_file_rules(&mut self, disk_change: Action) {
        self.always(calls::DISK_CHANGES, disk_change);
        self.always(calls::METADATA_CHANGES, Notify);
        self.always(calls::LOOKUPS, Notify);
        // C libraries implement `fstat` with these calls, which must stay fast.
        self.by_argument(&[libc::SYS_newfstatat], &descriptor_cases(3), Notify);
        self.by_argument(&[libc::SYS_statx], &descriptor_cases(2), Notify);
        self.by_argument(&[libc::SYS_openat], &open_cases(2), Notify);
        #[cfg(target_arch = "x86_64")]
        {
            self.always(calls::legacy::DISK_CHANGES, disk_change);
            self.always(calls::legacy::METADATA_CHANGES, Notify);
            self.always(calls::legacy::LOOKUPS, Notify);
            self.by_argument(&[libc::SYS_open], &open_cases(1), Notify);
        }
        self.always(&[libc::SYS_truncate], Notify);
        // This call can fill a disk in an instant, regardless of the limit on a file's size.
        self.always(&[libc::SYS_fallocate], Refuse(EOPNOTSUPP));

        // Other requests can change the flags of a file that is open only for reading.
        let requests = [libc::FIOCLEX, libc::FIONCLEX, libc::FIONBIO, libc::FIONREAD];
        let cases = requests.map(|request| equals(1, request as c_int, Allow));
        self.by_argument(&[libc::SYS_ioctl], &cases, Refuse(ENOTTY));

        // These commands aim signals at other processes, block other users of a file, or watch a
        // folder.
        const F_SETOWN_EX: c_int = 15;
        let commands = [
            libc::F_SETOWN,
            F_SETOWN_EX,
            libc::F_SETLEASE,
            libc::F_NOTIFY,
        ];
        self.by_argument(
            &[libc::SYS_fcntl],
            &commands.map(|command| equals(1, command, Refuse(EPERM))),
            Allow,
        );
    }

    fn add_process_rules(&mut self, landlock_abi: i32) {
        let forbidden_flags = libc::CLONE_PARENT
            | libc::CLONE_NEWCGROUP
            | libc::CLONE_NEWIPC
            | libc::CLONE_NEWNET
            | libc::CLONE_NEWNS
            | libc::CLONE_NEWPID
            | libc::CLONE_NEWUSER
            | libc::CLONE_NEWUTS;
        self.by_argument(
            &[libc::SYS_clone],
            &[masked(0, forbidden_flags, 0, Notify)],
            Refuse(EPERM),
        );
        #[cfg(target_arch = "x86_64")]
        self.always(&[libc::SYS_fork, libc::SYS_vfork], Notify);
        // No process may leave the group that is killed at the end. Programs treat a failure of
        // these calls as fatal.
        self.always(&[libc::SYS_setsid, libc::SYS_setpgid], Ignore);
        self.by_argument(
            &[libc::SYS_rt_sigaction],
            &[equals(0, libc::SIGCHLD, Notify)],
            Allow,
        );

        self.by_argument(calls::PROCESS_SETTINGS, &[equals(0, 0, Allow)], Notify);
        self.always(&[libc::SYS_setpriority], Notify);
        let signal = if landlock_abi < ABI_WITH_SIGNALS {
            Notify
        } else {
            Allow
        };
        // A program such as `timeout` believes that it leads a group of its own, and signals that
        // group as process 0.
        self.by_argument(calls::SIGNALS, &[equals(0, 0, Refuse(EPERM))], signal);
    }

    fn add_socket_rules(&mut self, landlock_abi: i32) {
        self.always(
            &[
                libc::SYS_socket,
                libc::SYS_bind,
                libc::SYS_connect,
                libc::SYS_listen,
            ],
            Refuse(EACCES),
        );
        // One end of a datagram pair can send to any other socket, unless Landlock prevents that.
        const TYPE_MASK: c_int = 0xf;
        let mut cases = Vec::new();
        if landlock_abi < ABI_WITH_UNIX_SOCKETS {
            // For Unix sockets, `SOCK_RAW` is another name for `SOCK_DGRAM`.
            cases.extend(
                [libc::SOCK_DGRAM, libc::SOCK_RAW]
                    .map(|kind| masked(1, TYPE_MASK, kind, Refuse(EACCES))),
            );
        }
        cases.push(equals(0, libc::AF_UNIX, Allow));
        self.by_argument(&[libc::SYS_socketpair], &cases, Refuse(EACCES));
    }
}

/// The cases for a call that opens a file, whose flags are the argument at index `flags`.
fn open_cases(flags: usize) -> [Case; 2] {
    const ACCESS_MODE: c_int = 3;
    [
        // Linux truncates a file even if it is not opened for writing, and older Landlock does not
        // notice.
        masked(
            flags,
            ACCESS_MODE | libc::O_TRUNC,
            libc::O_RDONLY | libc::O_TRUNC,
            Refuse(EACCES),
        ),
        // This mode opens a file for neither reading nor writing, so Landlock checks nothing.
        masked(flags, ACCESS_MODE, ACCESS_MODE, Refuse(EACCES)),
    ]
}

/// The cases that let a call of the `stat` family through if it is about a descriptor. Its flags
/// are at index `flags`.
fn descriptor_cases(flags: usize) -> [Case; 2] {
    [
        equals(0, libc::AT_FDCWD, Notify),
        masked(flags, libc::AT_EMPTY_PATH, libc::AT_EMPTY_PATH, Allow),
    ]
}

fn equals(argument: usize, value: c_int, action: Action) -> Case {
    masked(argument, !0, value, action)
}

fn masked(argument: usize, mask: c_int, value: c_int, action: Action) -> Case {
    Case {
        argument,
        mask: mask as u32,
        value: value as u32,
        action,
    }
}
