//! Removes what hackbuild wrote in `.build`, and each of its folders that this leaves empty.

use std::io;
use std::path::Path;

use super::build_folder::BuildFolder;
use super::closure::NAMESPACES;
use super::ownership::Occupied;
use hackbuild_engine::files;
use hackbuild_formats::profile::Profile;

pub fn clean(build: &BuildFolder) -> io::Result<()> {
    if !build.path.is_dir() {
        return Ok(());
    }
    let locked = build.lock()?;
    // The folders go while the lock still keeps publishers out of them.
    for profile in files::entries(&build.path)? {
        let (name, profile) = (
            profile.file_name().to_string_lossy().into_owned(),
            profile.path(),
        );
        if !Profile::is_name(&name) || !is_real_folder(&profile) {
            continue;
        }
        let mut is_ours = Profile::standard(&name).is_some();
        for namespace in files::entries(&profile)?.iter().map(fs_err::DirEntry::path) {
            is_ours |= is_real_folder(&namespace) && clean_namespace(build, &namespace)?;
        }
        if is_ours {
            remove_if_empty(&profile);
        }
    }
    files::remove(&build.lock_file())?;
    // Some file systems keep a deleted file in its folder until it is closed.
    drop(locked);
    remove_if_empty(&build.path);
    Ok(())
}

/// Returns whether it is one of hackbuild's.
fn clean_namespace(build: &BuildFolder, namespace: &Path) -> io::Result<bool> {
    let mut is_ours = NAMESPACES.iter().any(|name| namespace.ends_with(name));
    for entry in files::entries(namespace)? {
        if entry.file_type()?.is_dir() && Occupied::at(&entry.path()).is_in_place() {
            clean_closure(build, &entry.path())?;
            is_ours = true;
        }
    }
    if is_ours {
        remove_if_empty(namespace);
    }
    Ok(is_ours)
}

fn clean_closure(build: &BuildFolder, folder: &Path) -> io::Result<()> {
    let Some(contents) = Occupied::at(folder).contents_if_ours()? else {
        return Ok(());
    };
    if contents.others.is_empty() {
        // Moved away first, so that being killed here leaves no half of a closure.
        files::rename(folder, build.staging())?;
        return files::remove(&build.staging());
    }
    // Backwards, so that whatever is left at any moment can still be recognised.
    for name in contents.ours.iter().rev() {
        fs_err::remove_file(folder.join(name))?;
        for subfolder in Path::new(name).ancestors().skip(1) {
            remove_if_empty(&folder.join(subfolder));
        }
    }
    Ok(())
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}

fn remove_if_empty(folder: &Path) {
    let _ = std::fs::remove_dir(folder);
}
