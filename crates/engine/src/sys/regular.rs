//! Opens files and checks folders without following links. A link could lead anywhere, and opening
//! a FIFO would block for ever.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Opens a regular file. A link or anything else at `path` is an error.
pub fn open_regular(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    match super::without_following_or_blocking(options).open(path) {
        Ok(file) => {
            let metadata = file.metadata()?;
            if metadata.is_file() {
                Ok((file, metadata))
            } else {
                Err(misplaced(path, &metadata, "a regular file"))
            }
        }
        Err(error) => match path.symlink_metadata() {
            Ok(metadata) if !metadata.is_file() => {
                Err(misplaced(path, &metadata, "a regular file"))
            }
            _ => Err(io::Error::new(
                error.kind(),
                format!("failed to open `{}`: {error}", path.display()),
            )),
        },
    }
}

/// Returns whether there is a folder at `path`. A link or anything else at that path is an error.
pub fn has_folder(path: &Path) -> io::Result<bool> {
    match fs_err::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(true),
        Ok(metadata) => Err(misplaced(path, &metadata, "a folder")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

fn misplaced(path: &Path, metadata: &Metadata, wanted: &str) -> io::Error {
    let found = match metadata.file_type() {
        kind if kind.is_symlink() => "a link",
        kind if kind.is_dir() => "a folder",
        kind if kind.is_file() => "a file",
        _ => "a special file",
    };
    let message = format!(
        "`{}` is {found}, where hackbuild needs {wanted} of its own; move it away",
        path.display()
    );
    io::Error::new(ErrorKind::InvalidInput, message)
}
