//! Removes what hackbuild wrote in `.build`, and each of its folders that this leaves empty.

use std::io;
use std::path::Path;

use super::BuildLayout;
use super::build_folder::BuildFolder;
use super::ownership::FolderListing;
use crate::files;

pub fn clean<L: BuildLayout>(build: &BuildFolder) -> io::Result<()> {
    if !build.path.is_dir() {
        return Ok(());
    }
    let locked = build.lock()?;
    // The folders are removed while the lock still keeps publishers out of them.
    for entry in files::entries(&build.path)? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let group = entry.path();
        if !L::may_be_group(&name) || !is_real_folder(&group) {
            continue;
        }
        let mut is_ours = L::is_standard_group(&name);
        for entry in files::entries(&group)? {
            let namespace = entry.path();
            is_ours |= is_real_folder(&namespace) && clean_namespace::<L>(build, &namespace)?;
        }
        if is_ours {
            remove_if_empty(&group);
        }
    }
    files::remove(&build.lock_file())?;
    // Some file systems keep a deleted file in its folder until it is closed.
    drop(locked);
    remove_if_empty(&build.path);
    Ok(())
}

/// Cleans a namespace, and returns whether it belongs to hackbuild.
fn clean_namespace<L: BuildLayout>(build: &BuildFolder, namespace: &Path) -> io::Result<bool> {
    let mut is_ours = L::is_standard_namespace(namespace);
    for entry in files::entries(namespace)? {
        if entry.file_type()?.is_dir() && L::is_closure_path(&entry.path()) {
            clean_closure::<L>(build, &entry.path())?;
            is_ours = true;
        }
    }
    if is_ours {
        remove_if_empty(namespace);
    }
    Ok(is_ours)
}

fn clean_closure<L: BuildLayout>(build: &BuildFolder, folder: &Path) -> io::Result<()> {
    let listing = FolderListing::read::<L>(folder)?;
    if !listing.was_published() {
        return Ok(());
    }
    if listing.others.is_empty() {
        // The folder is moved away first, so that a kill at this point cannot leave half of a
        // closure.
        files::rename(folder, build.staging())?;
        return files::remove(&build.staging());
    }
    // The files are removed in reverse order, so that those which remain at any moment can still be
    // recognised.
    for name in listing.published.iter().rev() {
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
