//! A *package* is a folder, other than the root, with a model of its own. That model is never used
//! from outside the package, so a verdict on the package's programs would say nothing about that
//! model.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hackbuild_engine::files::relative;

use super::config::{CONFIG_FILE, Config};
use super::model::Model;
use super::model_place::ModelPlace;
use super::passed_over::listed;
use super::root::{Project, is_marked, marked_root};
use super::target::{Kind, Obstacle, Target};

/// Refuses the programs and conformance tests of each package whose model differs from `model`. The
/// package's scripts still run, because a script is meant to test any program on the model in use.
/// The returned note says so.
pub(super) fn refuse_foreign(
    project: &Project,
    model: &Model,
    targets: &mut [Target],
) -> Option<String> {
    let place = ModelPlace::of(&project.reader, &project.root, &project.config).unwrap_or_default();
    let mut packages = Packages {
        project,
        model,
        place,
        foreign: HashMap::new(),
    };
    let mut with_scripts = BTreeSet::new();
    for target in targets
        .iter_mut()
        .filter(|target| target.obstacle.is_none())
    {
        let Some(package) = target
            .real
            .parent()
            .and_then(|folder| packages.foreign_around(folder))
        else {
            continue;
        };
        match target.kind {
            Kind::AssemblerInput => {}
            Kind::Script | Kind::Cases => _ = with_scripts.insert(project.shown_folder(&package)),
            _ => target.obstacle = Some(Obstacle::OtherModel(advice(project, &package))),
        }
    }
    let (has, its) = match with_scripts.len() {
        0 => return None,
        1 => ("has a model of its own", "its"),
        _ => ("have models of their own", "their"),
    };
    let folders = listed(with_scripts.into_iter().collect());
    Some(format!(
        "{folders} {has}, but {its} scripts run on the model in use here ({})",
        model.origin()
    ))
}

fn advice(project: &Project, package: &Path) -> String {
    let way = relative(&project.here, package);
    let way = if way.is_empty() {
        ".".into()
    } else {
        shlex::try_quote(&way).unwrap_or_default()
    };
    let command = format!("run `hackbuild -C {way} test`");
    let has = format!("{} has its own", project.shown_folder(package));
    match marked_root(&project.reader, package) {
        Some(root) if root != package => {
            format!("{has}; put a {CONFIG_FILE} there, which may be empty, and {command}")
        }
        _ => format!("{has}; {command}"),
    }
}

struct Packages<'a> {
    project: &'a Project,
    model: &'a Model,
    /// The place of `model`, or `None` if the model is bundled.
    place: Option<ModelPlace>,
    /// The cached results of [`Self::foreign_around`], by folder.
    foreign: HashMap<OsString, Option<PathBuf>>,
}

impl Packages<'_> {
    /// Returns the nearest package from `folder` upward, if that package's model is not the model
    /// in use.
    fn foreign_around(&mut self, folder: &Path) -> Option<PathBuf> {
        if let Some(known) = self.foreign.get(folder.as_os_str()) {
            return known.clone();
        }
        let package = self.look_around(folder);
        self.foreign.insert(folder.into(), package.clone());
        package
    }

    fn look_around(&mut self, folder: &Path) -> Option<PathBuf> {
        let reader = &self.project.reader;
        let is_root = is_marked(reader, folder);
        let config = if is_root {
            Config::read(reader, folder, folder)
        } else {
            Ok(Config::default())
        };
        let place = config.and_then(|config| ModelPlace::of(reader, folder, &config));
        // A faulty `hackbuild.toml` may be meant to name a model.
        if is_root && place.is_err() {
            return Some(folder.into());
        }
        match place.unwrap_or_default() {
            Some(place) if self.is_in_use(&place) => None,
            Some(_) => Some(folder.into()),
            None if is_root => None,
            None => self.foreign_around(folder.parent()?),
        }
    }

    /// Returns whether the model at `place` is the model in use, or an unchanged copy of that
    /// model.
    fn is_in_use(&self, place: &ModelPlace) -> bool {
        if self
            .place
            .as_ref()
            .is_some_and(|used| self.real_projects(used) == self.real_projects(place))
        {
            return true;
        }
        let other = Model::at(self.project, self.model.bundled, place);
        self.model
            .profiles()
            .all(|profile| other.key(profile) == self.model.key(profile))
    }

    fn real_projects(&self, place: &ModelPlace) -> PathBuf {
        self.project.real_folder(&place.projects)
    }
}
