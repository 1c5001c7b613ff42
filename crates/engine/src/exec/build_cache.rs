//! The folder in which Cargo and Go keep what they have compiled.
//!
//! A user's tool is built in a fresh folder, so its dependencies would be compiled again after every
//! edit. The files of an earlier build can be put back instead, without being in the key, because
//! neither program can take such a file for the result of newer source. Go looks its cache up by
//! the hash of the content. Cargo compares modification times, so the restored files are dated long
//! before any source, and Cargo then recompiles everything but the packages from a registry.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::user_tool::regular_files;
use crate::digest::Blob;
use crate::{files, sys};

const CARGO_FOLDER: &str = "build-cache/cargo/";
const GO_FOLDER: &str = "build-cache/go/";

/// The modification time of a restored file, counted from the Unix epoch. It is in the year 2001.
const RESTORED_TIME: Duration = Duration::from_secs(1_000_000_000);

/// Debugging information and incremental state would make the cache several times larger.
const CARGO_SETTINGS: [(&str, &str); 2] = [
    ("CARGO_INCREMENTAL", "0"),
    ("CARGO_PROFILE_DEV_DEBUG", "false"),
];

/// Writes the files of an earlier build below `spare`, and tells `command` where they are.
pub(super) fn prepare(
    spare: &Path,
    earlier: &BTreeMap<String, Blob>,
    command: &mut Command,
) -> io::Result<()> {
    for (name, blob) in earlier {
        let path = spare.join(name);
        files::write_new(&path, blob.bytes())?;
        sys::make_executable(&path)?;
        let file = std::fs::File::options().write(true).open(&path)?;
        file.set_modified(SystemTime::UNIX_EPOCH + RESTORED_TIME)?;
    }
    command
        .env("CARGO_TARGET_DIR", spare.join(CARGO_FOLDER))
        .env("GOCACHE", spare.join(GO_FOLDER))
        .envs(CARGO_SETTINGS);
    Ok(())
}

/// Lists the files that a later build may be given, by their paths from `spare`. Cargo's products
/// are left out, because a program that has since been renamed or removed must not come back.
pub(super) fn reusable_files(spare: &Path) -> Vec<(String, PathBuf)> {
    let is_reusable = |name: &str| {
        name.starts_with(GO_FOLDER)
            || (name.starts_with(CARGO_FOLDER) && cargo_product(name).is_none())
    };
    regular_files(spare)
        .filter(|(name, _)| is_reusable(name))
        .collect()
}

/// Lists the programs that Cargo has built, by the paths at which Cargo would normally put them,
/// such as `target/debug/translator`.
pub(super) fn cargo_products(spare: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    regular_files(spare)
        .filter_map(|(name, path)| Some((format!("target/{}", cargo_product(&name)?), path)))
}

/// Returns `PROFILE/PROGRAM` if `name` is the path of a program that Cargo has built.
fn cargo_product(name: &str) -> Option<&str> {
    let path = name.strip_prefix(CARGO_FOLDER)?;
    let (_profile, file) = path.split_once('/')?;
    let stem = file.strip_suffix(std::env::consts::EXE_SUFFIX)?;
    if stem.contains(['/', '.']) {
        None
    } else {
        Some(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restored_files_are_older_than_any_source_and_cargos_programs_are_not_kept() {
        let program = format!("debug/tool{}", std::env::consts::EXE_SUFFIX);
        let reusable = [
            format!("{CARGO_FOLDER}debug/deps/libpackage.rlib"),
            format!("{GO_FOLDER}ab/abcd"),
        ];
        let others = [format!("{CARGO_FOLDER}{program}"), "tmp/other".into()];
        let names = reusable.iter().chain(&others);
        let earlier = names.map(|name| (name.clone(), Blob::new("x"))).collect();
        let spare = tempfile::tempdir().unwrap();
        prepare(spare.path(), &earlier, &mut Command::new("cargo")).unwrap();

        let kept = BTreeMap::from_iter(reusable_files(spare.path()));
        assert!(kept.keys().eq(&reusable));
        for path in kept.values() {
            let modified = path.metadata().unwrap().modified().unwrap();
            assert_eq!(modified, SystemTime::UNIX_EPOCH + RESTORED_TIME);
        }
        let products = cargo_products(spare.path()).map(|(name, _)| name);
        assert_eq!(Vec::from_iter(products), [format!("target/{program}")]);
    }
}
