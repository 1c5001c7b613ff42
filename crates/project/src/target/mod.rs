//! A *target* is a file that discovery found. A *test* is a target, or one of its cases, under one
//! profile.

mod inputs;
mod scope;
mod test;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hackbuild_chips::standard;
use hackbuild_formats::profile::Profile;

pub use self::inputs::Inputs;
pub(crate) use self::scope::Scope;
pub use self::test::Test;
use crate::frontend::{Translation, serving};
use crate::lookup::{SourceSummary, has_extension};
use crate::parse_tree::class_and_analyzers;
use crate::spec_tests::SPEC;
use crate::walk::Located;
use crate::{CONFIG_FILE, Project, Reader, SpecTest};

/// The folder in which the course's software describes its own chips.
const BUILT_IN_CHIPS: &str = "builtInChips";
pub(crate) const PROGRAMS: &str = "programs";
pub(crate) const CONFORMANCE: &str = "tests/sail";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file `programs/*.asm`, which is known by its name and must have a description.
    Program,
    /// Any other `.asm` file.
    Assembly,
    /// An `.asm` file on which the user's assembler is tested.
    AssemblerInput,
    Image,
    Script,
    /// A `.cases` file.
    Cases,
    /// A program that is played and not tested. A frontend may make the program.
    Played,
    /// A VM program without a script. The target's real path is a `.vm` or `.jack` file of the
    /// program. If the user named a folder such as `Pong`, the real path is `Pong/Pong`, which need
    /// not exist.
    Vm {
        is_played: bool,
    },
    /// An `.xml` file that the user's analyzer should write for the Jack class beside it.
    ParseTree,
    /// An `.hdl` file. A chip that the course specifies has one case, which is its specification test.
    Chip,
    /// A specification test of a frontend. No file exists at the target's path.
    Spec,
    /// A `.sail` file. It has a profile if it is in the folder of that profile.
    Conformance(Option<Profile>),
}

/// A file that holds tests. Its inputs are loaded on first use, and a clone shares the inputs that
/// were loaded before it was made.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// The path from the project root, as reports show it.
    pub shown: String,
    pub kind: Kind,
    /// The same path with no link above its last component.
    pub(crate) real: PathBuf,
    /// For a conformance test, the path from the root of the `.sail_project` file that lists its
    /// files.
    pub(crate) project_file: Option<String>,
    pub(crate) obstacle: Option<Obstacle>,
    /// The summary of an `.asm`, `.cases` or `.sail` file, if discovery could read the file.
    pub(crate) summary: Option<SourceSummary>,
    /// The tests that were selected, unless all were. Each is the index of a case, or `None` for
    /// the file itself.
    pub(crate) chosen: Option<BTreeSet<Option<usize>>>,
    pub(crate) spec_test: Option<Arc<SpecTest>>,
    scope: Arc<Scope>,
    inputs: OnceLock<Result<Arc<Inputs>, String>>,
}

/// A reason why a target is an error, whatever its content is.
#[derive(Clone)]
pub(crate) enum Obstacle {
    /// The target is a folder that cannot be searched, and stands for any tests in that folder. The
    /// text is the cause.
    Unsearchable(String),
    /// The target is a conformance test of the profile with this name, which is not defined.
    UnknownProfile(String),
    /// The target belongs with a model that is not in use. The text tells the user what to do.
    OtherModel(String),
}

impl Target {
    /// Returns `None` if the file's extension is not that of any kind of test.
    pub(crate) fn new(project: &Project, file: Located, scope: &Arc<Scope>) -> Option<Self> {
        let mut target = Self::of_kind(project, file, Kind::Assembly, scope);
        let path = &target.path;
        let folder = target
            .shown
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder);
        let plain_name = path
            .file_name()?
            .to_str()
            .is_some_and(|name| !name.starts_with('.'));
        target.kind = if has_extension(path, "asm") {
            if folder == PROGRAMS && plain_name {
                Kind::Program
            } else {
                Kind::Assembly
            }
        } else if has_extension(path, "hack") {
            Kind::Image
        } else if has_extension(path, "tst") {
            Kind::Script
        } else if has_extension(path, "cases") {
            Kind::Cases
        } else if has_extension(path, "hdl") {
            Kind::Chip
        } else if has_extension(path, "sail") {
            Kind::Conformance(None)
        } else if has_extension(path, "xml") && target.has_analyzer(&project.reader) {
            Kind::ParseTree
        } else {
            return None;
        };
        if target.kind == Kind::Chip {
            let is_of_simulator = target
                .real
                .parent()
                .is_some_and(|folder| folder.ends_with(BUILT_IN_CHIPS));
            let is_specified =
                standard::named(target.stem()).is_some_and(|chip| chip.has_specification());
            target.summary = (is_specified && !is_of_simulator).then(|| SourceSummary {
                has_assertions: false,
                is_standard: true,
                cases: vec![SPEC.into()],
                profiles: None,
            });
        } else if matches!(target.kind, Kind::Program | Kind::Assembly | Kind::Cases) {
            target.summary = project
                .reader
                .summary(&target.real, scope.found.then_some(&scope.allowed()))
                .ok();
        }
        Some(target)
    }

    /// Finds the properties of a `.sail` file that is in no profile's folder.
    pub(crate) fn read_properties(&mut self, reader: &Reader) {
        if self.kind == Kind::Conformance(None) {
            self.summary = self
                .read_conformance(reader)
                .ok()
                .as_ref()
                .map(SourceSummary::of_sail);
        }
    }

    pub(crate) fn of_kind(
        project: &Project,
        Located { path, real }: Located,
        kind: Kind,
        scope: &Arc<Scope>,
    ) -> Self {
        let shown = project.shown(&path);
        Self {
            path,
            shown,
            kind,
            real,
            project_file: None,
            obstacle: None,
            summary: None,
            chosen: None,
            spec_test: None,
            scope: scope.clone(),
            inputs: OnceLock::new(),
        }
    }

    pub(crate) fn unsearchable(
        project: &Project,
        folder: Located,
        kind: Kind,
        why: &std::io::Error,
    ) -> Self {
        let shown = project.shown_folder(&folder.path);
        let obstacle = Some(Obstacle::Unsearchable(why.to_string()));
        Self {
            shown,
            obstacle,
            ..Self::of_kind(
                project,
                folder,
                kind,
                &Scope::found_in(project, &project.root),
            )
        }
    }

    /// Returns the file that an editor should open for this target. A specification test has no file
    /// of its own, and is turned on in the configuration.
    pub fn file_to_open(&self) -> PathBuf {
        match self.kind {
            Kind::Spec => self.scope.root.join(CONFIG_FILE),
            _ => self.path.clone(),
        }
    }

    /// Returns the file's name without its extension.
    pub fn stem(&self) -> &str {
        let name = self.shown.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Makes the target a test of the user's assembler, if an assembler serves the file and
    /// the file has no checks of its own.
    pub(crate) fn offer_to_assembler(&mut self) {
        let paths = std::slice::from_ref(&self.shown);
        let has_assembler = || !serving(&self.scope.frontends, ["asm", "hack"], paths).is_empty();
        if self.obstacle.is_none() && self.is_plain() && has_assembler() {
            self.kind = Kind::AssemblerInput;
        }
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.kind == Kind::Assembly && self.summary.as_ref().is_some_and(SourceSummary::is_plain)
    }

    /// Returns the names of the file's cases, as discovery found them.
    pub fn cases(&self) -> &[String] {
        self.summary.as_ref().map_or(&[], |summary| &summary.cases)
    }

    /// Returns the index of each case that is a test. `None` comes first if the file itself is a
    /// test too.
    fn parts(&self) -> Vec<Option<usize>> {
        if let Some(chosen) = &self.chosen {
            return chosen.iter().copied().collect();
        }
        let has_assertions = self.kind != Kind::Cases
            && self
                .summary
                .as_ref()
                .is_some_and(|found| found.has_assertions);
        let mut parts = Vec::new();
        if has_assertions || self.cases().is_empty() {
            parts.push(None);
        }
        parts.extend((0..self.cases().len()).map(Some));
        parts
    }

    /// Adds the tests that were selected in `other`, which must be a target for the same file.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.chosen = Some(self.parts().into_iter().chain(other.parts()).collect());
    }

    /// Returns whether a frontend would make this assembly file again, which means that the file is
    /// left over from a run by hand.
    pub(crate) fn is_left_over(&self, reader: &Reader) -> bool {
        matches!(self.kind, Kind::Assembly | Kind::Played) && self.translation(reader).is_some()
    }

    /// Returns the run of a frontend that would make the program of this target's name.
    pub(crate) fn translation(&self, reader: &Reader) -> Option<Translation> {
        let allowed = self.scope.allowed();
        self.beside(reader, &allowed).assembly(self.stem()).ok()?
    }

    fn has_analyzer(&self, reader: &Reader) -> bool {
        let allowed = self.scope.allowed();
        class_and_analyzers(self.beside(reader, &allowed), self.stem()).is_some()
    }

    pub(crate) fn was_found_by_search(&self) -> bool {
        self.scope.found
    }

    /// Returns whether a search keeps this target. An `.asm` file needs an assertion or a case. An
    /// unreadable file might have either, so it is kept and reported as an error.
    pub(crate) fn is_a_test(&self) -> bool {
        match self.kind {
            Kind::Program
            | Kind::Script
            | Kind::Cases
            | Kind::AssemblerInput
            | Kind::ParseTree
            | Kind::Spec => true,
            Kind::Assembly => self.may_have_checks(),
            Kind::Chip => !self.cases().is_empty(),
            Kind::Image | Kind::Played | Kind::Vm { .. } | Kind::Conformance(_) => false,
        }
    }

    /// Returns whether the file has an assertion or a case, or could not be read.
    pub(crate) fn may_have_checks(&self) -> bool {
        match &self.summary {
            Some(summary) => summary.has_assertions || !summary.cases.is_empty(),
            None => true,
        }
    }
}
