//! The project, its model and its tests, as they were at one moment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::bundled::BundledSail;

use super::discover::Discovered;
use super::file_system::{Disk, Overlay};
use super::frontend;
use super::model::Model;
use super::names::tests_of;
use super::packages::refuse_foreign;
use super::read_once::ReadOnce;
use super::reader::Reader;
use super::root::Project;
use super::target::{Kind, Test};
use super::usage::Usage;

/// The user's choice of the tests to build.
#[derive(Clone)]
pub struct Selection {
    pub targets: Vec<PathBuf>,
    /// The arguments of `--profile`. If there are none, every profile is used, except that standard
    /// assembly outside `programs/` runs only on the profile for scripts.
    pub profiles: Vec<String>,
    /// The size and the seed of a random sample of the tests.
    pub sample: Option<(usize, u64)>,
    pub purpose: Purpose,
    /// The argument of `--library`, which overrides the library of `hackbuild.toml`.
    pub library: Option<PathBuf>,
    /// Whether a VM program that has no script runs on the VM even if there is a translator.
    pub forces_vm: bool,
    /// Whether the specification tests are left out.
    pub skips_spec: bool,
}

/// The command's purpose, which decides what a TARGET argument stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A plain `.asm` file stands for the scripts that load it, and for a test of the user's
    /// assembler if there is one.
    Testing,
    /// A file stands for itself, and a folder of VM code or Jack for its program.
    Running,
    /// A script, a `.vm` file or a folder stands for the program of its name.
    Playing,
}

impl Selection {
    pub fn new(targets: Vec<PathBuf>, profiles: Vec<String>) -> Self {
        Self {
            targets,
            profiles,
            sample: None,
            purpose: Purpose::Testing,
            library: None,
            forces_vm: false,
            skips_spec: false,
        }
    }
}

/// The project as it was at one moment. Clones share what has been read.
#[derive(Clone)]
pub struct Snapshot {
    pub project: Arc<Project>,
    pub model: Arc<Model>,
    pub tests: Arc<Vec<Test>>,
    /// The number of tests from which the sample was drawn, and the sample's seed.
    pub sampled: Option<(usize, u64)>,
    /// Notes for the user about how the project was read.
    pub notes: Arc<[String]>,
}

impl Snapshot {
    /// Finds the project that contains `here`, which must be canonical, and discovers its tests. No
    /// test is loaded yet. Within a memory limit, the snapshot reads each file only once.
    pub fn take(here: &Path, selection: &Selection, sail: BundledSail) -> Result<Self, Usage> {
        Self::take_with(&Reader::new(ReadOnce::new(Disk)), here, selection, sail)
    }

    /// Works like [`Self::take`], but as if each file of `overlay` had been saved. Each path in
    /// `overlay` is absolute, or relative to `here`.
    pub fn read(
        here: &Path,
        selection: &Selection,
        sail: BundledSail,
        overlay: &[(PathBuf, Vec<u8>)],
    ) -> Result<Self, Usage> {
        let disk = Reader::of_disk();
        let files = overlay
            .iter()
            .map(|(path, bytes)| (disk.locate(here, here.join(path)).path, Blob::new(bytes)));
        Self::take_with(
            &Reader::new(ReadOnce::new(Overlay::from_iter(files))),
            here,
            selection,
            sail,
        )
    }

    pub fn take_with(
        reader: &Reader,
        here: &Path,
        selection: &Selection,
        sail: BundledSail,
    ) -> Result<Self, Usage> {
        let mut project = Project::find_with(reader, here)?;
        project.forces_vm = selection.forces_vm;
        if let Some(folder) = &selection.library {
            project.config.vm.library = Some(here.join(folder));
        }
        let model = Model::of(&project, sail)?;
        let profiles = project.config.profiles.select(&selection.profiles)?;
        let Discovered {
            mut targets,
            mut notes,
        } = project.discover(&selection.targets, &profiles, selection.purpose)?;
        if selection.skips_spec {
            targets.retain(|target| !matches!(target.kind, Kind::Spec | Kind::Chip));
        }
        notes.extend(frontend::notes(&project, &targets));
        notes.extend(refuse_foreign(&project, &model, &mut targets));
        let mut tests = tests_of(&project, targets, &profiles, !selection.profiles.is_empty());
        let sampled = selection.sample.map(|(_, seed)| (tests.len(), seed));
        if let Some((size, seed)) = selection.sample {
            // Drawing by name gives the same sample on every machine and in every release.
            tests.sort_by_cached_key(|test| Digest::of(format!("{seed} {}", test.id).as_bytes()));
            tests.truncate(size);
        }
        let snapshot = Self::new(project, model, tests);
        Ok(Self {
            sampled,
            notes: snapshot.notes.iter().cloned().chain(notes).collect(),
            ..snapshot
        })
    }

    pub fn new(project: Project, model: Model, tests: Vec<Test>) -> Self {
        let files = model.profiles().flat_map(|profile| model.files(profile));
        let mut notes: BTreeSet<_> = files.flat_map(|files| files.notes.clone()).collect();
        notes.extend(model.notes_on_properties());
        let notes = notes.into_iter().collect();
        Self {
            project: project.into(),
            model: model.into(),
            tests: tests.into(),
            sampled: None,
            notes,
        }
    }
}
