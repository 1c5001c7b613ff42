//! The Landlock rules: which files a tool can open, create and remove.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};

use super::support::Support;
use crate::sys::{OS_FOLDERS, Sandbox};

/// Language runtimes read these folders to learn how many processors and how much memory they have.
pub const MACHINE_FOLDERS: [&str; 3] = ["/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm"];

pub const DEVICES: [&str; 4] = ["/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

/// The parts of `/etc` that a tool may read. A tool that root starts would otherwise get password
/// hashes and keys.
static PUBLIC_CONFIGURATION: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let folder = Path::new("/etc");
    if rustix::process::geteuid().is_root() {
        all_but(folder, &private_entries(folder))
    } else {
        vec![folder.into()]
    }
});

/// Creates the ruleset that the child will apply to itself. Returns `None` if the kernel has no
/// Landlock.
pub fn create(sandbox: &Sandbox, support: &Support) -> Result<Option<OwnedFd>, RulesetError> {
    if support.landlock_abi == 0 {
        return Ok(None);
    }
    let abi = ABI::from(support.landlock_abi);
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if !AccessNet::from_all(abi).is_empty() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }

    let system = OS_FOLDERS
        .iter()
        .chain(&MACHINE_FOLDERS)
        .filter(|folder| **folder != "/etc");
    let mut folders: Vec<&Path> = system.map(Path::new).collect();
    folders.extend(PUBLIC_CONFIGURATION.iter().map(PathBuf::as_path));
    folders.extend(sandbox.readable.iter().map(PathBuf::as_path));
    if !support.is_complete() {
        // There is no supervisor to hand out single files of this folder.
        folders.push(Path::new("/proc"));
    }
    let readable = folders
        .into_iter()
        .flat_map(|folder| all_but(folder, sandbox.hidden));
    // With a device of its own making, root could read the whole disk.
    let all_but_devices = AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(
            DEVICES,
            AccessFs::ReadFile | AccessFs::WriteFile,
        ))?
        .add_rules(path_beneath_rules([sandbox.writable], all_but_devices))?;
    Ok(ruleset.into())
}

/// Landlock can only allow, so a folder that holds a hidden path is allowed piece by piece.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|hidden| hidden.starts_with(folder)) {
        return vec![folder.into()];
    }
    if hidden.iter().any(|hidden| hidden == folder) {
        return Vec::new();
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    real.flat_map(|entry| all_but(&entry.path(), hidden))
        .collect()
}

/// The files and folders below `folder` that not every user may read.
fn private_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| !entry.path_is_symlink());
    let is_private = |path: &Path| {
        path.metadata()
            .is_ok_and(|metadata| metadata.mode() & libc::S_IROTH == 0)
    };
    let private = entries.filter(|entry| is_private(entry.path()));
    private.map(walkdir::DirEntry::into_path).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_project_inside_an_open_folder_stays_closed() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for name in ["src/project/sub", "src/other", "lib"] {
            fs::create_dir_all(at(name)).unwrap();
        }
        std::os::unix::fs::symlink("src", at("link")).unwrap();
        let mut open = all_but(folder.path(), &[at("src/project")]);
        open.sort();
        assert_eq!(open, [at("lib"), at("src/other")]);
    }

    #[test]
    fn only_files_that_every_user_may_read_stay_open() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("ssh")).unwrap();
        fs::write(at("ssh/key"), "").unwrap();
        fs::write(at("ssh/key.pub"), "").unwrap();
        for (name, mode) in [
            ("", 0o755),
            ("ssh", 0o755),
            ("ssh/key", 0o640),
            ("ssh/key.pub", 0o644),
        ] {
            fs::set_permissions(at(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        assert_eq!(
            all_but(folder.path(), &private_entries(folder.path())),
            [at("ssh/key.pub")]
        );
    }
}
