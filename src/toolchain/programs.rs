//! The installed programs that a frontend starts, such as an interpreter: where they are, and what they are.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::inventory::{Inventory, Stamps};
use super::process::{self, LOCAL_TIMEOUT};
use super::progress::Progress;
use super::search_path::SearchPath;
use super::{probe_cache, tool};
use crate::digest::Digest;
use crate::files;

/// Beside `bin/`, these tell one version of an interpreter from another where its executable does not.
const VERSION_FILES: [&str; 3] = ["pyvenv.cfg", "release", "VERSION"];

/// In the project's folder or above, these tell a version manager which version to start.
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

#[derive(Clone, Debug)]
pub struct Programs {
    /// By the name under which each was asked for. One that is not installed is left out.
    found: BTreeMap<String, Program>,
    stamps: Vec<Stamps>,
    /// The folders that the programs must not see.
    pub hidden: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Program {
    /// Past any version manager. It may be a link, which is how Python knows its virtual environment.
    path: PathBuf,
    /// The program itself, and the folders that it was installed with.
    readable: Vec<PathBuf>,
    identity: Digest,
}

impl Programs {
    /// With all of them probed before, this reads a small file for each and starts nothing.
    pub fn find(environment: &Environment, root: &Path, names: &[String], progress: &dyn Progress) -> Result<Self> {
        let mut programs = Self { found: BTreeMap::new(), stamps: Vec::new(), hidden: Vec::new() };
        for name in names {
            let Some(path) = installed(environment, root, name) else { continue };
            let is_choice =
                |name: &OsString| name.to_string_lossy().ends_with("_VERSION") || name == "RUSTUP_TOOLCHAIN";
            let variables: BTreeMap<_, _> = std::env::vars_os().filter(|(name, _)| is_choice(name)).collect();
            let probe = || probe(&path, root, &environment.path, progress);
            let (program, stamps) = probe_cache::remember(&environment.home, &(&path, root, variables), probe)?;
            programs.found.extend(program.map(|program| (name.clone(), program)));
            programs.stamps.push(stamps);
        }
        Ok(programs)
    }

    pub fn hiding(self, hidden: Vec<PathBuf>) -> Self {
        Self { hidden, ..self }
    }

    pub fn path_of(&self, name: &str) -> Option<&Path> {
        self.found.get(name).map(|program| program.path.as_path())
    }

    pub fn identities(&self) -> impl Iterator<Item = (&String, Digest)> {
        self.found.iter().map(|(name, program)| (name, program.identity))
    }

    pub fn readable(&self) -> impl Iterator<Item = &PathBuf> {
        self.found.values().flat_map(|program| &program.readable)
    }

    /// `PATH`, for the programs that those start in turn.
    pub fn search_path(&self) -> Result<OsString> {
        let folders = self.found.values().filter_map(|program| program.path.parent().map(Path::to_owned));
        // The system's folders go last, or their Python would hide the user's.
        let own = folders.filter(|folder| !crate::sys::system_folders().contains(folder));
        Ok(std::env::join_paths(SearchPath::with_system(own).0)?)
    }

    pub fn is_current(&self) -> bool {
        self.stamps.iter().all(Stamps::hold)
    }
}

/// A relative path is a file of the frontend's own, unless it leads into a virtual environment.
fn installed(environment: &Environment, root: &Path, name: &str) -> Option<PathBuf> {
    let path = Path::new(name);
    if path.is_absolute() || path.components().count() == 1 {
        return environment.path.find(name);
    }
    let path = environment.path.find(root.join(path))?;
    path.parent()?.with_file_name("pyvenv.cfg").is_file().then_some(path)
}

/// `None` if a version manager has the name and no version of it.
fn probe(found: &Path, root: &Path, path: &SearchPath, progress: &dyn Progress) -> Result<(Option<Program>, Stamps)> {
    let mut inventory = Inventory::default();
    let Some(path) = past_version_manager(found, root, path, &mut inventory, progress) else {
        return Ok((None, inventory.finish().1));
    };
    inventory.add("program", &path).with_context(|| format!("cannot read {}", path.display()))?;
    let real = dunce::canonicalize(&path)?;
    let mut readable = vec![real.clone()];
    let mut contents = Vec::new();
    for prefix in [&path, &real].into_iter().filter_map(|program| prefix_of(program, root)) {
        for name in VERSION_FILES {
            inventory.add_if_present(name, &prefix.join(name))?;
        }
        contents.extend(packages(&prefix, &mut inventory)?);
        readable.push(prefix);
    }
    let (files, stamps) = inventory.finish();
    Ok((Some(Program { path, readable, identity: tool::identity(&files, &contents) }), stamps))
}

/// The folder into which `program` was installed, unless that would take in the project's own files or the whole home.
fn prefix_of(program: &Path, root: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let is_bin = folder.ends_with("bin") || folder.ends_with("Scripts");
    let prefix = if is_bin { folder.parent()? } else { folder };
    let is_environment = prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir();
    let holds_home = dirs::home_dir().is_some_and(|home| home.starts_with(prefix));
    let meets_project = root.starts_with(prefix) || prefix.starts_with(root) && !is_environment;
    (!holds_home && !meets_project).then(|| prefix.into())
}

/// The names of the Python packages under `prefix`. They hold the versions.
fn packages(prefix: &Path, inventory: &mut Inventory) -> Result<Vec<OsString>> {
    let libraries = files::entries(&prefix.join("lib")).unwrap_or_default();
    let pythons = libraries.iter().filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    let mut names = Vec::new();
    for python in pythons.map(fs_err::DirEntry::path).chain([prefix.join("Lib")]) {
        for folder in ["site-packages", "dist-packages"].map(|name| python.join(name)) {
            inventory.watch(&folder);
            names.extend(files::entries(&folder)?.iter().map(fs_err::DirEntry::file_name));
        }
    }
    names.retain(|name| name != "__pycache__");
    names.sort();
    Ok(names)
}

/// pyenv, rbenv, asdf and the like put a *shim* on `PATH`, and rustup a link to itself. Neither changes with the version
/// that it starts, and neither would work without the user's home. So the manager is asked for the real program.
fn past_version_manager(
    found: &Path,
    root: &Path,
    path: &SearchPath,
    inventory: &mut Inventory,
    progress: &dyn Progress,
) -> Option<PathBuf> {
    inventory.watch(found);
    let (folder, name) = (found.parent()?, found.file_stem()?);
    let rustup = path.find(folder.join("rustup")).filter(|_| name == "cargo" || name == "rustc");
    let manager = if let Some(rustup) = rustup {
        let home =
            std::env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".rustup")));
        home.inspect(|home| _ = inventory.watch(&home.join("settings.toml")));
        Some(rustup)
    } else if folder.ends_with("shims") {
        let home = folder.parent()?;
        inventory.watch(&home.join("version"));
        inventory.watch(&home.join("versions"));
        let manager = home.file_name()?.to_string_lossy().trim_start_matches('.').to_owned();
        path.find(home.join("bin").join(&manager)).or_else(|| path.find(&manager))
    } else {
        None
    };
    let Some(manager) = manager else { return Some(found.into()) };
    for folder in root.ancestors() {
        VERSION_CHOICES.iter().for_each(|name| _ = inventory.watch(&folder.join(name)));
    }
    let printed = process::run(Command::new(manager).arg("which").arg(name).current_dir(root), LOCAL_TIMEOUT, progress);
    Some(PathBuf::from(printed.ok()?.first_line())).filter(|real| real.is_absolute() && real.is_file())
}
