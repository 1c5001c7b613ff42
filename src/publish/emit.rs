//! `--emit`: a test's files in a folder of the user's choice, where only what an earlier `--emit` wrote is replaced.

use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use super::File;
use crate::{files, sys};

/// Holds the names of the files, as JSON.
const LIST: &str = ".hackbuild-emitted";

pub fn emit(folder: &Path, made: &[File]) -> io::Result<()> {
    let list = files::if_present(fs_err::read(folder.join(LIST)))?.unwrap_or_default();
    let mut earlier: Vec<String> = serde_json::from_slice(&list).unwrap_or_default();
    earlier.retain(|name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))));
    let is_anothers =
        |file: &&File| !earlier.contains(&file.name) && folder.join(&file.name).symlink_metadata().is_ok();
    if let Some(file) = made.iter().find(is_anothers) {
        let path = folder.join(&file.name);
        let message = format!("`{}` is there already, and --emit did not write it", path.display());
        return Err(io::Error::new(ErrorKind::AlreadyExists, message));
    }
    // An executable from a build that got further would pass for this one's.
    for name in earlier.iter().map(String::as_str).chain([LIST]) {
        files::if_present(fs_err::remove_file(folder.join(name)))?;
    }
    let names: Vec<_> = made.iter().map(|file| &file.name).collect();
    files::write_new(&folder.join(LIST), &serde_json::to_vec(&names)?)?;
    for file in made {
        files::write_new(&folder.join(&file.name), file.blob.bytes())?;
        if file.executable {
            sys::make_executable(&folder.join(&file.name))?;
        }
    }
    Ok(())
}
