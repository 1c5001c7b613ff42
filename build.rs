//! Computes the identities that go into the cache's keys.
//!
//! Work that hackbuild does itself must get new keys whenever any of hackbuild's code changes. Each
//! crate's own build script says where that crate's source is, which also works when the crates
//! come from separate packages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The code that decides which outcomes of a process may be cached, by crate. A change to any other
/// code leaves the cached results of Sail, the C compiler and the frontends valid.
const PURITY_RULES: &[(&str, &str)] = &[
    ("pipeline", "src/purity.rs"),
    ("pipeline", "src/environment/tools.rs"),
    ("engine", "src/exec/action.rs"),
    ("engine", "src/exec/build_cache.rs"),
    ("engine", "src/exec/local.rs"),
    ("engine", "src/exec/local"),
    ("engine", "src/exec/forks.rs"),
    ("engine", "src/exec/user_tool.rs"),
    ("engine", "src/sys/os_folders.rs"),
    ("engine", "src/sys/sandbox"),
    ("formats", "src/record.rs"),
];

fn main() -> Result<()> {
    let crates = crate_folders();

    let mut source = blake3::Hasher::new();
    for folder in crates.values() {
        hash_files(&mut source, &folder.join("src"))?;
    }
    hash_files(&mut source, Path::new("src"))?;
    hash_files(&mut source, Path::new("sail"))?;
    println!("cargo::rustc-env=HACKBUILD_SOURCE={}", source.finalize());

    let mut build = blake3::Hasher::new();
    hash_files(&mut build, Path::new("Cargo.lock"))?;
    build.update(env::var("DEP_HACKBUILD_PIPELINE_RUNNERS")?.as_bytes());
    println!("cargo::rustc-env=HACKBUILD_BUILD={}", build.finalize());

    let mut rules = blake3::Hasher::new();
    for (name, path) in PURITY_RULES {
        hash_files(&mut rules, &crates[*name].join(path))?;
    }
    println!("cargo::rustc-env=HACKBUILD_PURITY={}", rules.finalize());

    // `hackbuild init` copies these files out of the executable.
    println!("cargo::rerun-if-changed=tests/sail");
    Ok(())
}

/// Returns the folder of each of hackbuild's other crates, by a name such as `engine`.
fn crate_folders() -> BTreeMap<String, PathBuf> {
    let mut folders = BTreeMap::new();
    for (variable, value) in env::vars_os() {
        let variable = variable.to_string_lossy();
        if let Some(rest) = variable.strip_prefix("DEP_HACKBUILD_")
            && let Some(name) = rest.strip_suffix("_FOLDER")
        {
            folders.insert(name.to_lowercase(), value.into());
        }
    }
    folders
}

/// Hashes the relative path and the content of each file at or under `root`.
fn hash_files(hasher: &mut blake3::Hasher, root: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={}", root.display());
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry
                .path()
                .strip_prefix(root)?
                .to_string_lossy()
                .replace('\\', "/");
            hasher.update(blake3::hash(name.as_bytes()).as_bytes());
            hasher.update(blake3::hash(&fs::read(entry.path())?).as_bytes());
        }
    }
    Ok(())
}
