//! A Sail project with its files, laid out for a scratch folder.

use std::collections::BTreeMap;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Owner, SourceName, Stage};
use hackbuild_engine::publish::File;
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::{driver, runner_input};
use hackbuild_project::{Model, Origin, SailFiles, Source};
use serde::Serialize;

use crate::environment::{Context, Environment, Handle, StageInfo, UNCACHED_STAGE};
use crate::result::Stopped;

/// The folders of the scratch folder that hold the model and the user's conformance tests. The C
/// names files by these paths, so they are the same in every checkout.
pub(crate) const MODEL: &str = "model/";
pub(crate) const TESTS: &str = "project/";

const GENERATED_PROJECT: &str = "main.sail_project";
const DRIVER: &str = "driver.sail";
const RUNNER: &str = "runner.sail";
const RECORD: &str = "record.sail";

#[derive(Clone, Serialize)]
pub struct SailUnit {
    /// The subfolder of the scratch folder that holds the user's files. Reports replace it with
    /// `shown_folder`.
    folder: &'static str,
    shown_folder: String,
    /// The project file and the sources are named by their paths in the scratch folder.
    pub(crate) project: String,
    pub(crate) sources: BTreeMap<String, Blob>,
    /// The C headers, by the names under which the C includes them.
    pub(crate) headers: BTreeMap<String, Source>,
    /// See [`SailFiles::maps_reads`].
    pub(crate) maps_reads: bool,
}

impl SailUnit {
    pub fn model(model: &Model, files: &SailFiles) -> Self {
        Self {
            maps_reads: files.maps_reads(),
            ..Self::staged(files, MODEL, model.shown(""), model.file_origin())
        }
    }

    pub fn conformance(profile: Profile, files: &SailFiles) -> Self {
        let unit = Self::staged(files, TESTS, String::new(), Origin::Project);
        if files.first.ends_with(".sail_project") {
            unit
        } else {
            unit.with_project(profile, &[])
        }
    }

    pub fn runner(profile: Profile, sail: BundledSail) -> Self {
        Self::generated(RUNNER, Blob::new(runner_input::runner(profile, sail)))
            .with_project(profile, &[])
            .with_header("harness", runner_input::RUNNER_HEADER, sail)
    }

    /// Returns the unit that describes the ALU and the CPU as chips.
    pub(crate) fn circuits(sail: BundledSail) -> Self {
        Self::generated(
            "circuits.sail",
            Blob::new(sail.text("harness/circuits.sail")),
        )
        .with_project(Profile::COURSE, &[])
    }

    /// Returns the units of the VM's model and of its runner.
    pub(crate) fn vm_runner(sail: BundledSail) -> [Self; 2] {
        let file = |name: &str| (name.into(), Blob::new(sail.text(&format!("vm/{name}"))));
        let files = SailFiles {
            first: "vm.sail_project".into(),
            sources: [file("vm.sail_project"), file("vm.sail")].into(),
            ..SailFiles::default()
        };
        let model = Self::staged(&files, MODEL, String::new(), Origin::BuiltIn);
        let mut runner = Self::generated(RUNNER, Blob::new(runner_input::vm_runner(sail)));
        let project = format!("vm_runner {{\n  requires vm\n  files {RUNNER}\n}}\n");
        runner.project = GENERATED_PROJECT.into();
        runner
            .sources
            .insert(GENERATED_PROJECT.into(), Blob::new(project));
        [
            model.with_header("vm", "vm_memory.h", sail),
            runner
                .with_header("harness", runner_input::RUNNER_HEADER, sail)
                .with_header("harness", "vm_runner.h", sail),
        ]
    }

    /// Adds the C header `name` from a `folder` of the bundled Sail.
    fn with_header(mut self, folder: &str, name: &str, sail: BundledSail) -> Self {
        let text = Blob::new(sail.text(&format!("{folder}/{name}")));
        self.headers
            .insert(name.into(), Source::new(Origin::BuiltIn, name, text));
        self
    }

    /// Returns the unit for a program's driver. Every driver gets the same file name, so that
    /// identical programs have the same key.
    pub(crate) fn driver(profile: Profile, text: Blob, sail: BundledSail) -> Self {
        let mut unit = Self::generated(DRIVER, text);
        unit.sources.insert(RECORD.into(), Blob::new(sail.record()));
        unit.with_project(profile, &[RECORD])
    }

    /// Returns a unit that executes each of `words` once, and prints the index of each word that is
    /// illegal.
    pub fn trying(profile: Profile, words: impl Iterator<Item = u32>, sail: BundledSail) -> Self {
        let call = |(index, word)| {
            format!(
                "  driver_try({}, \"undecoded {index}\");\n",
                profile.hex(word)
            )
        };
        let calls: String = words.enumerate().map(call).collect();
        let text = format!(
            "{}\nfunction main() -> unit = {{\n{calls}}}\n",
            sail.text("harness/try.sail")
        );
        Self::generated("mnemonics.sail", Blob::new(text)).with_project(profile, &[])
    }

    fn generated(name: &str, text: Blob) -> Self {
        let files = SailFiles {
            first: name.into(),
            sources: [(name.into(), text)].into(),
            ..SailFiles::default()
        };
        Self::staged(&files, "", String::new(), Origin::Generated)
    }

    fn staged(
        files: &SailFiles,
        folder: &'static str,
        shown_folder: String,
        origin: Origin,
    ) -> Self {
        let source = |(name, blob): (&String, &Blob)| (format!("{folder}{name}"), blob.clone());
        let header = |(name, blob): (&String, &Blob)| {
            let path = format!("{shown_folder}{}", files.header_paths[name]);
            (name.clone(), Source::new(origin, path, blob.clone()))
        };
        let sources = files.sources.iter().map(source).collect();
        let headers = files.headers.iter().map(header).collect();
        Self {
            folder,
            shown_folder,
            project: format!("{folder}{}", files.first),
            sources,
            headers,
            maps_reads: false,
        }
    }

    /// Adds a project file to a unit that starts from a single source file. The project lists the
    /// files `before`, and then that source.
    fn with_project(mut self, profile: Profile, before: &[&str]) -> Self {
        let project = driver::project(profile, &[before, &[&self.project]].concat());
        self.sources
            .insert(GENERATED_PROJECT.into(), Blob::new(project));
        Self {
            project: GENERATED_PROJECT.into(),
            ..self
        }
    }

    /// Plans a node whose output is this unit.
    pub fn plan(self, owner: &Owner) -> Handle<Self> {
        Handle::new(owner, self, ())
    }

    pub(crate) fn is_driver(&self) -> bool {
        self.folder.is_empty() && self.sources.contains_key(DRIVER)
    }

    /// Returns the C headers, by the names under which the C includes them.
    pub(crate) fn header_files(&self) -> Vec<File> {
        self.headers
            .iter()
            .map(|(name, header)| File::plain(name.clone(), header.blob.clone()))
            .collect()
    }

    pub(crate) fn is_model(&self) -> bool {
        self.folder == MODEL
    }

    /// Converts a path in the scratch folder to the path that the user knows. Returns `None` if the
    /// path is not in this unit's folder.
    pub(crate) fn shown(&self, staged: &str) -> Option<String> {
        Some(format!(
            "{}{}",
            self.shown_folder,
            staged.strip_prefix(self.folder)?
        ))
    }

    /// Returns each file's path in the scratch folder, with the path that the user knows.
    pub(crate) fn names(&self) -> Vec<(String, String)> {
        let listed = self
            .sources
            .keys()
            .filter(|name| *name != GENERATED_PROJECT);
        let sources = listed.filter_map(|name| Some((name.clone(), self.shown(name)?)));
        sources
            .chain(
                self.headers
                    .iter()
                    .map(|(name, header)| (name.clone(), header.path.clone())),
            )
            .collect()
    }
}

/// A unit is also a stage, whose output is the unit itself.
impl Stage<Environment> for SailUnit {
    type Inputs = ();
    type Output = Self;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        self.names()
            .into_iter()
            .map(|(in_key, shown)| SourceName { in_key, shown })
            .collect()
    }

    fn run(&self, _: (), _: &Context) -> Result<Self, Stopped> {
        Ok(self.clone())
    }
}
