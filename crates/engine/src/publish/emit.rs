//! Implements `--emit`, which copies a build's files to a folder of the user's choice.
//!
//! The folder holds a list of the files that were emitted there, with their digests. A file is
//! replaced or deleted only if its content is still what the list says, so a file that the user
//! wrote or edited is never lost.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::File;
use super::closure::read_digest;
use crate::digest::Digest;
use crate::{files, sys};

const LIST: &str = ".hackbuild-emitted";

/// The name and the digest of each emitted file. A name can occur twice if an earlier `--emit` was
/// interrupted.
type List = BTreeSet<(String, Digest)>;

/// Writes the files `made` to `folder`, and removes the other unedited files that were emitted
/// there earlier. Nothing is written if a different file of the user's is in the way.
pub fn emit(folder: &Path, made: &[File]) -> io::Result<()> {
    let unedited = read_unedited(folder)?;
    let mut to_write = Vec::new();
    for file in made {
        let path = folder.join(&file.name);
        let was_emitted = unedited.iter().any(|(name, _)| *name == file.name);
        if was_emitted || path.symlink_metadata().is_err() {
            to_write.push(file);
        } else if file.is_in(folder) {
            // The user's own file has this content already, and may even be the source of the
            // build. It must stay off the list, or a later `--emit` would delete it.
            continue;
        } else {
            let message = format!(
                "`{}` is there already, and --emit did not write it or it has been edited since; \
                 move it away, or name another folder",
                path.display()
            );
            return Err(io::Error::new(ErrorKind::AlreadyExists, message));
        }
    }

    // The list names both the old and the new files until all are in place, in case hackbuild is
    // killed meanwhile.
    let emitted: List = to_write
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
    for file in to_write {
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
        files::stays_inside(name)
            && read_digest(&folder.join(name)).is_some_and(|(found, _)| found == *digest)
    });
    Ok(list)
}

fn write_list(folder: &Path, list: &List) -> io::Result<()> {
    files::replace(&folder.join(LIST), serde_json::to_vec(list)?.as_slice())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::Blob;

    #[test]
    fn a_file_of_the_users_with_the_emitted_content_is_never_deleted_or_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let file = |name: &str, text: &str| File::plain(name.into(), Blob::new(text));
        std::fs::write(folder.join("source"), "same").unwrap();
        emit(folder, &[file("source", "same"), file("first", "1")]).unwrap();

        let error = emit(folder, &[file("source", "other")]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AlreadyExists);
        emit(folder, &[file("second", "2")]).unwrap();
        assert_eq!(std::fs::read(folder.join("source")).unwrap(), b"same");
        assert!(!folder.join("first").exists());
        assert!(folder.join("second").exists());
    }
}
