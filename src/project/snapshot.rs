//! The project, its model and its tests, as they were at one moment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Model, Project, Test, Usage};
use crate::hack::profile::Profile;

/// Which tests to build.
#[derive(Clone)]
pub struct Selection {
    pub targets: Vec<PathBuf>,
    pub profiles: Vec<Profile>,
    /// How many, and the seed.
    pub sample: Option<(usize, u64)>,
}

/// The project as it was at one moment. Clones share what has been read.
#[derive(Clone)]
pub struct Snapshot {
    pub project: Arc<Project>,
    pub model: Arc<Model>,
    pub tests: Arc<Vec<Test>>,
    /// How many tests the sample was drawn from, and its seed.
    pub sampled: Option<(usize, u64)>,
    /// What the user should know of how it was read.
    pub notes: Arc<[String]>,
}

impl Snapshot {
    pub fn take(here: &Path, selection: &Selection) -> Result<Self, Usage> {
        let project = Project::find(here)?;
        let model = Model::of(&project)?;
        let mut tests = project.tests(&selection.targets, &selection.profiles)?;
        let sampled = selection.sample.map(|(_, seed)| (tests.len(), seed));
        if let Some((size, seed)) = selection.sample {
            // Drawing by name gives the same sample on every machine and in every release.
            tests.sort_by_cached_key(|test| crate::digest::Digest::of(format!("{seed} {}", test.id).as_bytes()));
            tests.truncate(size);
        }
        Ok(Self { sampled, ..Self::new(project, model, tests) })
    }

    pub fn new(project: Project, model: Model, tests: Vec<Test>) -> Self {
        let files = Profile::ALL.into_iter().flat_map(|profile| model.files(profile));
        let notes: BTreeSet<_> = files.flat_map(|files| files.notes.clone()).collect();
        let notes = notes.into_iter().collect();
        Self { project: project.into(), model: model.into(), tests: tests.into(), sampled: None, notes }
    }
}
