//! File operations that several modules need.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{MAIN_SEPARATOR, Path};

use crate::sys::{make_executable, patiently};

/// Treats a missing file as a result like any other.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The way from the folder `from` to `to`, with `/` between the names. Both are absolute.
/// If a `..` in `from` hides the way, or they are on two drives, it is `to` itself.
pub fn relative(from: &Path, to: &Path) -> String {
    let has_other_drive = from.is_absolute()
        && to.is_absolute()
        && from.components().next() != to.components().next();
    let way = pathdiff::diff_paths(to, from)
        .filter(|_| !has_other_drive)
        .unwrap_or_else(|| to.into());
    way.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Removes whatever is at `path`, if anything. A symbolic link is not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    match if_present(fs_err::symlink_metadata(path))? {
        Some(metadata) if metadata.is_dir() => {
            let remove = || if_present(patiently(|| fs_err::remove_dir_all(path))).map(drop);
            // A tool of the user's may have made a folder read-only.
            remove().or_else(|error| open_up(path).map_or(Err(error), |()| remove()))
        }
        Some(_) => if_present(patiently(|| fs_err::remove_file(path))).map(drop),
        None => Ok(()),
    }
}

fn open_up(folder: &Path) -> io::Result<()> {
    make_executable(folder)?;
    let is_folder = |entry: &&fs_err::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    entries(folder)?
        .iter()
        .filter(is_folder)
        .try_for_each(|entry| open_up(&entry.path()))
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    patiently(|| fs_err::rename(&from, &to))
}

/// Runs `create`, making the folder of `path` first if that turns out to be missing.
pub fn in_folder<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs_err::create_dir_all(folder)?;
            create()
        }
        (result, _) => result,
    }
}

/// Writes a file that does not exist yet, and the folders above it.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    in_folder(path, || fs_err::File::create_new(path))?.write_all(bytes)
}

/// Writes `content` beside `path` and then renames it into place, so that an interruption leaves the old file whole.
/// The new file keeps the permissions of the old file. Missing folders above `path` are created.
pub fn replace(path: &Path, mut content: impl Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".hackbuild-");
    // `make_in` is used because `tempfile_in` would create a file that only its owner can read.
    let mut staged = in_folder(path, || {
        builder.make_in(folder, |name| std::fs::File::create_new(name))
    })?;
    if let Some(old) = if_present(fs_err::metadata(path))? {
        staged.as_file().set_permissions(old.permissions())?;
    }
    io::copy(&mut content, &mut staged)?;
    staged.as_file().sync_all()?;
    let staged = staged.into_temp_path();
    rename(&staged, path)
}

/// The entries of a folder; none if it is missing, or is no folder.
pub fn entries(folder: &Path) -> io::Result<Vec<fs_err::DirEntry>> {
    match fs_err::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries?.collect(),
    }
}
