//! Finds the tests in folders.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::file_system::Entry;
use super::lookup::{CACHE_TAG, Wanted, has_extension};
use super::model_place::ModelPlace;
use super::passed_over::{COUNTED_ENTRIES, PassedOver, Reason};
use super::root::Project;
use super::suite::{Suite, home_of, home_through};
use super::target::{Kind, PROGRAMS, Scope, Target};
use super::usage::Usage;
use super::walk::{Listing, Located, Opened, Walk, open};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::script;

pub(super) struct Finder<'a> {
    project: &'a Project,
    profiles: &'a [Profile],
    /// `None` for the bundled model, or one that cannot be found.
    model: Option<ModelPlace>,
    /// By their home.
    suites: HashMap<PathBuf, Rc<Suite>>,
    pub passed_over: PassedOver,
    /// See `Purpose::Testing`.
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
            suites: HashMap::new(),
            passed_over: PassedOver::default(),
            is_for_testing: true,
        }
    }

    pub fn suite(&mut self, home: &Path) -> Result<Rc<Suite>, Usage> {
        if !self.suites.contains_key(home) {
            self.suites.insert(
                home.into(),
                Suite::read(self.project, home, self.model.as_ref())?.into(),
            );
        }
        Ok(self.suites[home].clone())
    }

    /// The conformance tests of the project, then those that came with its model.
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
            targets.extend(self.suite_tests(&home, &home)?);
        }
        Ok(targets)
    }

    /// The tests of the suite of `home` that are in `folder`.
    fn suite_tests(&mut self, home: &Path, folder: &Path) -> Result<Vec<Target>, Usage> {
        let suite = self.suite(home)?;
        let targets = suite
            .targets(self.profiles)
            .filter(|target| target.path.starts_with(folder));
        if folder.starts_with(&self.project.root) || home.starts_with(&self.project.root) {
            self.pass_over(Reason::NoProfile, suite.strays(self.project, folder));
            Ok(targets.cloned().collect())
        } else {
            self.pass_over(Reason::Outside, targets.map(|target| target.path.clone()));
            Ok(Vec::new())
        }
    }

    /// The programs, scripts and cases in `programs/`. `None` if there is no `programs/`.
    pub fn programs(&mut self) -> Result<Option<Vec<Target>>, Usage> {
        let project = self.project;
        let root = Located::at(project.root.clone());
        let (folder, listing) = match open(&project.reader, &root, PROGRAMS) {
            Opened::Absent => return Ok(None),
            Opened::Listed(folder, listing) => (folder, listing),
            Opened::Unsearchable(folder, why) => {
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
        self.count(Reason::NotListed, rest, &root.real);
        Ok(Some(targets))
    }

    /// Everything testable at any depth in `top`.
    pub fn folder(&mut self, top: Located) -> Result<Vec<Target>, Usage> {
        let (project, reader) = (self.project, &self.project.reader);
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
            targets.extend(self.suite_tests(&home, &top.path)?);
        }
        targets.extend(self.programs_and_scripts(walk.files, folder));
        targets.sort_by(|a, b| a.shown.cmp(&b.shown));

        self.pass_over_links(walk.links, folder);
        for tagged in walk.tagged {
            if !self.is_own_cache(&tagged) {
                self.count(
                    Reason::Tagged,
                    Listing::of(reader, &tagged).unwrap_or_default(),
                    folder,
                );
            }
        }
        Ok(targets)
    }

    /// Whether the name of `folder` decides what its files are, so that it matters even if it is a link.
    pub fn is_usual(&self, folder: &Path) -> bool {
        folder == self.project.root.join(PROGRAMS) || home_through(folder).is_some()
    }

    /// A search takes such links as `test` with no target does, if they stay in the project.
    fn follow_usual_links(&self, walk: &mut Walk, homes: &mut BTreeSet<PathBuf>) {
        let reader = &self.project.reader;
        for link in std::mem::take(&mut walk.links) {
            let resolved = self.is_usual(&link.path).then(|| reader.follow(&link.real));
            let Some(resolved) = resolved
                .filter(|to| to.is(Entry::Folder) && to.path.starts_with(&self.project.root))
            else {
                walk.links.push(link);
                continue;
            };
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

    /// The scripts beside `program` that load it, and the `.cases` file of its name.
    pub fn scripts_for(&self, program: &Target, scope: &Arc<Scope>) -> Vec<Target> {
        let (reader, parent) = (&self.project.reader, |path: &Path| {
            path.parent().unwrap_or(path).to_owned()
        });
        let folder = Located {
            path: parent(&program.path),
            real: parent(&program.real),
        };
        let files = Listing::of(reader, &folder)
            .unwrap_or_default()
            .files
            .into_iter();
        let scripts = files
            .filter(|file| has_extension(&file.path, "tst") || has_extension(&file.path, "cases"))
            .filter_map(|file| Target::new(self.project, file, scope));
        let loads = |script: &Target| {
            if script.kind == Kind::Cases {
                return script.stem().eq_ignore_ascii_case(program.stem());
            }
            let text = reader.read(&script.real, Some(&[&self.project.root, &folder.real]));
            // One that cannot be read may load it, and is then an error.
            text.map_or(true, |text| {
                script::loads(&text.text(), script.stem(), program.stem())
            })
        };
        scripts.filter(loads).collect()
    }

    /// It holds no test, and changes with every build.
    fn is_own_cache(&self, folder: &Located) -> bool {
        let tag = self
            .project
            .reader
            .read(&folder.real.join(CACHE_TAG), Some(&[&folder.real]));
        tag.is_ok_and(|tag| tag.text().contains("hackbuild's cache"))
    }

    /// Counts the tests below `top`, which is in `folder`, as passed over.
    fn count(&mut self, reason: Reason, top: Listing, folder: &Path) {
        let mut walk = Walk::below(&self.project.reader, top, COUNTED_ENTRIES);
        let may_be_more = walk.is_cut_short || walk.files.len() > COUNTED_ENTRIES;
        walk.files.truncate(COUNTED_ENTRIES);
        let mut targets = Vec::new();
        let met: HashSet<_> = walk.files.iter().map(|file| &file.path).collect();
        for home in homes_of(&walk.files) {
            if let Ok(suite) = self.suite(&home) {
                targets.extend(
                    suite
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

    pub fn pass_over(&mut self, reason: Reason, paths: impl IntoIterator<Item = PathBuf>) {
        self.passed_over
            .files
            .entry(reason)
            .or_default()
            .paths
            .extend(paths);
    }

    /// A link to a folder that the search of `searched` has entered hides nothing. One that leads nowhere may be meant
    /// to lead to a folder.
    fn pass_over_links(&mut self, links: Vec<Located>, searched: &Path) {
        let is_entered = |folder: &Path| {
            let way = folder.strip_prefix(searched);
            way.is_ok_and(|way| {
                way.iter()
                    .all(|name| Wanted::Tests.admits(name, Entry::Folder))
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

    /// What the user should know, given that `targets` are tested.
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
