//! Caches the results of probes. A probe finds and hashes the files of a tool, and its result stays
//! valid for as long as the stamps of those files are unchanged.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use hackbuild_engine::digest::{seal, unseal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inventory::Stamps;
use super::layout::ToolchainFolder;

/// The source code that determines the result of a probe. It is part of the cache key, so there is
/// no format version to increment.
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

/// Saving a probe removes the probes that are older than this. A removed probe that was still in
/// use is simply run again.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

/// Returns the cached result of `probe` if it is still valid, and otherwise runs `probe` and saves
/// the result. The result must depend only on `inputs` and on the files whose stamps the probe
/// returns.
pub fn get_or_probe<T: Serialize + DeserializeOwned>(
    home: &ToolchainFolder,
    inputs: &impl Serialize,
    probe: impl FnOnce() -> Result<(T, Stamps)>,
) -> Result<(T, Stamps)> {
    get_or_probe_saving_if(home, inputs, probe, |_| true)
}

/// Like [`get_or_probe`], but saves the result only if `may_be_saved` accepts it.
pub fn get_or_probe_saving_if<T: Serialize + DeserializeOwned>(
    home: &ToolchainFolder,
    inputs: &impl Serialize,
    probe: impl FnOnce() -> Result<(T, Stamps)>,
    may_be_saved: impl FnOnce(&T) -> bool,
) -> Result<(T, Stamps)> {
    let inputs = postcard::to_stdvec(inputs)?;
    let key = blake3::Hasher::new()
        .update(CODE.as_bytes())
        .update(hackbuild_engine::sys::Stamp::SOURCE.as_bytes())
        .update(&inputs)
        .finalize();
    let name = key.to_string();
    let valid = |folder: PathBuf| {
        load::<(T, Stamps)>(&folder.join(&name)).filter(|(_, stamps)| stamps.are_current())
    };
    if let Some(known) = home.probes().find_map(valid) {
        return Ok(known);
    }
    let result = probe()?;
    if !may_be_saved(&result.0) {
        return Ok(result);
    }
    // If the result cannot be saved anywhere, later runs are slower, but that is no reason to fail.
    for folder in home.probes() {
        match save(&folder, &folder.join(&name), &result) {
            Ok(()) => break,
            Err(error) => tracing::debug!("cannot keep a probe in {}: {error:#}", folder.display()),
        }
    }
    Ok(result)
}

fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    unseal(&fs_err::read(file).ok()?)
}

fn save(folder: &Path, file: &Path, result: &impl Serialize) -> Result<()> {
    let bytes = seal(result)?;
    fs_err::create_dir_all(folder)?;
    // The file is created with the default permissions, and not the private permissions of a
    // temporary file, because one user may install for all users.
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
