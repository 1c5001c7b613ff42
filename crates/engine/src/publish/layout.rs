//! What the engine needs to know about the names and the content of published files.

use std::collections::BTreeSet;
use std::path::Path;

/// Recognises the folders and files that the engine's user publishes.
///
/// A closure is published in `.build/<group>/<namespace>/<folder>`. The user may keep files of
/// their own anywhere in `.build`, and those must never be replaced or deleted. Published files are
/// recognised by their names and content rather than from a record, so that a closure is still
/// recognised when it is damaged or when the cache is gone.
pub trait BuildLayout {
    /// Returns whether a folder with this name, directly in `.build`, could be a group.
    fn may_be_group(name: &str) -> bool;

    /// Returns whether a group with this name belongs to hackbuild even when it holds no closure.
    fn is_standard_group(name: &str) -> bool;

    /// Returns whether the namespace at this path belongs to hackbuild even when it is empty.
    fn is_standard_namespace(namespace: &Path) -> bool;

    /// Returns whether hackbuild could have published a closure at this path.
    fn is_closure_path(folder: &Path) -> bool;

    /// Returns whether the folder's name, or the content of a file in it, proves that hackbuild
    /// made the folder.
    fn is_signed(folder: &Path) -> bool;

    /// Returns whether a published file has a name that hardly any other program would give a file
    /// in this folder. This is weaker evidence than a signature.
    fn is_distinctive(folder: &Path, file: &str) -> bool;

    /// Removes the files of a closure from `files`, which are the regular files in `folder`, and
    /// returns them. A file that is recognised by a mention in another file must come after that
    /// other file.
    fn take_published_files(folder: &Path, files: &mut BTreeSet<String>) -> Vec<String>;
}
