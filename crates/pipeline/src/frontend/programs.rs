//! The installed programs and the dependencies of frontends, as a round finds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec::InstalledPrograms;
use hackbuild_engine::store::Layout;
use hackbuild_engine::sys::Sandbox;
use hackbuild_project::frontend::Requirements;
use hackbuild_project::{Frontend, Project};
use hackbuild_toolchain::{
    Dependencies, Environment, Fingerprint, InstallFolder, Programs, Progress, Silent, canonical,
};
use parking_lot::Mutex;

use crate::environment::SandboxedPrograms;

/// The programs of one frontend, or the reason why they cannot be used.
type Found = Result<Arc<Programs>, String>;

#[derive(Default)]
pub struct FrontendPrograms {
    /// What was found for the project's own frontends.
    own: BTreeMap<Requirements, Found>,
    identity: OnceLock<Digest>,
    /// Finds the programs of any other frontend when they are first needed. An untrusted project
    /// has no finder.
    finder: Option<Arc<ProgramFinder>>,
}

impl FrontendPrograms {
    /// Returns the programs of one frontend, or the reason why they cannot be used.
    pub fn of(&self, frontend: &Frontend) -> Result<Arc<dyn InstalledPrograms>, String> {
        Ok(Arc::new(SandboxedPrograms(self.found(frontend)?)))
    }

    fn found(&self, frontend: &Frontend) -> Found {
        match (self.own.get(&frontend.requirements), &self.finder) {
            (Some(found), _) => found.clone(),
            (None, Some(finder)) => finder.0.lock().find_other(&frontend.requirements),
            (None, None) => Err("the project is not trusted".into()),
        }
    }

    /// Returns a digest that covers the programs of the project's own frontends and those of
    /// `frontends`, or the reason why any cannot be used. A call may scan their install folders.
    pub fn identity(&self, frontends: &[&Frontend]) -> Digest {
        let identities = |found: &Found| found.clone().map(|programs| programs.identities());
        let own = self.identity.get_or_init(|| {
            Digest::of_value(&self.own.values().map(identities).collect::<Vec<_>>())
        });
        let mut others = Vec::new();
        for frontend in frontends {
            if !self.own.contains_key(&frontend.requirements) {
                others.push(identities(&self.found(frontend)));
            }
        }
        Digest::of_value(&(own, others))
    }

    /// Returns whether these programs are the same as `found`, which were found just now, so that
    /// results made with these programs are still valid.
    pub fn stand_for(&self, found: &Self) -> bool {
        self.finder.is_some() == found.finder.is_some()
            && self.own.keys().eq(found.own.keys())
            && self
                .own
                .iter()
                .all(|(requirements, own)| is_same(own, &found.own[requirements]))
    }
}

fn is_same(one: &Found, other: &Found) -> bool {
    match (one, other) {
        (Ok(one), Ok(other)) => Arc::ptr_eq(one, other),
        (Err(one), Err(other)) => one == other,
        _ => false,
    }
}

/// Finds the programs of frontends, and keeps them from one round to the next.
///
/// Normally each round takes new fingerprints of the install folders. While a monitor follows those
/// folders, the rounds reuse the fingerprints that are known, and the monitor replaces the ones
/// that become outdated.
#[derive(Default)]
pub struct ProgramFinder(Mutex<State>);

#[derive(Default)]
struct State {
    is_monitored: bool,
    root: PathBuf,
    hidden: Vec<PathBuf>,
    frontends: BTreeMap<Requirements, Found>,
    /// What has been found in this round for frontends that are not the project's own.
    others: BTreeMap<Requirements, Found>,
    folders: BTreeMap<PathBuf, Arc<InstallFolder>>,
    /// A random value for the keys of results that no later command may reuse.
    nonce: Option<Digest>,
    /// Whether a frontend's programs have changed since the monitor last asked.
    has_changed: bool,
}

impl ProgramFinder {
    /// Finds the programs of each of the project's own frontends. Nothing is looked for in an
    /// untrusted project, because the search runs version managers, which the project's files can
    /// control.
    pub fn find(
        self: &Arc<Self>,
        project: &Project,
        is_trusted: bool,
        cache: &Layout,
        progress: &dyn Progress,
    ) -> FrontendPrograms {
        let mut programs = FrontendPrograms::default();
        let mut state = self.0.lock();
        let hidden = [&project.root, cache.root()]
            .into_iter()
            .chain(project.supplied_folder());
        state.begin_round(&project.root, hidden.map(canonical).collect());
        if is_trusted {
            programs.finder = Some(self.clone());
            for frontend in project.frontends().iter() {
                if frontend.supplied_from().is_none() {
                    let found = state.update(&frontend.requirements, progress);
                    programs.own.insert(frontend.requirements.clone(), found);
                }
            }
        }
        state
            .frontends
            .retain(|requirements, _| programs.own.contains_key(requirements));
        state.drop_unused_folders();
        programs
    }

    /// Makes later rounds reuse the known fingerprints. From now on the caller must scan
    /// [`Self::folders_in_use`], and report each change with [`Self::replace_fingerprint`].
    pub fn begin_monitoring(&self) {
        self.0.lock().is_monitored = true;
    }

    /// Makes the next round find and stamp everything again, as a new command would.
    pub fn forget(&self) {
        let mut state = self.0.lock();
        state.frontends.clear();
        state.folders.clear();
        state.nonce = None;
    }

    /// Returns the install folders whose fingerprints are in some key.
    pub fn folders_in_use(&self) -> Vec<Arc<InstallFolder>> {
        self.0
            .lock()
            .folders
            .values()
            .filter(|folder| folder.is_in_use())
            .cloned()
            .collect()
    }

    /// Records that a scan of `folder` gave a new fingerprint.
    pub fn replace_fingerprint(&self, folder: &Arc<InstallFolder>, fingerprint: Fingerprint) {
        if let Some(known) = self.0.lock().folders.get_mut(&folder.path)
            && Arc::ptr_eq(known, folder)
        {
            *known = Arc::new(folder.with_fingerprint(fingerprint));
        }
    }

    /// Checks the programs of every known frontend. Returns whether any have changed since the last
    /// call.
    pub fn refresh(&self, progress: &dyn Progress) -> bool {
        let mut state = self.0.lock();
        let frontends: Vec<_> = state.frontends.keys().cloned().collect();
        for requirements in frontends {
            let _ = state.update(&requirements, progress);
        }
        state.drop_unused_folders();
        std::mem::take(&mut state.has_changed)
    }
}

impl State {
    /// Forgets whatever may be outdated at the start of a round of the project at `root`.
    fn begin_round(&mut self, root: &Path, hidden: Vec<PathBuf>) {
        self.others.clear();
        if self.root != root || self.hidden != hidden {
            self.root = root.into();
            self.hidden = hidden;
            self.frontends.clear();
            self.folders.clear();
        } else if !self.is_monitored {
            self.folders.clear();
        }
    }

    /// Returns the programs of a frontend. They are looked for again only if the known ones are
    /// outdated.
    fn update(&mut self, requirements: &Requirements, progress: &dyn Progress) -> Found {
        let environment = Environment::from_env().map_err(|error| format!("{error:#}"))?;
        let known = self.frontends.remove(requirements);
        let found = match &known {
            Some(Ok(programs)) if self.is_up_to_date(programs, &environment) => {
                Ok(programs.clone())
            }
            _ => self.search(&environment, requirements, progress),
        };
        self.has_changed |= known.is_some_and(|known| !is_same(&known, &found));
        self.frontends.insert(requirements.clone(), found.clone());
        found
    }

    /// Returns the programs of a frontend that is not the project's own.
    fn find_other(&mut self, requirements: &Requirements) -> Found {
        if let Some(found) = self.others.get(requirements) {
            return found.clone();
        }
        let environment = Environment::from_env().map_err(|error| format!("{error:#}"))?;
        let found = self.search(&environment, requirements, &Silent);
        self.others.insert(requirements.clone(), found.clone());
        found
    }

    fn is_up_to_date(&self, programs: &Programs, environment: &Environment) -> bool {
        let is_latest = |folder: &Arc<InstallFolder>| {
            self.folders
                .get(&folder.path)
                .is_some_and(|own| Arc::ptr_eq(own, folder))
        };
        programs.folders.iter().all(is_latest)
            && programs.would_be_found_again(environment, &self.root)
    }

    fn search(
        &mut self,
        environment: &Environment,
        requirements: &Requirements,
        progress: &dyn Progress,
    ) -> Found {
        let nonce = *self
            .nonce
            .get_or_insert_with(|| Digest::of_value(&(fastrand::u128(..), std::process::id())));
        let names = &requirements.programs;
        let mut programs = Programs::find(environment, &self.root, names, nonce, progress)
            .map_err(|error| format!("{error:#}"))?;
        programs.dependencies = Dependencies::locate(&requirements.dependencies);
        if let Some(path) = programs.dependencies.containing(&self.root) {
            return Err(format!(
                "the dependency {} contains the project; name only the folder of the packages",
                path.display()
            ));
        }
        programs.hidden = self.hidden.clone();
        // Without a sandbox the nonce is in every key, so the folders matter only to a monitor.
        if Sandbox::is_available() || self.is_monitored {
            for path in programs.install_paths() {
                let new = || Arc::new(InstallFolder::new(path.clone(), self.hidden.clone()));
                programs
                    .folders
                    .push(self.folders.entry(path.clone()).or_insert_with(new).clone());
            }
        }
        Ok(Arc::new(programs))
    }

    fn drop_unused_folders(&mut self) {
        let programs = self.frontends.values().flatten();
        let used: Vec<_> = programs
            .flat_map(|programs| &programs.folders)
            .map(|folder| &folder.path)
            .collect();
        self.folders.retain(|path, _| used.contains(&path));
    }
}
