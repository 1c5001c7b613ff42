//! A file to be tested, and a test: that file under one profile.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::config::CONFIG_FILE;
use super::frontend::{Folder, Frontends};
use super::left_over::NestedConfig;
use super::lookup::{Traits, has_extension};
use super::profiles::Profiles;
use super::reader::Reader;
use super::root::Project;
use super::script_files::{CaseFiles, LoadedProgram, ScriptFiles};
use super::source::{Source, read_sail};
use super::walk::Located;
use crate::load_error::{LoadError, SkipReason};
use hackbuild_formats::image;
use hackbuild_formats::profile::Profile;
use hackbuild_toolchain::includes::SailFiles;

pub(super) const PROGRAMS: &str = "programs";
pub(super) const CONFORMANCE: &str = "tests/sail";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `programs/*.asm`: it has a name, and must have a description.
    Program,
    /// Any other `.asm` file.
    Assembly,
    /// An `.asm` file on which the user's assembler is tested.
    AssemblerInput,
    Image,
    Script,
    /// A `.cases` file.
    Cases,
    /// A program that is only to be played. A frontend may make it.
    Played,
    /// A `.sail` file, which has one profile if it is in that profile's folder.
    Conformance(Option<Profile>),
}

/// A clone has the inputs that were read, if they were.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// `path` from the project root.
    pub shown: String,
    pub kind: Kind,
    /// `path`, with no link above its last name.
    pub(super) real: PathBuf,
    /// From the root, the `.sail_project` file that says what a conformance test is made of.
    pub(super) project_file: Option<String>,
    pub(super) obstacle: Option<Obstacle>,
    /// Of an `.asm`, `.cases` or `.sail` file that could be read when it was found.
    pub(super) traits: Option<Traits>,
    /// Which of its tests are wanted, if not all: the index of each case, and `None` for the file itself.
    pub(super) chosen: Option<BTreeSet<Option<usize>>>,
    scope: Arc<Scope>,
    inputs: OnceLock<Result<Arc<Inputs>, String>>,
}

pub enum Inputs {
    Program(Source),
    Script(ScriptFiles),
    Cases(CaseFiles),
    /// With what the user's assembler makes of it, or else the verdict.
    Assembler(Source, Result<LoadedProgram, LoadError>),
    Played(Result<LoadedProgram, LoadError>),
    Conformance(SailFiles),
}

impl Inputs {
    /// The file that has the test in it, unless that is Sail.
    pub fn own_source(&self) -> Option<&Source> {
        match self {
            Self::Program(source) | Self::Assembler(source, _) => Some(source),
            Self::Script(ScriptFiles { source, .. }) | Self::Cases(CaseFiles { source, .. }) => {
                Some(source)
            }
            Self::Played(_) | Self::Conformance(_) => None,
        }
    }

    /// The other files that it runs.
    pub fn loaded(&self) -> impl Iterator<Item = &Source> {
        let programs: Vec<_> = match self {
            Self::Script(ScriptFiles {
                runnable: Ok(runnable),
                ..
            }) => runnable.programs.values().collect(),
            Self::Cases(CaseFiles {
                runnable: Ok((program, _)),
                ..
            }) => vec![program],
            _ => Vec::new(),
        };
        programs.into_iter().filter_map(LoadedProgram::file)
    }
}

/// Why a target is an error, whatever it holds.
#[derive(Clone)]
pub(super) enum Obstacle {
    /// It is a folder that cannot be searched, for this reason. It stands for the tests that may be in it.
    Unsearchable(String),
    /// It is a conformance test of the profile of this name, which is not defined.
    UnknownProfile(String),
    /// It belongs with a model that is not in use. The text says what to do.
    OtherModel(String),
}

/// What the targets of one argument may read, and with what.
pub(super) struct Scope {
    reader: Reader,
    root: PathBuf,
    frontends: Frontends,
    profiles: Profiles,
    /// The folder that the user named to reach them.
    folder: PathBuf,
    /// Whether they were found rather than named, so that a link must not lead elsewhere.
    found: bool,
    is_in_suite: bool,
}

impl Scope {
    pub fn found_in(project: &Project, folder: &Path) -> Arc<Self> {
        Arc::new(Self {
            found: true,
            ..Self::new(project, folder)
        })
    }

    pub fn named_in(project: &Project, folder: &Path) -> Arc<Self> {
        Arc::new(Self::new(project, folder))
    }

    fn new(project: &Project, folder: &Path) -> Self {
        let reader = project.reader.without_recording();
        Self {
            reader,
            root: project.root.clone(),
            frontends: project.frontends().clone(),
            profiles: project.config.profiles.clone(),
            folder: folder.into(),
            found: false,
            is_in_suite: project.supplied_folder().is_some(),
        }
    }

    fn allowed(&self) -> [&Path; 2] {
        [&self.root, &self.folder]
    }
}

impl Target {
    /// `None` if hackbuild has no use for such a file.
    pub(super) fn new(project: &Project, file: Located, scope: &Arc<Scope>) -> Option<Self> {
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
        } else if has_extension(path, "sail") {
            Kind::Conformance(None)
        } else {
            return None;
        };
        if matches!(target.kind, Kind::Program | Kind::Assembly | Kind::Cases) {
            target.traits = project
                .reader
                .traits(&target.real, scope.found.then_some(&scope.allowed()))
                .ok();
        }
        Some(target)
    }

    /// Finds the properties of a `.sail` file that is in no profile's folder.
    pub(super) fn read_properties(&mut self, reader: &Reader) {
        if self.kind == Kind::Conformance(None) {
            self.traits = self
                .read_conformance(reader)
                .ok()
                .as_ref()
                .map(Traits::of_sail);
        }
    }

    pub(super) fn of_kind(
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
            traits: None,
            chosen: None,
            scope: scope.clone(),

            inputs: OnceLock::new(),
        }
    }

    pub(super) fn unsearchable(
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

    /// The same target, with nothing read yet.
    pub fn afresh(&self) -> Self {
        Self {
            inputs: OnceLock::new(),
            ..self.clone()
        }
    }

    /// The same target, with its inputs as `reader` gives them now.
    pub fn read_with(&self, reader: &Reader) -> Self {
        Self {
            inputs: self.read(reader).map(Arc::new).into(),
            ..self.afresh()
        }
    }

    /// Whether it holds its inputs. Finding a target leaves it unread.
    pub fn is_read(&self) -> bool {
        self.inputs.get().is_some()
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> &str {
        let name = self.shown.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Its files as they were when first asked for, so that every profile and both engines see the same bytes.
    pub fn inputs(&self) -> Result<&Inputs, &str> {
        self.shared_inputs().map(Arc::as_ref)
    }

    pub(super) fn shared_inputs(&self) -> Result<&Arc<Inputs>, &str> {
        let inputs = self
            .inputs
            .get_or_init(|| self.read(&self.scope.reader).map(Arc::new));
        inputs.as_ref().map_err(String::as_str)
    }

    fn read(&self, reader: &Reader) -> Result<Inputs, String> {
        if let Some(obstacle) = &self.obstacle {
            return Err(self.explain(obstacle));
        }
        let allowed = self.scope.allowed();
        let source = || {
            Source::read(
                reader,
                &self.real,
                self.shown.clone(),
                self.scope.found.then_some(&allowed),
            )
        };
        Ok(match self.kind {
            Kind::Program | Kind::Assembly | Kind::Image => Inputs::Program(source()?),
            Kind::AssemblerInput => {
                let folder = self.real.parent().unwrap_or(&self.scope.root);
                let nested = NestedConfig::around(reader, &self.scope.root, folder);
                if let Some(nested) =
                    nested.filter(|nested| nested.has_assembler() && !self.scope.is_in_suite)
                {
                    let advice = nested.advice(&self.scope.root);
                    return Err(format!(
                        "the assembler for {} does not run, because {advice}",
                        self.shown
                    ));
                }
                let source = source()?;
                let theirs = LoadedProgram::of_assembler(&source, &self.scope.frontends);
                Inputs::Assembler(source, theirs)
            }
            Kind::Script => {
                Inputs::Script(ScriptFiles::read(source()?, self.beside(reader, &allowed)))
            }
            Kind::Cases => Inputs::Cases(CaseFiles::read(source()?, self.beside(reader, &allowed))),
            Kind::Played => Inputs::Played(LoadedProgram::played(
                &self.real,
                self.beside(reader, &allowed),
            )),
            Kind::Conformance(_) => Inputs::Conformance(self.read_conformance(reader)?),
        })
    }

    fn beside<'a>(&'a self, reader: &'a Reader, allowed: &'a [&'a Path]) -> Folder<'a> {
        let Scope {
            ref root,
            ref frontends,
            is_in_suite,
            ..
        } = *self.scope;
        Folder {
            reader,
            frontends,
            root,
            allowed,
            folder: self.real.parent().unwrap_or(root),
            is_in_suite,
        }
    }

    /// Makes it a test of the user's assembler, if there is one and the file is no test by itself.
    pub(super) fn offer_to_assembler(&mut self) {
        let has_assembler = self
            .scope
            .frontends
            .iter()
            .any(|frontend| frontend.is_assembler());
        if has_assembler && self.obstacle.is_none() && self.is_plain() {
            self.kind = Kind::AssemblerInput;
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.kind == Kind::Assembly && self.traits.as_ref().is_some_and(Traits::is_plain)
    }

    /// The names of its cases, as they were when it was found.
    pub fn cases(&self) -> &[String] {
        self.traits.as_ref().map_or(&[], |traits| &traits.cases)
    }

    /// The index of each case that is a test, after `None` if the file is one by itself.
    fn parts(&self) -> Vec<Option<usize>> {
        if let Some(chosen) = &self.chosen {
            return chosen.iter().copied().collect();
        }
        let has_assertions = self.kind != Kind::Cases
            && self
                .traits
                .as_ref()
                .is_some_and(|found| found.has_assertions);
        let itself = (has_assertions || self.cases().is_empty()).then_some(None);
        itself
            .into_iter()
            .chain((0..self.cases().len()).map(Some))
            .collect()
    }

    /// Takes on the tests that are wanted of `other`, which is the same file.
    pub(super) fn merge(&mut self, other: &Self) {
        self.chosen = Some(self.parts().into_iter().chain(other.parts()).collect());
    }

    /// Whether it is assembly that a frontend would make afresh, and so is left over from a run by hand.
    pub(super) fn is_left_over(&self, reader: &Reader) -> bool {
        let allowed = self.scope.allowed();
        matches!(self.kind, Kind::Assembly | Kind::Played)
            && matches!(
                self.beside(reader, &allowed).assembly(self.stem()),
                Ok(Some(_))
            )
    }

    fn explain(&self, obstacle: &Obstacle) -> String {
        let shown = &self.shown;
        match obstacle {
            Obstacle::Unsearchable(why) => format!("cannot search {shown} for tests: {why}"),
            Obstacle::UnknownProfile(name) => {
                format!(
                    "{shown} is a test of the profile {name}, and {CONFIG_FILE} has no [profile.{name}]"
                )
            }
            Obstacle::OtherModel(advice) => format!("{shown} belongs with another model: {advice}"),
        }
    }

    pub(super) fn read_conformance(&self, reader: &Reader) -> Result<SailFiles, String> {
        if self
            .path
            .strip_prefix(&self.scope.root)
            .is_ok_and(|way| way.to_str().is_none())
        {
            return Err(format!(
                "the path of {} is not UTF-8, so Sail cannot be given it",
                self.shown
            ));
        }
        let files = read_sail(
            reader,
            &self.scope.root,
            self.project_file.as_ref().unwrap_or(&self.shown),
        )?;
        if !files.sources.contains_key(&self.shown) {
            return Err(format!(
                "{} does not list {}, which is the test",
                files.first, self.shown
            ));
        }
        Ok(files)
    }

    /// Whether a search takes it. An `.asm` file needs an assertion or a case; one that cannot be read might have had some, so it
    /// is taken, and is an error.
    pub(super) fn is_a_test(&self) -> bool {
        match self.kind {
            Kind::Program | Kind::Script | Kind::Cases | Kind::AssemblerInput => true,
            Kind::Assembly => self.may_have_checks(),
            Kind::Image | Kind::Played | Kind::Conformance(_) => false,
        }
    }

    /// Returns whether the file has an assertion or a case, or could not be read.
    pub(super) fn may_have_checks(&self) -> bool {
        match &self.traits {
            Some(summary) => summary.has_assertions || !summary.cases.is_empty(),
            None => true,
        }
    }

    /// The profiles that it can run under, best first, if it is to run under just one. An image is read to tell.
    fn one_of(&self) -> Option<Vec<Profile>> {
        let Profiles { all, for_scripts } = &self.scope.profiles;
        let as_wide_as = |layout: Profile| {
            let all = [for_scripts].into_iter().chain(all).copied();
            all.filter(|profile| profile.word_bits() == layout.word_bits())
                .collect()
        };
        match self.kind {
            Kind::Program | Kind::Assembly | Kind::Played => None,
            Kind::Script | Kind::Cases | Kind::AssemblerInput => Some(as_wide_as(Profile::COURSE)),
            Kind::Conformance(profile) => profile.map(|profile| vec![profile]),
            Kind::Image => {
                let text = self.inputs().ok()?.own_source()?.blob.text();
                let declared = image::declared_profile(&text).map(|profile| vec![profile]);
                declared.or_else(|| image::profile_of(&text).map(as_wide_as))
            }
        }
    }

    /// Returns the reason why the file does not run under `profile`, or `None` if it runs there.
    pub fn refusal(&self, profile: Profile) -> Option<LoadError> {
        let names = match self.one_of() {
            Some(profiles) if profiles.contains(&profile) => return None,
            Some(profiles) => vec![profiles[0].name().to_owned()],
            None => {
                let declared = self.traits.as_ref()?.profiles.as_ref()?;
                for name in &declared.names {
                    if let Err(why) = self.scope.profiles.named(name) {
                        let source = self.inputs().ok()?.own_source()?;
                        return Some(source.problem(declared.line, why).into());
                    }
                }
                if declared.names.iter().any(|name| name == profile.name()) {
                    return None;
                }
                declared.names.clone()
            }
        };
        Some(LoadError::Skipped(SkipReason::OtherProfiles(names)))
    }

    /// A test for each of `profiles` that applies. If none does there is one test, which will be skipped.
    pub(super) fn tests_with(self: &Arc<Self>, reader: &Reader, profiles: &[Profile]) -> Vec<Test> {
        let one_of = match self.kind {
            Kind::Image => self.read_with(reader).one_of(),
            _ => self.one_of(),
        };
        let only = one_of
            .iter()
            .flatten()
            .find_map(|wanted| profiles.iter().find(|profile| *profile == wanted));
        let is_one_error = matches!(
            self.obstacle,
            Some(Obstacle::Unsearchable(_) | Obstacle::UnknownProfile(_))
        );
        let profiles = match only {
            Some(only) => std::slice::from_ref(only),
            None if one_of.is_none() && !is_one_error => profiles,
            _ => &profiles[..profiles.len().min(1)],
        };
        let name = &self.name();
        let test = |profile, case| Test {
            id: self.id(profile, name, case),
            profile,
            case,
            target: self.clone(),
        };
        let of_part = |case| profiles.iter().map(move |&profile| test(profile, case));
        self.parts().into_iter().flat_map(of_part).collect()
    }

    /// Its name in reports, without the profile.
    fn name(&self) -> String {
        let has_profile = self.kind != Kind::Conformance(None) || self.obstacle.is_some();
        let is_sail = self.shown.ends_with(".sail") || self.shown.ends_with(".sail_project");
        let is_in_suite = self.shown.starts_with(CONFORMANCE) && self.shown.split('/').count() == 4;
        match self.kind {
            Kind::Program if self.shown.ends_with(".asm") => self.stem().to_owned(),
            Kind::Conformance(_) if has_profile && is_sail && is_in_suite => {
                format!("sail/{}", self.stem())
            }
            _ => self.shown.clone(),
        }
    }

    pub(super) fn id(&self, profile: Profile, name: &str, case: Option<usize>) -> String {
        match (&self.obstacle, case) {
            (Some(Obstacle::UnknownProfile(profile)), _) => format!("{profile}/{name}"),
            (_, Some(index)) => format!("{profile}/{name}#{}", self.cases()[index]),
            _ => format!("{profile}/{name}"),
        }
    }
}

#[derive(Clone)]
pub struct Test {
    /// Such as `hack16/gcd`.
    pub id: String,
    pub profile: Profile,
    /// Its index among the cases of the target, if it is one.
    pub case: Option<usize>,
    pub target: Arc<Target>,
}

impl Test {
    /// Its id without the profile.
    pub fn name(&self) -> &str {
        self.id.split_once('/').map_or("", |(_, name)| name)
    }

    /// Whether its file runs on its profile.
    pub fn applies(&self) -> bool {
        self.target.refusal(self.profile).is_none()
    }
}
