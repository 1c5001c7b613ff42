//! Lists of system calls, grouped by how the policy treats them.

// The constants keep the kernel's names.
#![allow(non_upper_case_globals)]

use libc::*;

// The `libc` crate lacks these numbers for AArch64, where the C libraries do use them.
#[cfg(target_arch = "aarch64")]
const SYS_renameat: c_long = 38;
#[cfg(target_arch = "aarch64")]
const SYS_getrlimit: c_long = 163;
#[cfg(target_arch = "aarch64")]
const SYS_setrlimit: c_long = 164;

pub const RENAMEAT: c_long = SYS_renameat;

/// These calls affect only the caller, or reach only files that Landlock guards.
#[rustfmt::skip]
pub const HARMLESS: &[c_long] = &[
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_lseek, SYS_fstat, SYS_fstatfs, SYS_getdents64,
    SYS_getcwd, SYS_fchdir, SYS_umask, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_fadvise64, SYS_readahead, SYS_fgetxattr,
    SYS_flistxattr, SYS_dup, SYS_pipe2, SYS_tee, SYS_memfd_create, SYS_ppoll, SYS_pselect6, SYS_epoll_create1,
    SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2, SYS_signalfd4, SYS_timerfd_create,
    SYS_timerfd_settime, SYS_timerfd_gettime, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_recvfrom, SYS_recvmsg,
    SYS_recvmmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_brk, SYS_mmap,
    SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync, SYS_mlock, SYS_mlock2, SYS_munlock, SYS_membarrier,
    SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind, SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect, SYS_futex,
    SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_wait4, SYS_waitid, SYS_prctl, SYS_restart_syscall,
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getitimer,
    SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget, SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid,
    SYS_setresuid, SYS_setresgid, SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_getcpu, SYS_getrusage, SYS_getrlimit,
    SYS_setrlimit, SYS_getpriority, SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_getattr, SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_sched_rr_get_interval,
];

/// These calls are harmless too, but they can take disk space, or release it by letting go of a
/// deleted file.
#[rustfmt::skip]
pub const DISK_CHANGES: &[c_long] = &[
    SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_sendfile, SYS_splice, SYS_copy_file_range,
    SYS_ftruncate, SYS_close, SYS_close_range, SYS_dup3, SYS_munmap, SYS_exit, SYS_exit_group,
];

/// These calls name a path. Landlock guards what they do, but their results would reveal whether a
/// closed file exists.
#[rustfmt::skip]
pub const LOOKUPS: &[c_long] = &[
    SYS_newfstatat, SYS_statx, SYS_statfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_chdir, SYS_getxattr,
    SYS_lgetxattr, SYS_listxattr, SYS_llistxattr, SYS_execve, SYS_execveat, SYS_mkdirat, SYS_mknodat, SYS_linkat,
    SYS_symlinkat, SYS_renameat, SYS_renameat2, SYS_unlinkat,
];

/// These calls change a file's mode, owner, times or extended attributes, which Landlock does not
/// guard.
#[rustfmt::skip]
pub const METADATA_CHANGES: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr,
    SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// These calls send a signal to the process or thread that their first argument names.
#[rustfmt::skip]
pub const SIGNALS: &[c_long] = &[
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo,
];

/// These calls change the process that their first argument names, where 0 means the caller.
#[rustfmt::skip]
pub const PROCESS_SETTINGS: &[c_long] = &[
    SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler, SYS_sched_setattr,
];

/// Older forms of the calls above, which only x86-64 has.
#[cfg(target_arch = "x86_64")]
pub mod legacy {
    use libc::*;

    #[rustfmt::skip]
    pub const HARMLESS: &[c_long] = &[
        SYS_getdents, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd, SYS_signalfd,
        SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp, SYS_arch_prctl,
    ];

    #[rustfmt::skip]
    pub const DISK_CHANGES: &[c_long] = &[
        SYS_dup2,
    ];

    #[rustfmt::skip]
    pub const LOOKUPS: &[c_long] = &[
        SYS_access, SYS_stat, SYS_lstat, SYS_readlink, SYS_creat, SYS_mkdir, SYS_mknod, SYS_link, SYS_symlink,
        SYS_rename, SYS_unlink, SYS_rmdir,
    ];

    #[rustfmt::skip]
    pub const METADATA_CHANGES: &[c_long] = &[
        SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat,
    ];
}
