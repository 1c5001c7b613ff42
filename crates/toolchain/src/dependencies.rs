//! The files and folders outside the project that a frontend declares, such as downloaded packages.

use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Digest;

/// These variables tell build tools where their downloaded packages are. A tool gets the user's
/// value only if one of its dependencies is inside the folder that the variable names.
const LOCATION_VARIABLES: [&str; 4] = ["HOME", "CARGO_HOME", "GOMODCACHE", "GOPATH"];

#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    /// The absolute path of each dependency, together with its canonical form.
    paths: Vec<(PathBuf, PathBuf)>,
    pub variables: Vec<(&'static str, PathBuf)>,
}

impl Dependencies {
    /// Locates the dependencies. Each of `declared` is absolute, or starts with `~/`. A dependency
    /// need not exist.
    pub fn locate(declared: &[String]) -> Self {
        let mut paths = Vec::new();
        for text in declared {
            let path = Self::expand(text);
            let real = canonical(&path);
            paths.push((path, real));
        }
        let mut variables = Vec::new();
        for name in LOCATION_VARIABLES {
            if let Some(folder) = std::env::var_os(name).map(PathBuf::from)
                && folder.is_absolute()
                && paths.iter().any(|(path, _)| path.starts_with(&folder))
            {
                variables.push((name, folder));
            }
        }
        Self { paths, variables }
    }

    /// Returns a dependency that contains `folder`, if there is any.
    pub fn containing(&self, folder: &Path) -> Option<&Path> {
        let folder = canonical(folder);
        let mut paths = self.paths.iter();
        let (path, _) = paths.find(|(_, real)| folder.starts_with(real))?;
        Some(path)
    }

    /// Replaces a leading `~` by the user's home folder.
    pub fn expand(text: &str) -> PathBuf {
        match (Path::new(text).strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => text.into(),
        }
    }

    /// Returns the paths by which the tool reaches the dependencies. They may lead through links.
    pub(crate) fn declared_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().map(|(path, _)| path)
    }

    pub(crate) fn real_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().map(|(_, real)| real)
    }

    /// Returns a digest of where the dependencies are, or `None` if there are none. Their content
    /// is covered by the fingerprints of [`Self::real_paths`].
    pub(crate) fn identity(&self) -> Option<Digest> {
        if self.paths.is_empty() {
            return None;
        }
        Some(Digest::of(format!("{self:?}").as_bytes()))
    }

    /// Returns whether each path still leads to the same place.
    pub(crate) fn is_current(&self) -> bool {
        self.paths
            .iter()
            .all(|(path, real)| canonical(path) == *real)
    }
}

/// Returns the canonical form of `path`, even if its last components do not exist yet.
pub fn canonical(path: &Path) -> PathBuf {
    match (dunce::canonicalize(path), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (Err(_), Some(parent), Some(name)) => canonical(parent).join(name),
        _ => path.into(),
    }
}
