//! Copies of the files that frontends have generated, so that an editor can open them.
//!
//! The server publishes nothing in `.build`, because its sources may be unsaved. A report still
//! points into such files, so they are copied to a temporary folder. A copy never changes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Digest;
use hackbuild_engine::files;
use hackbuild_engine::publish::BUILD;
use hackbuild_project::Source;
use parking_lot::Mutex;

use crate::report::DescribedResult;
use crate::session::Session;

/// The copy of each file that one test generated, by the path that reports give the file.
pub type Copies = HashMap<String, PathBuf>;

#[derive(Default)]
pub struct GeneratedFiles {
    by_content: Mutex<HashMap<Digest, PathBuf>>,
}

impl GeneratedFiles {
    pub fn copy(&self, session: &Session, sources: &[Source]) -> io::Result<Copies> {
        let mut by_content = self.by_content.lock();
        let mut copies = Copies::new();
        for source in sources {
            let copy = match by_content.entry(Digest::of_value(source)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let path = session.temporary_path()?.join(file_name(&source.path));
                    files::write_new(&path, source.blob.bytes())?;
                    let mut permissions = path.metadata()?.permissions();
                    permissions.set_readonly(true);
                    fs_err::set_permissions(&path, permissions)?;
                    new.insert(path)
                }
            };
            copies.insert(source.path.clone(), copy.clone());
        }
        Ok(copies)
    }

    /// Whether the real path `path` is one of the copies.
    pub fn contains(&self, path: &Path) -> bool {
        let is_same_file = |copy: &PathBuf| {
            copy.file_name() == path.file_name()
                && dunce::canonicalize(copy).is_ok_and(|copy| copy == path)
        };
        self.by_content.lock().values().any(is_same_file)
    }
}

pub fn file_name(shown: &str) -> &str {
    shown.rsplit('/').next().unwrap_or_default()
}

/// Returns the generated files that a bad verdict points into, each with a line.
pub fn places(described: &DescribedResult) -> Vec<(&str, u32)> {
    if !described.verdict.is_bad() {
        return Vec::new();
    }
    let first = described
        .problems
        .first()
        .map(|problem| (&problem.file, problem.diagnostic.line));
    let assembly = described
        .assembly_place
        .as_ref()
        .map(|(file, line)| (file, *line));
    let places = first.into_iter().chain(assembly);
    places
        .filter(|(file, _)| Path::new(file).starts_with(BUILD))
        .map(|(file, line)| (file.as_str(), line))
        .collect()
}
