//! The Sail model that a project is tested against: its own, or the one built into hackbuild.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{CONFIG_FILE, Project, SailFiles, Usage};
use crate::digest::Blob;
use crate::files::relative;
use crate::graph::{Description, Key};
use crate::hack::profile::Profile;

static BUNDLED: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/sail");

/// Where project files are looked for when `hackbuild.toml` does not say.
const USUAL_FOLDERS: [&str; 3] = ["sail", "sail/projects", "projects"];

/// The bundled model's files, by their path in a project that has a copy. So the copy has the same keys.
pub fn bundled_model_files() -> impl Iterator<Item = (String, &'static [u8])> {
    BUNDLED.files().map(|file| (format!("sail/{}", file.path().display()), file.contents()))
}

pub struct Model {
    /// `None` for the bundled model.
    pub root: Option<PathBuf>,
    /// What to put before a path from the model's root to show it to the user.
    prefix: String,
    /// The folder of the project files, from the model's root.
    projects: String,
    profiles: BTreeMap<Profile, Result<(SailFiles, Key), String>>,
}

impl Model {
    pub fn of(project: &Project) -> Result<Self, Usage> {
        let has_profile =
            |folder: &Path| Profile::ALL.iter().any(|profile| folder.join(profile.project_file()).is_file());
        let usual =
            |root: &Path| USUAL_FOLDERS.iter().map(|folder| root.join(folder)).find(|folder| has_profile(folder));
        let Some(config) = &project.config.model else {
            return Ok(
                usual(&project.root).map_or_else(Self::bundled, |folder| Self::read(project, &project.root, &folder))
            );
        };
        let refuse = |why: String| Usage(format!("{CONFIG_FILE}: [model]: {why}"));
        let real = |path: PathBuf| path.canonicalize().map_err(|error| refuse(format!("{}: {error}", path.display())));
        let root = real(project.root.join(config.root.clone().unwrap_or_default()))?;
        let projects = match &config.projects {
            // It may also be given from the project root.
            Some(folder) if !root.join(folder).exists() && project.root.join(folder).exists() => {
                project.root.join(folder)
            }
            Some(folder) => root.join(folder),
            None => usual(&root).unwrap_or(root.clone()),
        };
        let projects = real(projects)?;
        if !projects.starts_with(&root) {
            Err(refuse("`projects` must be inside `root`".into()))
        } else if !has_profile(&projects) {
            Err(refuse(format!("there is no {} in {}", Profile::Hack16.project_file(), projects.display())))
        } else {
            Ok(Self::read(project, &root, &projects))
        }
    }

    pub fn bundled() -> Self {
        let read = |name: &str| Ok(bundled_model_files().find(|file| file.0 == name).map(|file| Blob::new(file.1)));
        Self::new(None, "(built in) ".into(), "sail/".into(), |first| SailFiles::reached_from(first, &read))
    }

    fn read(project: &Project, root: &Path, projects: &Path) -> Self {
        let as_prefix = |path: String| if path.is_empty() { path } else { path + "/" };
        let (prefix, projects) = (as_prefix(project.shown(root)), as_prefix(relative(root, projects)));
        Self::new(Some(root.into()), prefix, projects, |first| SailFiles::on_disk(root, first))
    }

    fn new(
        root: Option<PathBuf>,
        prefix: String,
        projects: String,
        reach: impl Fn(&str) -> Result<SailFiles, String>,
    ) -> Self {
        let mut model = Self { root, prefix, projects, profiles: BTreeMap::new() };
        for profile in Profile::ALL {
            let first = model.project_file(profile);
            let keyed = reach(&first).map(|files| {
                let key = Description::new("model").parameter("project", first).inputs(files.digests()).key();
                (files, key)
            });
            model.profiles.insert(profile, keyed);
        }
        model
    }

    /// Which model this is, for the plan line.
    pub fn origin(&self) -> String {
        match (&self.root, self.shown(&self.projects)) {
            (None, _) => "built in".into(),
            (_, folder) if folder.is_empty() => "./".into(),
            (_, folder) => folder,
        }
    }

    pub fn project_file(&self, profile: Profile) -> String {
        format!("{}{}", self.projects, profile.project_file())
    }

    pub fn files(&self, profile: Profile) -> Result<&SailFiles, &str> {
        self.profiles[&profile].as_ref().map(|(files, _)| files).map_err(String::as_str)
    }

    /// Stands for all the files of a profile.
    pub fn key(&self, profile: Profile) -> Result<Key, &str> {
        self.profiles[&profile].as_ref().map(|(_, key)| *key).map_err(String::as_str)
    }

    /// A path from the model's root, as reports give it.
    pub fn shown(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The paths at which a model could appear in `project`.
    pub fn possible_paths(project: &Project) -> Vec<PathBuf> {
        let config = project.config.model.clone().unwrap_or_default();
        let root = project.root.join(config.root.unwrap_or_default());
        let root = root.canonicalize().unwrap_or(root);
        let folders = USUAL_FOLDERS.map(PathBuf::from).into_iter().chain([config.projects.unwrap_or_default()]);
        folders.flat_map(|folder| Profile::ALL.map(|profile| root.join(&folder).join(profile.project_file()))).collect()
    }

    /// The paths at which a change could alter this model.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let names = Profile::ALL.into_iter().flat_map(|profile| self.files(profile)).flat_map(|files| &files.looked_at);
        names.filter_map(|name| Some(self.root.as_ref()?.join(name)))
    }
}
