//! Finds the model that belongs to a folder, if the folder has a model of its own.

use std::path::{Path, PathBuf};

use hackbuild_engine::files::relative;
use hackbuild_formats::profile::Profile;

use super::config::{Config, ConfigError, ModelConfig};
use super::file_system::Entry;
use super::reader::Reader;
use super::usage::Usage;

/// The folders that are searched for `.sail_project` files if `hackbuild.toml` names none.
pub(super) const USUAL_FOLDERS: [&str; 3] = ["sail", "sail/projects", "projects"];

#[derive(Clone, PartialEq)]
pub(super) struct ModelPlace {
    /// The model's root. No path in the model may lead out of this folder.
    pub root: PathBuf,
    /// The folder of the project files, inside `root`.
    pub projects: PathBuf,
}

impl ModelPlace {
    /// Finds the model of the project whose root is `folder`. Returns `None` if the project uses
    /// the bundled model.
    pub fn of(reader: &Reader, folder: &Path, config: &Config) -> Result<Option<Self>, Usage> {
        let configured =
            Self::configured(reader, folder, config).map_err(|error| config.usage(error))?;
        if configured.is_some() {
            return Ok(configured);
        }
        let projects = usual(reader, folder).map_err(Usage)?;
        Ok(projects.map(|projects| Self {
            root: folder.into(),
            projects,
        }))
    }

    /// Returns the model that the `[model]` table names, or `None` if there is no such table.
    pub fn configured(
        reader: &Reader,
        folder: &Path,
        config: &Config,
    ) -> Result<Option<Self>, ConfigError> {
        let Some(table) = &config.model else {
            return Ok(None);
        };
        match Self::named(reader, folder, table.get_ref()) {
            Ok(place) => Ok(Some(place)),
            Err(why) => Err(config.error_at(table.span().start, &format!("[model]: {why}"))),
        }
    }

    fn named(reader: &Reader, folder: &Path, config: &ModelConfig) -> Result<Self, String> {
        let real = |from: &Path, way: &Path| {
            let resolved = reader.locate(from, way);
            resolved
                .entry
                .map(|_| resolved.path)
                .map_err(|error| format!("{}: {error}", from.join(way).display()))
        };
        let root = real(folder, &config.root.clone().unwrap_or_default())?;
        let projects = match &config.projects {
            // The folder may also be given relative to the project root.
            Some(way) => real(&root, way).or_else(|why| real(folder, way).map_err(|_| why))?,
            None => real(&root, &usual(reader, &root)?.unwrap_or_default())?,
        };
        if !projects.starts_with(&root) {
            Err("`projects` must be inside `root`".into())
        } else if !has_profile(reader, &projects, "")? {
            Err(format!(
                "there is no {} in {}",
                Profile::COURSE.project_file(),
                projects.display()
            ))
        } else {
            Ok(Self { root, projects })
        }
    }

    /// Returns the folders that may hold the model's own `tests/sail/`. These are the model's root,
    /// and each folder from which the project files are in one of the [`USUAL_FOLDERS`].
    pub fn homes(&self) -> impl Iterator<Item = &Path> {
        let is_usual =
            |folder: &Path| USUAL_FOLDERS.contains(&relative(folder, &self.projects).as_str());
        self.projects
            .ancestors()
            .filter(move |folder| *folder == self.root || is_usual(folder))
    }
}

fn usual(reader: &Reader, root: &Path) -> Result<Option<PathBuf>, String> {
    for folder in USUAL_FOLDERS {
        match has_profile(reader, root, folder) {
            Ok(true) => return Ok(Some(root.join(folder))),
            // The course keeps its exercises in a `projects/` too. If that folder is unreadable,
            // the search for tests reports it.
            Err(why) if folder != "projects" => return Err(why),
            Ok(false) | Err(_) => {}
        }
    }
    Ok(None)
}

/// Returns whether the folder has the project file of a standard profile. If that cannot be
/// determined, this fails, so that the bundled model never silently replaces the user's model.
fn has_profile(reader: &Reader, root: &Path, way: &str) -> Result<bool, String> {
    let folder = reader.locate(root, way);
    if !folder.is(Entry::Folder) {
        return Ok(false);
    }
    for profile in Profile::STANDARD {
        let file = reader.locate(&folder.path, profile.project_file());
        match &file.entry {
            Ok(Entry::File) => return Ok(true),
            Err(error) if !file.is_absent() => {
                return Err(format!(
                    "cannot look for a model in {}: {error}",
                    folder.path.display()
                ));
            }
            _ => {}
        }
    }
    Ok(false)
}
