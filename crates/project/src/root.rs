//! The project: its root folder, and what `hackbuild.toml` says there.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hackbuild_engine::files::relative;

use super::config::{CONFIG_FILE, Config};
use super::file_system::Entry;
use super::frontend::{self, Frontend, Frontends};
use super::reader::Reader;
use super::source::Source;
use super::usage::Usage;

pub struct Project {
    pub root: PathBuf,
    /// The folder in which hackbuild was started. Paths on the command line are relative to this
    /// folder.
    pub here: PathBuf,
    pub config: Config,
    /// The folder or archive from which the programs come, if they are not the project's own.
    supplied_folder: Option<PathBuf>,
    /// See [`crate::Selection::forces_vm`].
    pub(super) forces_vm: bool,
    pub(super) reader: Reader,
    frontends: OnceLock<Frontends>,
}

impl Project {
    /// Finds the project that contains the folder `here`, which must be canonical.
    pub fn find(here: &Path) -> Result<Self, Usage> {
        Self::find_with(&Reader::of_disk(), here)
    }

    pub(super) fn find_with(reader: &Reader, here: &Path) -> Result<Self, Usage> {
        let root = marked_root(reader, here).unwrap_or(here);
        Ok(Self {
            root: root.into(),
            here: here.into(),
            config: Config::read(reader, root, here)?,
            supplied_folder: None,
            forces_vm: false,
            reader: reader.clone(),
            frontends: OnceLock::new(),
        })
    }

    /// Opens the folder `root` as a project whose programs and frontends come from the folder or
    /// archive `supplied`. Nothing is read from above `root`, because supplied files may be there.
    pub fn with_supplied_programs(
        reader: &Reader,
        root: &Path,
        here: &Path,
        supplied: &Path,
    ) -> Result<Self, Usage> {
        let config = Config::read_as(reader, root, here, true)?;
        Ok(Self {
            root: root.into(),
            here: here.into(),
            frontends: frontend::list_all(&config).into(),
            config,
            supplied_folder: Some(supplied.into()),
            forces_vm: false,
            reader: reader.clone(),
        })
    }

    /// Adds a frontend that `hackbuild.toml` does not list. Call this before tests are discovered.
    pub fn add_frontend(&mut self, frontend: Frontend) {
        let known = self.frontends().iter().cloned();
        let all: Frontends = known.chain([frontend.into()]).collect();
        self.frontends = all.into();
    }

    /// Returns the folder or archive from which the programs are supplied, unless the project has
    /// its own programs. No frontend may read that path.
    pub fn supplied_folder(&self) -> Option<&Path> {
        self.supplied_folder.as_deref()
    }

    /// Returns the project's frontends. Their files are read on the first call.
    pub fn frontends(&self) -> &Frontends {
        self.frontends
            .get_or_init(|| frontend::read_all(&self.reader, &self.root, &self.config))
    }

    /// Reads a file that the command line names.
    pub fn source(&self, argument: &Path) -> Result<Source, Usage> {
        let path = self.reader.locate(&self.here, argument).path;
        Source::read(&self.reader, &path, self.shown(&path), None).map_err(Usage)
    }

    /// Returns `path` as reports and images show it.
    pub fn shown(&self, path: &Path) -> String {
        relative(&self.root, path)
    }

    /// Returns the absolute `folder` with all its links followed.
    pub(super) fn real_folder(&self, folder: &Path) -> PathBuf {
        self.reader
            .locate(
                &self.root,
                folder.strip_prefix(&self.root).unwrap_or(folder),
            )
            .path
    }

    /// Returns a folder's path as reports show it, with a `/` at the end.
    pub(super) fn shown_folder(&self, path: &Path) -> String {
        if path == self.root {
            "./".into()
        } else {
            self.shown(path) + "/"
        }
    }
}

/// Returns the nearest folder from `here` upward that has a `hackbuild.toml`, or else `here`
/// itself.
pub fn root_of(here: &Path) -> &Path {
    marked_root(&Reader::of_disk(), here).unwrap_or(here)
}

/// Returns the nearest folder from `here` upward that has a `hackbuild.toml`.
pub(super) fn marked_root<'a>(reader: &Reader, here: &'a Path) -> Option<&'a Path> {
    here.ancestors().find(|folder| is_marked(reader, folder))
}

/// Returns whether `folder` has a `hackbuild.toml`. A broken link counts, so that reading the file
/// fails and the settings that the user relies on are not silently ignored.
pub(super) fn is_marked(reader: &Reader, folder: &Path) -> bool {
    let file = reader.locate(folder, CONFIG_FILE);
    let is_broken_link = file.entry.is_err() && file.path != folder.join(CONFIG_FILE);
    file.is(Entry::File) || is_broken_link
}
