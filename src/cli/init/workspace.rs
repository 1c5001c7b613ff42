//! The user's own course folder, as detection sees it.

use std::path::Path;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::files::relative;
use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{Frontend, Reader, Source};
use hackbuild_toolchain::Dependencies;

use crate::detect::{IGNORED_FOLDERS, Workspace};

/// The most files and folders that are looked at.
const MAX_ENTRIES: usize = 100_000;

/// The usual folders of downloaded packages, each with the environment variable that moves it.
const MOVED_PLACES: [(&str, &str); 3] = [
    ("~/.cargo", "CARGO_HOME"),
    ("~/go/pkg/mod", "GOMODCACHE"),
    ("~/go", "GOPATH"),
];

pub struct CourseFolder<'a> {
    root: &'a Path,
    paths: Vec<String>,
}

impl<'a> CourseFolder<'a> {
    /// Lists the files below `root`. A folder of other people's code is listed as its own path with
    /// a `/` at the end, and is not entered.
    pub fn list(root: &'a Path) -> Self {
        let mut paths = Vec::new();
        let mut entries = walkdir::WalkDir::new(root).min_depth(1).into_iter();
        for _ in 0..MAX_ENTRIES {
            let entry = match entries.next() {
                Some(Ok(entry)) => entry,
                Some(Err(_)) => continue,
                None => break,
            };
            let name = entry.file_name().to_string_lossy();
            let path = relative(root, entry.path());
            if !entry.file_type().is_dir() {
                if !name.starts_with('.') {
                    paths.push(path);
                }
            } else if name.starts_with('.') || entry.path().join("pyvenv.cfg").exists() {
                entries.skip_current_dir();
            } else if IGNORED_FOLDERS.contains(&&*name) {
                paths.push(path + "/");
                entries.skip_current_dir();
            }
        }
        paths.sort();
        Self { root, paths }
    }
}

impl Workspace for CourseFolder<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Blob> {
        Some(Source::on_disk(&self.root.join(path))?.blob)
    }

    fn frontend(&self, name: &str, config: &FrontendConfig) -> Frontend {
        Frontend::read(&Reader::of_disk(), self.root, name, config)
    }

    fn dependencies(&self, usual: &[&str]) -> Vec<String> {
        let moved = |place: &str| {
            MOVED_PLACES.iter().find_map(|(start, variable)| {
                let folder = std::env::var(variable).ok()?;
                let rest = place.strip_prefix(start)?;
                let is_moved = Path::new(&folder) != Dependencies::expand(start);
                (is_moved && Path::new(&folder).is_absolute()).then(|| folder + rest)
            })
        };
        let places = usual
            .iter()
            .map(|&place| moved(place).unwrap_or(place.into()));
        places
            .filter(|place| Dependencies::expand(place).exists())
            .collect()
    }
}
