//! Finds and identifies the installed programs that a frontend starts, such as an interpreter.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use hackbuild_engine::digest::Digest;
use hackbuild_engine::files;
use hackbuild_engine::sys::{OS_FOLDERS, Sandbox};
use serde::{Deserialize, Serialize};

use super::dependencies::Dependencies;
use super::environment::Environment;
use super::install_folder::InstallFolder;
use super::inventory::{Inventory, Stamps};
use super::process::{self, LOCAL_TIMEOUT};
use super::progress::Progress;
use super::search_path::SearchPath;
use super::{probe_cache, tool};

/// These files lie beside `bin/`. They distinguish versions of the system's Java or Go whose
/// executables are identical.
const VERSION_FILES: [&str; 2] = ["release", "VERSION"];

/// These files, in the project's folder or above it, tell a version manager which version to start.
const VERSION_CHOICES: [&str; 8] = [
    ".java-version",
    ".node-version",
    ".python-version",
    ".ruby-version",
    ".tool-versions",
    "mise.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
];

/// The prefix under which users add packages, headers and libraries for the operating system's own
/// programs.
const LOCAL_PREFIX: &str = "/usr/local";
const C_COMPILERS: [&str; 6] = ["c++", "cc", "clang", "clang++", "g++", "gcc"];

/// The installed programs that one frontend uses.
#[derive(Clone, Debug)]
pub struct Programs {
    /// Each name that was requested, with the path that it resolved to before any version manager
    /// was consulted.
    searches: Vec<(String, Option<PathBuf>)>,
    /// The programs, by the name under which each was requested. A program that is not installed is
    /// left out.
    found: BTreeMap<String, Program>,
    stamps: Vec<Stamps>,
    /// This goes into the cache key if the other parts of the key do not cover everything that a
    /// tool can read. It prevents a result from being reused.
    nonce: Digest,
    /// What the frontend declares that it reads, besides the programs' own install folders.
    pub dependencies: Dependencies,
    /// The folders that the programs must not see.
    pub hidden: Vec<PathBuf>,
    /// The folders that the programs can read. The caller adds one for each of
    /// [`Self::install_paths`], so that several frontends can share a fingerprint.
    pub folders: Vec<Arc<InstallFolder>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Program {
    /// The path of the program, after resolving any version manager. The path may be a symbolic
    /// link, which is how Python recognises its virtual environment.
    path: PathBuf,
    /// The canonical form of `path`.
    real: PathBuf,
    /// The canonical paths of what was installed with the program, outside the operating system's
    /// folders.
    install_paths: Vec<PathBuf>,
    identity: Digest,
}

impl Programs {
    /// Finds and identifies the programs called `names`. If they have all been probed before, this
    /// reads one small file for each and starts no process.
    pub fn find(
        environment: &Environment,
        root: &Path,
        names: &BTreeSet<String>,
        nonce: Digest,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let searches: Vec<_> = names
            .iter()
            .map(|name| (name.clone(), installed(environment, root, name)))
            .collect();
        let mut found = BTreeMap::new();
        let mut all_stamps = Vec::new();
        let chooses_version = |name: &OsString| {
            name.to_string_lossy().ends_with("_VERSION") || name == "RUSTUP_TOOLCHAIN"
        };
        let variables: BTreeMap<_, _> = std::env::vars_os()
            .filter(|(name, _)| chooses_version(name))
            .collect();
        for (name, path) in &searches {
            let Some(path) = path else { continue };
            let probe = || probe(path, root, &environment.path, progress);
            // A version manager that names no program may have been interrupted, or may get the
            // version later without a change to any stamped file. So that answer is not saved.
            let (program, stamps) = probe_cache::get_or_probe_saving_if(
                &environment.home,
                &(path, root, &variables),
                probe,
                Option::is_some,
            )?;
            found.extend(program.map(|program| (name.clone(), program)));
            all_stamps.push(stamps);
        }
        Ok(Self {
            searches,
            found,
            stamps: all_stamps,
            nonce,
            dependencies: Dependencies::default(),
            hidden: Vec::new(),
            folders: Vec::new(),
        })
    }

    pub fn path_of(&self, name: &str) -> Option<&Path> {
        self.found.get(name).map(|program| program.path.as_path())
    }

    pub fn install_paths(&self) -> BTreeSet<PathBuf> {
        self.found
            .values()
            .flat_map(|program| &program.install_paths)
            .chain(self.dependencies.real_paths())
            .cloned()
            .collect()
    }

    /// Returns the parts of a cache key that cover everything in [`Self::readable`]. Each part has
    /// a name for `explain` to show.
    pub fn identities(&self) -> Vec<(String, Digest)> {
        let mut identities: Vec<_> = self
            .found
            .iter()
            .map(|(name, found)| (name.clone(), found.identity))
            .collect();
        if let Some(identity) = self.dependencies.identity() {
            identities.push(("the places of the dependencies".into(), identity));
        }
        for folder in self.folders_with_files() {
            let fingerprint = folder.fingerprint();
            identities.push((
                format!("the files in {}", folder.path.display()),
                fingerprint.digest,
            ));
            if let Some(gap) = &fingerprint.gap {
                identities.push((
                    format!("the rest of {}, since {gap}", folder.path.display()),
                    self.nonce,
                ));
            }
        }
        if !Sandbox::is_available() {
            identities.push(("whatever it reads without a sandbox".into(), self.nonce));
        }
        identities
    }

    /// Returns the paths that the sandbox must make readable, besides the operating system's
    /// folders.
    pub fn readable(&self) -> impl Iterator<Item = &PathBuf> {
        // Both paths lead to the same file. The sandbox must also show the links through which a
        // program is started.
        let programs = self
            .found
            .values()
            .flat_map(|program| [&program.path, &program.real]);
        programs
            .chain(self.dependencies.declared_paths())
            .chain(self.folders_with_files().map(|folder| &folder.path))
    }

    /// Returns the dependencies, and the install folders that are not empty. An empty install folder
    /// is neither made readable nor included in the key, so machines that have
    /// nothing in `/usr/local` can share results.
    fn folders_with_files(&self) -> impl Iterator<Item = &Arc<InstallFolder>> {
        let is_declared = |path| self.dependencies.real_paths().any(|real| real == path);
        self.folders
            .iter()
            .filter(move |folder| !folder.fingerprint().is_empty || is_declared(&folder.path))
    }

    /// Returns the `PATH` with which the programs find the programs that they start in turn.
    pub fn search_path(&self) -> Result<OsString> {
        let folders = self
            .found
            .values()
            .filter_map(|program| program.path.parent().map(Path::to_owned));
        // The system's folders go last, or the system's Python would take precedence over the
        // user's.
        let own =
            folders.filter(|folder| !hackbuild_engine::sys::system_folders().contains(folder));
        Ok(std::env::join_paths(SearchPath::with_system(own).0)?)
    }

    /// Returns whether the programs themselves are unchanged since they were found. The files in
    /// their install folders are not examined.
    pub fn is_current(&self) -> bool {
        self.stamps.iter().all(Stamps::are_current) && self.dependencies.is_current()
    }

    /// Like [`Self::is_current`], but also checks that each name still resolves to the same path.
    pub fn would_be_found_again(&self, environment: &Environment, root: &Path) -> bool {
        self.is_current()
            && self
                .searches
                .iter()
                .all(|(name, path)| installed(environment, root, name) == *path)
    }
}

/// Resolves `name` to an installed program. A relative path with a folder in it is one of the
/// frontend's own files and not an installed program, unless the path leads into a virtual
/// environment.
fn installed(environment: &Environment, root: &Path, name: &str) -> Option<PathBuf> {
    let path = Path::new(name);
    if path.is_absolute() || path.components().count() == 1 {
        return environment.path.find(name);
    }
    let path = environment.path.find(root.join(path))?;
    let is_in_virtual_environment = path.parent()?.with_file_name("pyvenv.cfg").is_file();
    if is_in_virtual_environment {
        Some(path)
    } else {
        None
    }
}

/// Identifies the program at `found`. The program is `None` if a version manager provides the name
/// but does not name a real program for it.
fn probe(
    found: &Path,
    root: &Path,
    path: &SearchPath,
    progress: &dyn Progress,
) -> Result<(Option<Program>, Stamps)> {
    let mut inventory = Inventory::default();
    let Some(path) = resolve_version_manager(found, root, path, &mut inventory, progress) else {
        return Ok((None, inventory.finish().1));
    };
    inventory
        .add("program", &path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let real = dunce::canonicalize(&path)?;
    let mut install_paths = Vec::new();
    let mut system_packages = Vec::new();
    for prefix in [&path, &real]
        .into_iter()
        .filter_map(|program| prefix_of(program, root))
    {
        // The prefix may be reached through a link, which can be pointed elsewhere.
        inventory.watch(&prefix);
        let prefix = dunce::canonicalize(prefix)?;
        if belongs_to_system(&prefix) {
            for name in VERSION_FILES {
                inventory.add_if_present(name, &prefix.join(name))?;
            }
            system_packages.extend(packages(&prefix, &mut inventory)?);
        } else {
            install_paths.extend(parts_of_prefix(&prefix, &path, &mut inventory));
        }
    }
    if belongs_to_system(&real) {
        install_paths.extend(local_additions(&path, &mut inventory));
    }
    // A part that is missing, or that is a link into the system's folders, needs no fingerprint.
    let install_paths = install_paths
        .iter()
        .filter_map(|path| dunce::canonicalize(path).ok());
    let install_paths = install_paths
        .filter(|path| !belongs_to_system(path))
        .collect();
    let (files, stamps) = inventory.finish();
    let identity = tool::identity(&files, &system_packages);
    Ok((
        Some(Program {
            path,
            real,
            install_paths,
            identity,
        }),
        stamps,
    ))
}

/// Returns whether the canonical `path` is in one of the operating system's own folders, or is a
/// prefix such as `/usr` that contains them.
fn belongs_to_system(path: &Path) -> bool {
    OS_FOLDERS
        .iter()
        .any(|folder| path.starts_with(folder) || Path::new(folder).parent() == Some(path))
}

/// Returns the parts of `prefix` that a program installed there may read. That is normally the
/// whole prefix. The exception is `~/.local`, because every desktop application keeps frequently
/// changing data in its `share` and `state` folders.
fn parts_of_prefix(prefix: &Path, program: &Path, inventory: &mut Inventory) -> Vec<PathBuf> {
    if !prefix.ends_with(".local") {
        return vec![prefix.into()];
    }
    let own_data = prefix
        .join("share")
        .join(program.file_name().unwrap_or_default());
    inventory.watch(&own_data);
    let mut parts = ["bin", "include", "lib", "lib64", "libexec"]
        .map(|name| prefix.join(name))
        .to_vec();
    parts.push(own_data);
    parts
}

/// Returns what a user may have installed in `/usr/local` for `program`, which is one of the
/// operating system's programs.
fn local_additions(program: &Path, inventory: &mut Inventory) -> Vec<PathBuf> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let wanted: &[(&str, &str)] = if name.starts_with("python") {
        &[("lib", "python"), ("lib64", "python")]
    } else if C_COMPILERS.contains(&&*name) {
        &[("", "include"), ("lib", "lib"), ("lib64", "lib")]
    } else {
        &[]
    };
    let mut additions = Vec::new();
    for (folder, start_of_name) in wanted {
        let folder = Path::new(LOCAL_PREFIX).join(folder);
        inventory.watch(&folder);
        for entry in files::entries(&folder).unwrap_or_default() {
            if entry
                .file_name()
                .to_string_lossy()
                .starts_with(start_of_name)
            {
                additions.push(entry.path());
            }
        }
    }
    additions
}

/// Returns the folder into which `program` was installed. Returns `None` if that folder would
/// include the project's own files or the user's whole home folder.
fn prefix_of(program: &Path, root: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let is_bin = folder.ends_with("bin") || folder.ends_with("Scripts");
    let prefix = if is_bin { folder.parent()? } else { folder };
    let is_environment = prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir();
    let holds_home = dirs::home_dir().is_some_and(|home| home.starts_with(prefix));
    let meets_project = root.starts_with(prefix) || prefix.starts_with(root) && !is_environment;
    if holds_home || meets_project {
        None
    } else {
        Some(prefix.into())
    }
}

/// Returns the names of the Python packages under `prefix`. The names include the version numbers.
fn packages(prefix: &Path, inventory: &mut Inventory) -> Result<Vec<OsString>> {
    let libraries = files::entries(&prefix.join("lib")).unwrap_or_default();
    let pythons = libraries
        .iter()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    let mut names = Vec::new();
    for python in pythons.map(fs_err::DirEntry::path) {
        for folder in ["site-packages", "dist-packages"].map(|name| python.join(name)) {
            inventory.watch(&folder);
            names.extend(
                files::entries(&folder)?
                    .iter()
                    .map(fs_err::DirEntry::file_name),
            );
        }
    }
    names.retain(|name| name != "__pycache__");
    names.sort();
    Ok(names)
}

/// Returns the real program behind `found`, by asking the version manager if there is one.
///
/// pyenv, rbenv, asdf and similar managers put a *shim* on `PATH`, and rustup puts a link to itself
/// there. Neither changes when the selected version changes, and neither would work without access
/// to the user's home folder.
fn resolve_version_manager(
    found: &Path,
    root: &Path,
    path: &SearchPath,
    inventory: &mut Inventory,
    progress: &dyn Progress,
) -> Option<PathBuf> {
    inventory.watch(found);
    let folder = found.parent()?;
    let name = found.file_stem()?;
    let rustup = path
        .find(folder.join("rustup"))
        .filter(|_| name == "cargo" || name == "rustc");
    let manager = if let Some(rustup) = rustup {
        let home = std::env::var_os("RUSTUP_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::home_dir()?.join(".rustup")));
        if let Some(home) = home {
            inventory.watch(&home.join("settings.toml"));
        }
        Some(rustup)
    } else if folder.ends_with("shims") {
        let home = folder.parent()?;
        inventory.watch(&home.join("version"));
        inventory.watch(&home.join("versions"));
        let manager = home
            .file_name()?
            .to_string_lossy()
            .trim_start_matches('.')
            .to_owned();
        path.find(home.join("bin").join(&manager))
            .or_else(|| path.find(&manager))
    } else {
        None
    };
    let Some(manager) = manager else {
        return Some(found.into());
    };
    for folder in root.ancestors() {
        for name in VERSION_CHOICES {
            inventory.watch(&folder.join(name));
        }
    }
    let printed = process::run(
        Command::new(manager)
            .arg("which")
            .arg(name)
            .current_dir(root),
        LOCAL_TIMEOUT,
        progress,
    );
    Some(PathBuf::from(printed.ok()?.first_line()))
        .filter(|real| real.is_absolute() && real.is_file())
}

#[cfg(all(test, unix))]
mod tests {
    use hackbuild_engine::sys;

    use super::*;
    use crate::progress::Silent;

    #[test]
    fn a_version_manager_that_failed_is_asked_again() {
        let folder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(folder.path()).unwrap();
        let script = |name: &str, body: &str| {
            let path = top.join(name);
            files::write_new(&path, format!("#!/bin/sh\n{body}\n").as_bytes()).unwrap();
            sys::make_executable(&path).unwrap();
            path
        };
        let real = script("toolenv/versions/1/bin/tool", "exit 0");
        let works = top.join("works");
        let answer = format!("[ -e '{}' ] && echo '{}'", works.display(), real.display());
        script("toolenv/bin/toolenv", &answer);
        script("toolenv/shims/tool", "exit 9");
        let root = top.join("project");
        fs_err::create_dir(&root).unwrap();
        let environment = Environment::from_variables(|name| match name {
            "PATH" => Some(top.join("toolenv/shims").into()),
            "HACKBUILD_TOOLCHAIN_DIR" => Some(top.join("toolchain").into()),
            _ => None,
        })
        .unwrap();
        let names = BTreeSet::from(["tool".to_owned()]);
        let find = || Programs::find(&environment, &root, &names, Digest::of(b""), &Silent);

        assert_eq!(find().unwrap().path_of("tool"), None);
        fs_err::write(&works, "").unwrap();
        assert_eq!(find().unwrap().path_of("tool"), Some(real.as_path()));
    }
}
