//! A Sail project with its files, laid out for a scratch folder.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::digest::Blob;
use crate::hack::profile::Profile;
use crate::hack::{driver, runner_input};
use crate::project::{Model, SailFiles, Source};

/// The folders of the scratch folder that hold the model and the user's conformance tests. The C names files by
/// these paths, so they are the same in every checkout.
pub(super) const MODEL: &str = "model/";
const TESTS: &str = "project/";

const GENERATED_PROJECT: &str = "main.sail_project";

#[derive(Clone, Serialize)]
pub struct SailUnit {
    /// The folder of the scratch folder that the user's files are in, and what reports put in its place.
    folder: &'static str,
    shown_folder: String,
    /// These two give paths in the scratch folder.
    pub(super) project: String,
    pub(super) sources: BTreeMap<String, Blob>,
    /// By the name under which the C includes them.
    pub(super) headers: BTreeMap<String, Source>,
}

impl SailUnit {
    pub fn model(model: &Model, files: &SailFiles) -> Self {
        Self::staged(files, MODEL, model.shown(""))
    }

    pub fn conformance(profile: Profile, files: &SailFiles) -> Self {
        let unit = Self::staged(files, TESTS, String::new());
        if files.first.ends_with(".sail_project") { unit } else { unit.with_project(profile) }
    }

    pub fn runner(profile: Profile) -> Self {
        let mut unit = Self::generated(profile, "runner.sail", Blob::new(runner_input::runner(profile)));
        let (name, text) = runner_input::RUNNER_HEADER;
        unit.headers.insert(name.into(), Source { path: name.into(), blob: Blob::new(text) });
        unit
    }

    /// Every driver has the same name here, so that equal programs share their work.
    pub(super) fn driver(profile: Profile, text: Blob) -> Self {
        Self::generated(profile, "driver.sail", text)
    }

    fn generated(profile: Profile, name: &str, text: Blob) -> Self {
        let files = SailFiles { first: name.into(), sources: [(name.into(), text)].into(), ..SailFiles::default() };
        Self::staged(&files, "", String::new()).with_project(profile)
    }

    fn staged(files: &SailFiles, folder: &'static str, shown_folder: String) -> Self {
        let source = |(name, blob): (&String, &Blob)| (format!("{folder}{name}"), blob.clone());
        let header = |(name, blob): (&String, &Blob)| {
            let path = format!("{shown_folder}{}", files.header_paths[name]);
            (name.clone(), Source { path, blob: blob.clone() })
        };
        let sources = files.sources.iter().map(source).collect();
        let headers = files.headers.iter().map(header).collect();
        Self { folder, shown_folder, project: format!("{folder}{}", files.first), sources, headers }
    }

    /// For a unit that starts from a source: adds a project file that lists it.
    fn with_project(mut self, profile: Profile) -> Self {
        self.sources.insert(GENERATED_PROJECT.into(), Blob::new(driver::project(profile, &self.project)));
        Self { project: GENERATED_PROJECT.into(), ..self }
    }

    pub(super) fn is_model(&self) -> bool {
        self.folder == MODEL
    }

    /// A path in the scratch folder as the user knows it, if it is in this unit's folder.
    pub(super) fn shown(&self, staged: &str) -> Option<String> {
        Some(format!("{}{}", self.shown_folder, staged.strip_prefix(self.folder)?))
    }

    /// Each file's name in the scratch folder, and to the user.
    pub(super) fn names(&self) -> Vec<(String, String)> {
        let listed = self.sources.keys().filter(|name| *name != GENERATED_PROJECT);
        let sources = listed.filter_map(|name| Some((name.clone(), self.shown(name)?)));
        sources.chain(self.headers.iter().map(|(name, header)| (name.clone(), header.path.clone()))).collect()
    }
}
