//! Confines a child to some folders, with Landlock. Other systems have no sandbox.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What a child may touch, besides the system's own folders.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Sandbox<'a> {
    pub writable: &'a Path,
    pub readable: Vec<&'a PathBuf>,
    /// These stay closed even if they are inside one of the system's folders.
    pub hidden: &'a [PathBuf],
    /// For each process.
    pub most_memory: u64,
    pub most_file_bytes: u64,
}

#[cfg(not(target_os = "linux"))]
impl Sandbox<'_> {
    pub fn describe() -> String {
        "none on this system: a frontend can read and write whatever you can".into()
    }

    pub fn is_available() -> bool {
        false
    }

    pub fn apply(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::process::CommandExt;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
        path_beneath_rules,
    };
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use super::*;

    /// An older kernel enforces what it can of this.
    const RULES: ABI = ABI::V6;
    const FIRST_WITH_TCP: i64 = 4;

    /// Language runtimes size themselves by these.
    const MACHINE: [&str; 4] = ["/proc", "/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm"];
    const DEVICES: [&str; 4] = ["/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

    impl Sandbox<'_> {
        #[expect(unsafe_code)]
        fn version() -> i64 {
            const ASK_VERSION: u32 = 1;
            // SAFETY: with this flag the call reads no memory, and only returns a number.
            unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) }
        }

        pub fn is_available() -> bool {
            Self::version() > 0
        }

        /// For `toolchain show`.
        pub fn describe() -> String {
            match Self::version() {
                ..=0 => {
                    "none, since this kernel has no Landlock: a frontend can read and write whatever you can".into()
                }
                version @ ..FIRST_WITH_TCP => format!("Landlock {version}, which confines files and not the network"),
                version => format!("Landlock {version}"),
            }
        }

        /// The rules are made here, so that the child has only system calls to make before its program starts.
        #[expect(unsafe_code)]
        pub fn apply(&self, command: &mut Command) -> io::Result<()> {
            let rules = self.rules().map_err(io::Error::other)?;
            let limits =
                [(Resource::Data, self.most_memory), (Resource::Fsize, self.most_file_bytes), (Resource::Core, 0)];
            let confine = move || {
                for (resource, most) in limits {
                    let most = Some(getrlimit(resource).current.map_or(most, |present| present.min(most)));
                    setrlimit(resource, Rlimit { current: most, maximum: most })?;
                }
                let Some(rules) = &rules else { return Ok(()) };
                // SAFETY: both calls take integers alone, and the descriptor is open.
                let has_failed = unsafe {
                    libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
                        || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0
                };
                if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
            };
            // SAFETY: the closure makes system calls and nothing else.
            unsafe { command.pre_exec(confine) };
            Ok(())
        }

        /// `None` if the kernel has no Landlock.
        fn rules(&self) -> Result<Option<OwnedFd>, RulesetError> {
            let system = crate::sys::OS_FOLDERS.iter().chain(&MACHINE).map(Path::new);
            let open = system.chain(self.readable.iter().map(|path| path.as_path()));
            let readable = open.flat_map(|folder| all_but(folder, self.hidden));
            let rules = Ruleset::default()
                .handle_access(AccessFs::from_all(RULES))?
                .handle_access(AccessNet::from_all(RULES))?
                .scope(Scope::from_all(RULES))?
                .create()?
                .add_rules(path_beneath_rules(readable, AccessFs::from_read(RULES)))?
                .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
                .add_rules(path_beneath_rules([self.writable], AccessFs::from_all(RULES) & !special_files()))?;
            Ok(rules.into())
        }
    }

    /// With a device of its own making, root could read the whole disk.
    fn special_files() -> landlock::BitFlags<AccessFs> {
        AccessFs::MakeBlock | AccessFs::MakeChar
    }

    /// Landlock can only allow, so a folder that holds `hidden` is allowed piece by piece.
    fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
        if !hidden.iter().any(|hidden| hidden.starts_with(folder)) {
            return vec![folder.into()];
        }
        let entries =
            folder.read_dir().into_iter().flatten().flatten().filter(|_| hidden.iter().all(|hidden| hidden != folder));
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        real.flat_map(|entry| all_but(&entry.path(), hidden)).collect()
    }

    #[test]
    fn a_project_inside_an_open_folder_stays_closed() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        ["src/project/sub", "src/other", "lib"].iter().for_each(|name| std::fs::create_dir_all(at(name)).unwrap());
        std::os::unix::fs::symlink("src", at("link")).unwrap();
        let mut open = all_but(folder.path(), &[at("src/project")]);
        open.sort();
        assert_eq!(open, [at("lib"), at("src/other")]);
    }
}
