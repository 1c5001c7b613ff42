//! The project: its root folder, and what `hackbuild.toml` says there.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::config::{CONFIG_FILE, Config};
use super::file_system::Entry;
use super::frontend::{self, Frontends};
use super::reader::Reader;
use super::source::Source;
use super::usage::Usage;
use hackbuild_engine::files::relative;

pub struct Project {
    pub root: PathBuf,
    /// Where hackbuild was started. Paths on the command line are relative to it.
    pub here: PathBuf,
    pub config: Config,
    /// If it is a suite that is being graded with: the folder or the zip of the hand-ins.
    pub hand_ins: Option<PathBuf>,
    pub(super) reader: Reader,
    frontends: OnceLock<Frontends>,
}

impl Project {
    /// The project around `here`, which must be canonical.
    pub fn find(here: &Path) -> Result<Self, Usage> {
        Self::find_with(&Reader::of_disk(), here)
    }

    pub(super) fn find_with(reader: &Reader, here: &Path) -> Result<Self, Usage> {
        let root = marked_root(reader, here).unwrap_or(here);
        Ok(Self {
            root: root.into(),
            here: here.into(),
            config: Config::read(reader, root, here)?,
            hand_ins: None,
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
            hand_ins: Some(supplied.into()),
            reader: reader.clone(),
        })
    }

    /// Returns the folder or archive from which the programs are supplied, unless the project has
    /// its own programs. No frontend may read that path.
    pub fn supplied_folder(&self) -> Option<&Path> {
        self.hand_ins.as_deref()
    }

    /// Their files are read when this is first asked.
    pub fn frontends(&self) -> &Frontends {
        self.frontends
            .get_or_init(|| frontend::read_all(&self.reader, &self.root, &self.config))
    }

    /// A file that the command line names.
    pub fn source(&self, argument: &Path) -> Result<Source, Usage> {
        let path = self.reader.locate(&self.here, argument).path;
        Source::read(&self.reader, &path, self.shown(&path), None).map_err(Usage)
    }

    /// `path` as reports and images give it.
    pub fn shown(&self, path: &Path) -> String {
        relative(&self.root, path)
    }

    /// The absolute `folder` with its links followed.
    pub(super) fn real_folder(&self, folder: &Path) -> PathBuf {
        self.reader
            .locate(
                &self.root,
                folder.strip_prefix(&self.root).unwrap_or(folder),
            )
            .path
    }

    /// A folder as reports give it, with a `/` at its end.
    pub(super) fn shown_folder(&self, path: &Path) -> String {
        if path == self.root {
            "./".into()
        } else {
            self.shown(path) + "/"
        }
    }
}

/// The nearest folder upward that has a `hackbuild.toml`, else `here`.
pub fn root_of(here: &Path) -> &Path {
    marked_root(&Reader::of_disk(), here).unwrap_or(here)
}

/// The nearest folder upward that has a `hackbuild.toml`.
pub(super) fn marked_root<'a>(reader: &Reader, here: &'a Path) -> Option<&'a Path> {
    here.ancestors().find(|folder| is_marked(reader, folder))
}

pub(super) fn is_marked(reader: &Reader, folder: &Path) -> bool {
    reader.locate(folder, CONFIG_FILE).is(Entry::File)
}
