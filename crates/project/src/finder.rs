//! Finds the tests in folders.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hackbuild_formats::profile::Profile;
use hackbuild_formats::script;

use super::conformance::{ConformanceFolder, home_of, home_through};
use super::file_system::Entry;
use super::lookup::{CACHE_TAG, EntryFilter, has_extension};
use super::model_place::ModelPlace;
use super::passed_over::{COUNTED_ENTRIES, Omission, PassedOver};
use super::root::Project;
use super::target::{Kind, PROGRAMS, Scope, Target};
use super::usage::Usage;
use super::walk::{FolderListing, Listing, Located, Walk, open};

pub(super) struct Finder<'a> {
    project: &'a Project,
    pub profiles: &'a [Profile],
    /// The place of the project's model. It is `None` if the model is bundled or cannot be found.
    model: Option<ModelPlace>,
    /// The `tests/sail/` folders that have been read, by the folder that contains each.
    conformance_folders: HashMap<PathBuf, Rc<ConformanceFolder>>,
    pub passed_over: PassedOver,
    /// Whether a plain `.asm` file stands for the tests that use it, as under `Purpose::Testing`.
    pub is_for_testing: bool,
}

impl<'a> Finder<'a> {
    pub fn new(project: &'a Project, profiles: &'a [Profile]) -> Self {
        let model =
            ModelPlace::of(&project.reader, &project.root, &project.config).unwrap_or_default();
        Self {
            project,
            profiles,
            model,
            conformance_folders: HashMap::new(),
            passed_over: PassedOver::default(),
            is_for_testing: true,
        }
    }

    pub fn conformance_folder(&mut self, home: &Path) -> Result<Rc<ConformanceFolder>, Usage> {
        if !self.conformance_folders.contains_key(home) {
            self.conformance_folders.insert(
                home.into(),
                ConformanceFolder::read(self.project, home, self.model.as_ref())?.into(),
            );
        }
        Ok(self.conformance_folders[home].clone())
    }

    /// Returns the conformance tests of the project, followed by those that came with its model.
    pub fn conformance_tests(&mut self) -> Result<Vec<Target>, Usage> {
        let root = &self.project.root;
        let of_model = self
            .model
            .iter()
            .flat_map(ModelPlace::homes)
            .filter(|home| home != root);
        let homes: Vec<_> = [root.as_path()]
            .into_iter()
            .chain(of_model)
            .map(Path::to_owned)
            .collect();
        let mut targets = Vec::new();
        for home in homes {
            targets.extend(self.conformance_tests_in(&home, &home)?);
        }
        Ok(targets)
    }

    /// Returns the conformance tests in `home/tests/sail/` that lie below `folder`.
    fn conformance_tests_in(&mut self, home: &Path, folder: &Path) -> Result<Vec<Target>, Usage> {
        let conformance = self.conformance_folder(home)?;
        let targets = conformance
            .targets(self.profiles)
            .filter(|target| target.path.starts_with(folder));
        if folder.starts_with(&self.project.root) || home.starts_with(&self.project.root) {
            self.pass_over(
                Omission::NoProfile,
                conformance.strays(self.project, folder),
            );
            Ok(targets.cloned().collect())
        } else {
            self.pass_over(Omission::Outside, targets.map(|target| target.path.clone()));
            Ok(Vec::new())
        }
    }

    /// Returns the programs, scripts and cases in `programs/`, or `None` if that folder does not
    /// exist.
    pub fn programs(&mut self) -> Result<Option<Vec<Target>>, Usage> {
        let project = self.project;
        let root = Located::at(project.root.clone());
        let (folder, listing) = match open(&project.reader, &root, PROGRAMS) {
            FolderListing::Absent => return Ok(None),
            FolderListing::Listed(folder, listing) => (folder, listing),
            FolderListing::Unsearchable(folder, why) => {
                return Ok(Some(vec![Target::unsearchable(
                    project,
                    folder,
                    Kind::Assembly,
                    &why,
                )]));
            }
        };
        if !folder.real.starts_with(&project.root) {
            return Err(Usage(format!("{PROGRAMS}: it is outside the project")));
        }
        let scope = Scope::found_in(project, &project.root);
        let mut targets: Vec<_> = listing
            .files
            .into_iter()
            .filter_map(|file| Target::new(project, file, &scope))
            .collect();
        targets.retain(|target| {
            matches!(
                target.kind,
                Kind::Program | Kind::Assembly | Kind::Script | Kind::Cases
            )
        });

        self.pass_over_links(listing.links, &root.real);
        let mut rest = Listing::of(&project.reader, &root).unwrap_or_default();
        rest.folders.retain(|other| other.real != folder.real);
        rest.folders.splice(..0, listing.folders);
        self.count(Omission::NotListed, rest, &root.real);
        Ok(Some(targets))
    }

    /// Returns every target at any depth below `top`.
    pub fn folder(&mut self, top: Located) -> Result<Vec<Target>, Usage> {
        let project = self.project;
        let reader = &project.reader;
        let folder = &top.real;
        let mut walk = match Listing::of(reader, &top) {
            Ok(listing) => Walk::below(reader, listing, usize::MAX),
            Err(why) => Walk {
                unsearchable: vec![(top.clone(), why)],
                ..Walk::default()
            },
        };
        let mut homes = homes_of(&walk.files);
        homes.extend(home_through(&top.path).map(Path::to_owned));
        self.follow_usual_links(&mut walk, &mut homes);
        let mut targets = Vec::new();
        for (unsearchable, why) in walk.unsearchable {
            targets.push(Target::unsearchable(
                project,
                unsearchable,
                Kind::Assembly,
                &why,
            ));
        }
        for home in homes {
            targets.extend(self.conformance_tests_in(&home, &top.path)?);
        }
        targets.extend(self.programs_and_scripts(walk.files, folder));
        targets.sort_by(|a, b| a.shown.cmp(&b.shown));

        self.pass_over_links(walk.links, folder);
        for tagged in walk.tagged {
            if !self.is_own_cache(&tagged) {
                self.count(
                    Omission::Tagged,
                    Listing::of(reader, &tagged).unwrap_or_default(),
                    folder,
                );
            }
        }
        Ok(targets)
    }

    /// Returns whether the name of `folder` decides what kind of test its files are. Such a folder
    /// is searched even if it is a link.
    pub fn is_usual(&self, folder: &Path) -> bool {
        folder == self.project.root.join(PROGRAMS) || home_through(folder).is_some()
    }

    /// Follows the links for which [`Self::is_usual`] holds, if they stay in the project. A search
    /// of a folder then finds the same tests as `hackbuild test` without a target.
    fn follow_usual_links(&self, walk: &mut Walk, homes: &mut BTreeSet<PathBuf>) {
        let reader = &self.project.reader;
        for link in std::mem::take(&mut walk.links) {
            if !self.is_usual(&link.path) {
                walk.links.push(link);
                continue;
            }
            let resolved = reader.follow(&link.real);
            if !resolved.is(Entry::Folder) || !resolved.path.starts_with(&self.project.root) {
                walk.links.push(link);
                continue;
            }
            if let Some(home) = home_through(&link.path) {
                homes.insert(home.into());
            } else if let Ok(listing) = Listing::of(
                reader,
                &Located {
                    path: link.path,
                    real: resolved.path.clone(),
                },
            ) {
                walk.files
                    .retain(|file| file.real.parent() != Some(&resolved.path));
                walk.files.extend(listing.files);
            }
        }
    }

    fn programs_and_scripts(&mut self, files: Vec<Located>, folder: &Path) -> Vec<Target> {
        let scope = Scope::found_in(self.project, folder);
        let targets = files
            .into_iter()
            .filter_map(|file| Target::new(self.project, file, &scope));
        let reader = &self.project.reader;
        let mut targets: Vec<_> = targets
            .filter(|target| !target.is_left_over(reader))
            .collect();
        if self.is_for_testing {
            targets.iter_mut().for_each(Target::offer_to_assembler);
        }
        let (tests, others): (_, Vec<_>) = targets.into_iter().partition(Target::is_a_test);
        let untested = others
            .into_iter()
            .filter(|other| other.kind == Kind::Assembly);
        self.passed_over
            .untested
            .extend(untested.map(|program| program.path));
        tests
    }

    /// Returns the scripts beside `program` that load it, and the `.cases` file with the same name.
    pub fn scripts_for(&self, program: &Target, scope: &Arc<Scope>) -> Vec<Target> {
        let reader = &self.project.reader;
        let folder = Located::parent_of(&program.path, &program.real);
        let files = Listing::of(reader, &folder)
            .unwrap_or_default()
            .files
            .into_iter();
        let scripts = files
            .filter(|file| has_extension(&file.path, "tst") || has_extension(&file.path, "cases"))
            .filter_map(|file| Target::new(self.project, file, scope));
        let emulator = match program.kind {
            Kind::Chip => script::Emulator::Chip,
            _ => script::Emulator::Cpu,
        };
        let loads = |script: &Target| {
            if script.kind == Kind::Cases {
                return program.kind != Kind::Chip
                    && script.stem().eq_ignore_ascii_case(program.stem());
            }
            let text = reader.read(&script.real, Some(&[&self.project.root, &folder.real]));
            // A script that cannot be read may load the program, so it is kept and reported as an
            // error.
            text.map_or(true, |text| {
                script::loads(&text.text(), script.stem(), program.stem(), emulator)
            })
        };
        scripts.filter(loads).collect()
    }

    /// Returns the tests in the folder of a `.vm` or `.jack` file that may use that file.
    pub fn tests_beside(&self, file: &Located, scope: &Arc<Scope>) -> Vec<Target> {
        let folder = Located::parent_of(&file.path, &file.real);
        let files = Listing::of(&self.project.reader, &folder)
            .unwrap_or_default()
            .files;
        let targets = files
            .into_iter()
            .filter_map(|file| Target::new(self.project, file, scope));
        targets
            .filter(|target| matches!(target.kind, Kind::Script | Kind::Cases | Kind::ParseTree))
            .collect()
    }

    /// Returns whether `folder` is hackbuild's own cache, which holds no test and changes with
    /// every build.
    fn is_own_cache(&self, folder: &Located) -> bool {
        let tag = self
            .project
            .reader
            .read(&folder.real.join(CACHE_TAG), Some(&[&folder.real]));
        tag.is_ok_and(|tag| tag.text().contains("hackbuild's cache"))
    }

    /// Counts the tests below `top` as passed over. `folder` is the folder being searched.
    fn count(&mut self, reason: Omission, top: Listing, folder: &Path) {
        let mut walk = Walk::below(&self.project.reader, top, COUNTED_ENTRIES);
        let may_be_more = walk.is_cut_short || walk.files.len() > COUNTED_ENTRIES;
        walk.files.truncate(COUNTED_ENTRIES);
        let mut targets = Vec::new();
        let met: HashSet<_> = walk.files.iter().map(|file| &file.path).collect();
        for home in homes_of(&walk.files) {
            if let Ok(conformance) = self.conformance_folder(&home) {
                targets.extend(
                    conformance
                        .targets(self.profiles)
                        .filter(|target| met.contains(&target.path))
                        .cloned(),
                );
            }
        }
        targets.extend(self.programs_and_scripts(walk.files, folder));
        self.pass_over(reason, targets.into_iter().map(|target| target.path));
        self.passed_over
            .files
            .entry(reason)
            .or_default()
            .may_be_more |= may_be_more;
    }

    pub fn pass_over(&mut self, reason: Omission, paths: impl IntoIterator<Item = PathBuf>) {
        self.passed_over
            .files
            .entry(reason)
            .or_default()
            .paths
            .extend(paths);
    }

    /// Records the links that may hide tests. A link to a folder that the search of `searched`
    /// enters anyway hides nothing. A broken link is recorded because it may be meant to lead to a
    /// folder.
    fn pass_over_links(&mut self, links: Vec<Located>, searched: &Path) {
        let is_entered = |folder: &Path| {
            let way = folder.strip_prefix(searched);
            way.is_ok_and(|way| {
                way.iter()
                    .all(|name| EntryFilter::Tests.admits(name, Entry::Folder))
            })
        };
        for link in links {
            let resolved = self.project.reader.follow(&link.real);
            let is_broken = resolved.entry.is_err() && link.path.extension().is_none();
            if is_broken || resolved.is(Entry::Folder) && !is_entered(&resolved.path) {
                self.passed_over.links.push(link.path);
            }
        }
    }

    /// Returns the notes about what was left out, given that `targets` are tested.
    pub fn notes(self, targets: &[Target]) -> Vec<String> {
        let tested: HashSet<_> = targets
            .iter()
            .map(|target| target.path.as_os_str())
            .collect();
        self.passed_over
            .notes(self.project, targets.is_empty(), |path| {
                tested.contains(path.as_os_str())
            })
    }
}

fn homes_of(files: &[Located]) -> BTreeSet<PathBuf> {
    files
        .iter()
        .filter_map(|file| home_of(&file.path))
        .map(Path::to_owned)
        .collect()
}
