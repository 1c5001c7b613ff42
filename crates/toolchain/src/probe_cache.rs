//! A probe finds and hashes the files of a tool. What it learnt is kept for as long as their stamps hold.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inventory::Stamps;
use super::layout::Home;
use hackbuild_engine::digest::{seal, unseal};

/// The code that decides what a probe holds. It is part of the key, so no format number needs raising.
const CODE: &str = concat!(
    include_str!("compiler.rs"),
    include_str!("inventory.rs"),
    include_str!("layout.rs"),
    include_str!("platform/mod.rs"),
    include_str!("programs.rs"),
    include_str!("sail.rs"),
    include_str!("search_path.rs"),
    include_str!("environment.rs"),
    include_str!("tool.rs"),
);

/// Older probes are removed when a new one is saved. One that was still in use is simply made again.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

/// The answer of `probe`, which must depend only on `question` and on the files that it stamps.
pub fn remember<T: Serialize + DeserializeOwned>(
    home: &Home,
    question: &impl Serialize,
    probe: impl FnOnce() -> Result<(T, Stamps)>,
) -> Result<(T, Stamps)> {
    let question = postcard::to_stdvec(question)?;
    let key = blake3::Hasher::new()
        .update(CODE.as_bytes())
        .update(hackbuild_engine::sys::Stamp::SOURCE.as_bytes())
        .update(&question)
        .finalize();
    let name = key.to_string();
    let valid = |folder: PathBuf| {
        load::<(T, Stamps)>(&folder.join(&name)).filter(|(_, stamps)| stamps.hold())
    };
    if let Some(known) = home.probes().find_map(valid) {
        return Ok(known);
    }
    let answer = probe()?;
    // Having nowhere to save it costs time, but is no reason to stop.
    for folder in home.probes() {
        match save(&folder, &folder.join(&name), &answer) {
            Ok(()) => break,
            Err(error) => tracing::debug!("cannot keep a probe in {}: {error:#}", folder.display()),
        }
    }
    Ok(answer)
}

fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    unseal(&fs_err::read(file).ok()?)
}

fn save(folder: &Path, file: &Path, answer: &impl Serialize) -> Result<()> {
    let bytes = seal(answer)?;
    fs_err::create_dir_all(folder)?;
    // Not the private mode of a temporary file: one user may install for all.
    let mut staged =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    staged.write_all(&bytes)?;
    staged.persist(file)?;
    for entry in fs_err::read_dir(folder)?.flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > LIFETIME) {
            fs_err::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}
