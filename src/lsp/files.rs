//! Finds and reads the files beside a document. An open buffer takes precedence over the disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hackbuild_project::{Profiles, Source};

use super::Server;
use super::document::{Document, extension_of};

impl Server {
    /// Returns the editor's text of a file if it is open, and otherwise the text on the disk.
    pub(super) fn read_document(&self, path: &Path, profiles: &Profiles) -> Option<Document> {
        let text = match self.documents.get(path) {
            Some(open) => open.text().to_owned(),
            None => Source::on_disk(path)?.blob.text().into_owned(),
        };
        let uri = self.uri_of(path);
        Some(Document::new(
            uri,
            path.into(),
            text,
            self.encoding,
            profiles.clone(),
        ))
    }

    /// Returns the files in the folder of `document` that have the same extension, including
    /// `document` itself.
    pub(super) fn read_siblings(&self, document: &Document) -> Vec<Document> {
        let Some(folder) = document.path.parent() else {
            return Vec::new();
        };
        let mut paths: BTreeSet<_> = self.documents.keys().cloned().collect();
        if let Ok(entries) = folder.read_dir() {
            paths.extend(entries.flatten().map(|entry| entry.path()));
        }
        let extension = document.extension();
        paths.retain(|path| path.parent() == Some(folder) && extension_of(path) == extension);
        paths
            .iter()
            .filter_map(|path| self.read_document(path, &document.profiles))
            .collect()
    }

    /// Looks for `path` in the editor and on the disk. A name that differs only in letter case also
    /// matches, because scripts are often written on systems that ignore case.
    pub(super) fn find_file(&self, path: &Path) -> Option<PathBuf> {
        if self.documents.contains_key(path) || path.is_file() {
            return Some(path.to_owned());
        }
        let entries = path.parent()?.read_dir().ok()?;
        entries
            .flatten()
            .map(|entry| entry.path())
            .find(|sibling| sibling.as_os_str().eq_ignore_ascii_case(path))
    }
}
