//! The folders that belong to the operating system. Every sandboxed tool may read them, and their
//! contents are in no key.

/// Only the system's package manager writes to these folders.
///
/// `/opt`, `/snap`, `/usr/local` and `/usr/src` are left out on purpose. People install their own
/// software there, and containers often keep a project or a test suite there. `/proc` is left out
/// because it describes other processes.
pub const OS_FOLDERS: &[&str] = if cfg!(unix) { UNIX_FOLDERS } else { &[] };

const UNIX_FOLDERS: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sbin",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/sbin",
    "/usr/share",
    "/var/lib/ghc",
    // Gentoo and openSUSE keep the assembler and the linker in these.
    "/usr/aarch64-suse-linux",
    "/usr/aarch64-unknown-linux-gnu",
    "/usr/x86_64-pc-linux-gnu",
    "/usr/x86_64-suse-linux",
];
