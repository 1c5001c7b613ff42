//! Reads a `tests/sail/` folder, and decides which of its files are conformance tests and which are
//! only parts of other tests. The folder that contains `tests/sail/` is called its *home*.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hackbuild_formats::profile::Profile;
use hackbuild_toolchain::model_inputs::outline;

use super::file_system::Entry;
use super::lookup::{SourceSummary, has_extension};
use super::model_place::{ModelPlace, USUAL_FOLDERS};
use super::root::Project;
use super::source::read_sail;
use super::target::{CONFORMANCE, Kind, Obstacle, Scope, Target};
use super::usage::Usage;
use super::walk::{FolderListing, Listing, Located, Walk, open};

#[derive(Default)]
pub(super) struct ConformanceFolder {
    /// The tests of every profile. The profiles alternate, so that the shared work of each profile
    /// starts at the same time.
    tests: Vec<Member>,
    /// The `.sail` files that are not directly in the folder of a profile.
    others: Vec<Located>,
}

/// A file in a profile's folder.
struct Member {
    target: Target,
    /// The paths, from the project root, of all the files that make up the test.
    parts: BTreeSet<String>,
    /// The number of those files that define a `main`.
    mains: usize,
}

/// If `file` is a Sail file, returns the home of the nearest `tests/sail/` above it.
pub(super) fn home_of(file: &Path) -> Option<&Path> {
    if !has_extension(file, "sail") && !has_extension(file, "sail_project") {
        return None;
    }
    file.ancestors()
        .find(|folder| folder.ends_with(CONFORMANCE))?
        .ancestors()
        .nth(2)
}

/// If `folder` is `tests`, `tests/sail` or the folder of a profile in there, returns its home.
pub(super) fn home_through(folder: &Path) -> Option<&Path> {
    let is_in_tests_folder =
        |tests: &Path| folder == tests || folder.starts_with(tests.with_file_name(CONFORMANCE));
    folder
        .ancestors()
        .take(3)
        .find(|above| above.ends_with("tests") && is_in_tests_folder(above))?
        .parent()
}

impl ConformanceFolder {
    /// Reads `home/tests/sail/`. `model` is the place of the model in use.
    pub fn read(project: &Project, home: &Path, model: Option<&ModelPlace>) -> Result<Self, Usage> {
        let reader = &project.reader;
        let home = Located {
            path: home.into(),
            real: project.real_folder(home),
        };
        let mut conformance = Self::default();
        let Some((top, listing)) =
            conformance.entered(project, open(reader, &home, CONFORMANCE), None)
        else {
            return Ok(conformance);
        };
        let mut rest = Listing {
            files: listing.files,
            ..Listing::default()
        };
        for child in listing.folders.into_iter().chain(listing.links) {
            let name = child.path.file_name().unwrap_or_default();
            let profile = project.config.profiles.named(&name.to_string_lossy()).ok();
            if profile.is_none() && !has_project_file(project, &home, model, name) {
                if reader
                    .entry(&child.real)
                    .is_ok_and(|entry| entry == Entry::Folder)
                {
                    rest.folders.push(child);
                }
                continue;
            }
            let Some((folder, listing)) =
                conformance.entered(project, open(reader, &top, name), profile)
            else {
                continue;
            };
            if !folder.real.starts_with(&home.real) && !folder.real.starts_with(&project.root) {
                return Err(Usage(format!(
                    "{}: it is outside the project",
                    project.shown(&folder.path)
                )));
            }
            let unknown = profile
                .is_none()
                .then(|| Obstacle::UnknownProfile(name.to_string_lossy().into()));
            for mut target in candidates(project, listing.files, profile) {
                target.obstacle = unknown.clone();
                conformance.tests.push(Member::new(project, target));
            }
            rest.folders.extend(listing.folders);
        }
        conformance.others = Walk::below(reader, rest, usize::MAX).files;
        conformance
            .others
            .retain(|file| has_extension(&file.path, "sail"));
        conformance.drop_parts();
        conformance
            .tests
            .sort_by(|a, b| a.target.stem().cmp(b.target.stem()));
        Ok(conformance)
    }

    /// Returns the listing of a folder. A folder that cannot be searched becomes a test that
    /// reports the error.
    fn entered(
        &mut self,
        project: &Project,
        opened: FolderListing,
        profile: Option<Profile>,
    ) -> Option<(Located, Listing)> {
        match opened {
            FolderListing::Listed(folder, listing) => return Some((folder, listing)),
            FolderListing::Absent => {}
            FolderListing::Unsearchable(folder, why) => {
                let target =
                    Target::unsearchable(project, folder, Kind::Conformance(profile), &why);
                self.tests.push(Member {
                    target,
                    parts: BTreeSet::new(),
                    mains: 0,
                });
            }
        }
        None
    }

    /// Removes the files that need no test of their own, because another test includes them.
    fn drop_parts(&mut self) {
        let mut wholes = BTreeMap::<&str, Vec<&Member>>::new();
        for whole in &self.tests {
            whole
                .parts
                .iter()
                .for_each(|part| wholes.entry(part).or_default().push(whole));
        }
        let is_part = |member: &Member| {
            let wholes = wholes.get(member.target.shown.as_str());
            wholes
                .into_iter()
                .flatten()
                .any(|whole| whole.stands_for(member))
        };
        let parts: Vec<bool> = self.tests.iter().map(is_part).collect();
        let members = std::mem::take(&mut self.tests).into_iter().zip(parts);
        self.tests = members
            .filter(|(_, is_part)| !is_part)
            .map(|(member, _)| member)
            .collect();
    }

    /// Returns the tests of `profiles`. The tests of an undefined profile are included if all the
    /// standard profiles are selected.
    pub fn targets(&self, profiles: &[Profile]) -> impl Iterator<Item = &Target> {
        let all = Profile::STANDARD
            .iter()
            .all(|profile| profiles.contains(profile));
        self.tests
            .iter()
            .map(|test| &test.target)
            .filter(move |target| match (target.kind, &target.obstacle) {
                (Kind::Conformance(Some(profile)), _) => profiles.contains(&profile),
                (_, Some(Obstacle::UnknownProfile(_))) => all,
                _ => true,
            })
    }

    /// Returns the targets that the argument `file` stands for, if the file is in the folder of a
    /// profile. These are the file's own test, or else the tests that include the file.
    pub fn targets_of(&self, project: &Project, file: &Path) -> Vec<Target> {
        let shown = project.shown(file);
        let runnable = || {
            self.tests
                .iter()
                .filter(|test| test.target.obstacle.is_none())
        };
        let is_own =
            |target: &Target| target.path == file || target.project_file.as_ref() == Some(&shown);
        if let Some(test) = self.tests.iter().find(|test| is_own(&test.target)) {
            return vec![test.target.clone()];
        }
        let wholes = runnable().filter(|test| {
            test.target.path.parent() == file.parent() && test.parts.contains(&shown)
        });
        wholes.map(|test| test.target.clone()).collect()
    }

    /// Returns the files below `folder` that have a `main` or a property, but are neither a test
    /// nor part of a test.
    pub fn strays(&self, project: &Project, folder: &Path) -> Vec<PathBuf> {
        let parts: BTreeSet<_> = self.tests.iter().flat_map(|test| &test.parts).collect();
        let is_stray = |file: &&Located| {
            let shown = project.shown(&file.path);
            let reached = || {
                read_sail(&project.reader, &project.root, &shown)
                    .map(|files| SourceSummary::of_sail(&files))
            };
            file.path.starts_with(folder)
                && !parts.contains(&shown)
                && reached()
                    .is_ok_and(|summary| summary.has_assertions || !summary.cases.is_empty())
        };
        self.others
            .iter()
            .filter(is_stray)
            .map(|file| file.path.clone())
            .collect()
    }
}

impl Member {
    fn new(project: &Project, mut target: Target) -> Self {
        let files = target.read_conformance(&project.reader).unwrap_or_default();
        target.summary = target
            .obstacle
            .is_none()
            .then(|| SourceSummary::of_sail(&files));
        let sources = files.sources;
        Self {
            target,
            mains: sources
                .values()
                .filter(|source| outline::function(&source.text(), "main").is_some())
                .count(),
            parts: sources.into_keys().collect(),
        }
    }

    /// Returns whether `part`, which this test includes, needs no test of its own.
    fn stands_for(&self, part: &Self) -> bool {
        if self.mains > 1 && part.mains > 0 {
            // Only one `main` can be compiled, so the others are included under a condition and may
            // never run.
            false
        } else if part.parts.contains(&self.target.shown) {
            // If two files include each other, one of them must remain a test.
            self.target.kind == part.target.kind && self.target.shown < part.target.shown
        } else {
            // A test that another profile includes is still a test of its own profile.
            self.target.path.parent() == part.target.path.parent() || part.mains == 0
        }
    }
}

/// Returns a target for each `.sail` file, and for each `.sail_project` file that has no `.sail`
/// file with the same name.
fn candidates(project: &Project, files: Vec<Located>, profile: Option<Profile>) -> Vec<Target> {
    let scope = Scope::found_in(project, &project.root);
    let paths: BTreeSet<_> = files.iter().map(|file| file.path.clone()).collect();
    let mut targets = Vec::new();
    for file in files {
        let project_file = file.path.with_extension("sail_project");
        let is_lone_project =
            file.path == project_file && !paths.contains(&file.path.with_extension("sail"));
        if is_lone_project || has_extension(&file.path, "sail") {
            let mut target = Target::of_kind(project, file, Kind::Conformance(profile), &scope);
            target.project_file = paths
                .contains(&project_file)
                .then(|| project.shown(&project_file));
            targets.push(target);
        }
    }
    targets
}

/// Returns whether the model in use, or a model in `home`, defines a profile called `name`.
fn has_project_file(
    project: &Project,
    home: &Located,
    model: Option<&ModelPlace>,
    name: &OsStr,
) -> bool {
    let mut file = name.to_owned();
    file.push(".sail_project");
    let is_in = |root: &Path, folder: &Path| {
        project
            .reader
            .locate(root, folder.join(&file))
            .is(Entry::File)
    };
    USUAL_FOLDERS
        .iter()
        .any(|folder| is_in(&home.real, Path::new(folder)))
        || model.is_some_and(|model| is_in(&model.root, &model.projects))
}
