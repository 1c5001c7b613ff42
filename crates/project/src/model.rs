//! The Sail model that a project is tested against: its own, or the one built into hackbuild.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::files::relative;
use hackbuild_engine::graph::{Description, Key};
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::profile::Profile;
use hackbuild_toolchain::model_inputs::SailFiles;

use super::model_place::ModelPlace;
use super::root::Project;
use super::source::read_sail;
use super::usage::Usage;

/// Reports put this before the paths of the bundled model.
pub const BUILT_IN: &str = "(built in) ";

/// Returns the bundled model's files, each with the path that it would have in a project's own
/// copy. An unchanged copy therefore has the same cache keys as the bundled model.
pub fn bundled_model_files(sail: BundledSail) -> impl Iterator<Item = (String, &'static [u8])> {
    sail.model_files()
        .map(|(name, content)| (format!("sail/{name}"), content))
}

pub struct Model {
    /// The sources that come with hackbuild. Their harness is used with a project's own model too.
    pub bundled: BundledSail,
    /// The model's root folder, or `None` for the bundled model.
    pub root: Option<PathBuf>,
    /// The prefix that turns a path from the model's root into a path for reports.
    prefix: String,
    /// The folder of the project files, from the model's root.
    projects: String,
    profiles: BTreeMap<Profile, Result<(SailFiles, Key), String>>,
}

impl Model {
    pub fn of(project: &Project, sail: BundledSail) -> Result<Self, Usage> {
        let place = ModelPlace::of(&project.reader, &project.root, &project.config)?;
        Ok(place.map_or_else(
            || Self::bundled_for(sail, &project.config.profiles.all),
            |place| Self::at(project, sail, &place),
        ))
    }

    pub fn bundled(sail: BundledSail) -> Self {
        Self::bundled_for(sail, &Profile::STANDARD)
    }

    fn bundled_for(sail: BundledSail, profiles: &[Profile]) -> Self {
        let read = |name: &str| {
            Ok(bundled_model_files(sail)
                .find(|file| file.0 == name)
                .map(|file| Blob::new(file.1)))
        };
        Self::new(
            sail,
            None,
            BUILT_IN.into(),
            "sail/".into(),
            profiles,
            |first| SailFiles::reached_from(first, &read),
        )
    }

    pub(super) fn at(
        project: &Project,
        sail: BundledSail,
        ModelPlace { root, projects }: &ModelPlace,
    ) -> Self {
        let as_prefix = |path: String| if path.is_empty() { path } else { path + "/" };
        let prefix = as_prefix(project.shown(root));
        let projects = as_prefix(relative(root, projects));
        Self::new(
            sail,
            Some(root.into()),
            prefix,
            projects,
            &project.config.profiles.all,
            |first| read_sail(&project.reader, root, first),
        )
    }

    fn new(
        bundled: BundledSail,
        root: Option<PathBuf>,
        prefix: String,
        projects: String,
        profiles: &[Profile],
        reach: impl Fn(&str) -> Result<SailFiles, String>,
    ) -> Self {
        let mut model = Self {
            bundled,
            root,
            prefix,
            projects,
            profiles: BTreeMap::new(),
        };
        for &profile in profiles {
            let first = model.project_file(profile);
            let keyed = reach(&first).map(|files| {
                let key = Description::new("model")
                    .parameter("project", first)
                    .inputs(files.digests())
                    .key();
                (files, key)
            });
            model.profiles.insert(profile, keyed);
        }
        model
    }

    /// Returns the profiles of the project, whether or not the model has files for them.
    pub fn profiles(&self) -> impl Iterator<Item = Profile> {
        self.profiles.keys().copied()
    }

    /// Returns the description of the model in the first line of a report.
    pub fn origin(&self) -> String {
        match (&self.root, self.shown(&self.projects)) {
            (None, _) => "built in".into(),
            (_, folder) if folder.is_empty() => "./".into(),
            (_, folder) => folder,
        }
    }

    /// Returns the origin of the model's files.
    pub fn file_origin(&self) -> crate::Origin {
        match self.root {
            Some(_) => crate::Origin::Project,
            None => crate::Origin::BuiltIn,
        }
    }

    pub fn project_file(&self, profile: Profile) -> String {
        format!("{}{}", self.projects, profile.project_file())
    }

    pub fn files(&self, profile: Profile) -> Result<&SailFiles, &str> {
        self.profiles[&profile]
            .as_ref()
            .map(|(files, _)| files)
            .map_err(String::as_str)
    }

    /// Returns a key that covers all the model's files for `profile`.
    pub fn key(&self, profile: Profile) -> Result<Key, &str> {
        self.profiles[&profile]
            .as_ref()
            .map(|(_, key)| *key)
            .map_err(String::as_str)
    }

    /// Returns a note for each property in the model's own files, where a property is no test.
    pub(super) fn notes_on_properties(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.root.is_none() {
            return notes;
        }
        let files = self.profiles().flat_map(|profile| self.files(profile));
        for (name, source) in files.flat_map(|files| &files.sources) {
            let text = source.text();
            if !text.contains("property") {
                continue;
            }
            for property in hackbuild_toolchain::model_inputs::outline::properties(&text) {
                notes.push(format!(
                    "the property `{property}` is not proved, because {} is part of the model; \
                     move the property to a file in tests/sail/PROFILE/",
                    self.shown(name)
                ));
            }
        }
        notes
    }

    /// Converts a path from the model's root into the path that reports show.
    pub fn shown(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
