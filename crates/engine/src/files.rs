//! File operations that several modules need.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, MAIN_SEPARATOR, Path};

use crate::sys::{make_executable, retry_while_in_use};

/// Turns a "not found" error into `Ok(None)`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Returns the path of `to` relative to the folder `from`, with `/` as the separator. Both paths
/// must be absolute. Returns `to` itself if the two are on different drives, or if a `..` in `from`
/// makes the relative path unknowable.
pub fn relative(from: &Path, to: &Path) -> String {
    let has_other_drive = from.is_absolute()
        && to.is_absolute()
        && from.components().next() != to.components().next();
    let path = match pathdiff::diff_paths(to, from) {
        Some(path) if !has_other_drive => path,
        _ => to.into(),
    };
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Returns whether `path` consists of ordinary names alone, and so stays inside any folder to which
/// it is joined. Symbolic links are not considered.
pub(crate) fn stays_inside(path: &str) -> bool {
    let mut components = Path::new(path).components();
    components.all(|component| matches!(component, Component::Normal(_)))
}

/// Removes whatever is at `path`, if anything. A symbolic link is not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    match if_present(fs_err::symlink_metadata(path))? {
        Some(metadata) if metadata.is_dir() => {
            let remove =
                || if_present(retry_while_in_use(|| fs_err::remove_dir_all(path))).map(drop);
            // A user's tool may have made a folder read-only.
            remove().or_else(|error| make_folders_writable(path).map_or(Err(error), |()| remove()))
        }
        Some(_) => if_present(retry_while_in_use(|| fs_err::remove_file(path))).map(drop),
        None => Ok(()),
    }
}

fn make_folders_writable(folder: &Path) -> io::Result<()> {
    make_executable(folder)?;
    let is_folder = |entry: &&fs_err::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    entries(folder)?
        .iter()
        .filter(is_folder)
        .try_for_each(|entry| make_folders_writable(&entry.path()))
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    retry_while_in_use(|| fs_err::rename(&from, &to))
}

/// Calls `create`. If the folder of `path` turns out to be missing, creates that folder and calls
/// `create` again.
pub fn in_folder<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs_err::create_dir_all(folder)?;
            create()
        }
        (result, _) => result,
    }
}

/// Writes a file that must not exist yet, and creates any missing folders above it.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    in_folder(path, || fs_err::File::create_new(path))?.write_all(bytes)
}

/// Writes `content` beside `path` and then renames it into place, so that an interruption leaves
/// the old file whole. The new file keeps the permissions of the old file. Missing folders above
/// `path` are created.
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

/// Returns the entries of a folder. The list is empty if the path is missing or is not a folder.
pub fn entries(folder: &Path) -> io::Result<Vec<fs_err::DirEntry>> {
    match fs_err::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries?.collect(),
    }
}
