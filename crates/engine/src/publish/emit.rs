//! Implements `--emit`, which copies a build's files to a folder of the user's choice.
//!
//! The folder holds a list of the files that were emitted there, with their digests. A file is
//! replaced or deleted only if its content is still what the list says, so a file that the user
//! wrote or edited is never lost.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use super::File;
use super::closure::read_digest;
use crate::digest::Digest;
use crate::{files, sys};

const LIST: &str = ".hackbuild-emitted";

/// The name and the digest of each emitted file. A name can occur twice if an earlier `--emit` was
/// interrupted.
type List = BTreeSet<(String, Digest)>;

pub fn emit(folder: &Path, made: &[File]) -> io::Result<()> {
    let unedited = read_unedited(folder)?;
    for file in made {
        let path = folder.join(&file.name);
        let is_replaceable =
            unedited.iter().any(|(name, _)| *name == file.name) || file.is_in(folder);
        if !is_replaceable && path.symlink_metadata().is_ok() {
            let message = format!(
                "`{}` is there already, and --emit did not write it or it has been edited since; move it away, or \
                 name another folder",
                path.display()
            );
            return Err(io::Error::new(ErrorKind::AlreadyExists, message));
        }
    }

    // The list names both the old and the new files until all are in place, in case hackbuild is
    // killed meanwhile.
    let emitted: List = made
        .iter()
        .map(|file| (file.name.clone(), file.blob.digest()))
        .collect();
    write_list(folder, &(&unedited | &emitted))?;
    // An executable left by a build that got further would otherwise be taken for a result of this
    // build.
    for (name, _) in &unedited {
        if made.iter().all(|file| file.name != *name) {
            fs_err::remove_file(folder.join(name))?;
        }
    }
    for file in made {
        let path = folder.join(&file.name);
        files::replace(&path, file.blob.bytes())?;
        if file.executable {
            sys::make_executable(&path)?;
        }
    }
    write_list(folder, &emitted)
}

/// Returns the listed files that still have the content with which they were emitted.
fn read_unedited(folder: &Path) -> io::Result<List> {
    let bytes = files::if_present(fs_err::read(folder.join(LIST)))?.unwrap_or_default();
    let mut list: List = serde_json::from_slice(&bytes).unwrap_or_default();
    list.retain(|(name, digest)| {
        let is_inside = Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        is_inside && read_digest(&folder.join(name)).is_some_and(|(found, _)| found == *digest)
    });
    Ok(list)
}

fn write_list(folder: &Path, list: &List) -> io::Result<()> {
    files::replace(&folder.join(LIST), serde_json::to_vec(list)?.as_slice())
}
