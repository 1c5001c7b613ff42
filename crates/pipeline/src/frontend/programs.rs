//! The installed programs of each of a project's frontends, as a round finds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec::InstalledPrograms;
use hackbuild_engine::store::Layout;
use hackbuild_engine::sys::Sandbox;
use hackbuild_project::Project;
use hackbuild_toolchain::{Environment, Fingerprint, InstallFolder, Programs, Progress};
use parking_lot::Mutex;

use crate::environment::SandboxedPrograms;

type Found = Result<Arc<Programs>, String>;

#[derive(Default)]
pub struct FrontendPrograms {
    by_frontend: BTreeMap<String, Found>,
    identity: OnceLock<Digest>,
}

impl FrontendPrograms {
    /// Returns the programs of one frontend, or the reason why they cannot be used.
    pub fn of(&self, frontend: &str) -> Result<Arc<dyn InstalledPrograms>, String> {
        match self.by_frontend.get(frontend) {
            Some(found) => Ok(Arc::new(SandboxedPrograms(found.clone()?))),
            None => Err("it has left the project".into()),
        }
    }

    /// Returns a digest that covers the programs' identities, and the reason why any program cannot
    /// be used. The first call may scan their install folders.
    pub fn identity(&self) -> Digest {
        *self.identity.get_or_init(|| {
            let mut identities = Vec::new();
            for (name, found) in &self.by_frontend {
                identities.push((name, found.as_ref().map(|programs| programs.identities())));
            }
            Digest::of_value(&identities)
        })
    }

    /// Returns whether these programs are the same as `found`, which were found just now, so that
    /// results made with these programs are still valid.
    pub fn stand_for(&self, found: &Self) -> bool {
        self.by_frontend.keys().eq(found.by_frontend.keys())
            && self
                .by_frontend
                .iter()
                .all(|(name, own)| is_same(own, &found.by_frontend[name]))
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
    frontends: BTreeMap<String, KnownFrontend>,
    folders: BTreeMap<PathBuf, Arc<InstallFolder>>,
    /// A random value for the keys of results that no later command may reuse.
    nonce: Option<Digest>,
    /// Whether a frontend's programs have changed since the monitor last asked.
    has_changed: bool,
}

struct KnownFrontend {
    program_names: Vec<String>,
    found: Found,
}

impl ProgramFinder {
    /// Finds the programs of each frontend. Nothing is looked for in an untrusted project, because
    /// the search runs version managers, which the project's files can control.
    pub fn find(
        &self,
        project: &Project,
        is_trusted: bool,
        cache: &Layout,
        progress: &dyn Progress,
    ) -> FrontendPrograms {
        let frontends = if is_trusted {
            &project.frontends()[..]
        } else {
            &[]
        };
        let mut by_frontend = BTreeMap::new();
        let mut state = self.0.lock();
        if !frontends.is_empty() {
            let hidden = [&project.root, cache.root()]
                .into_iter()
                .chain(project.supplied_folder());
            state.begin_round(&project.root, hidden.map(canonical).collect());
        }
        for frontend in frontends {
            let found = state.update(&frontend.name, frontend.programs(), progress);
            by_frontend.insert(frontend.name.clone(), found);
        }
        state
            .frontends
            .retain(|name, _| by_frontend.contains_key(name));
        state.drop_unused_folders();
        FrontendPrograms {
            by_frontend,
            identity: OnceLock::new(),
        }
    }

    /// The caller promises to scan [`Self::folders_in_use`] from now on, and to report their
    /// changes.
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

    /// The install folders whose fingerprints are in some key.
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
        let frontends: Vec<_> = state
            .frontends
            .iter()
            .map(|(name, known)| (name.clone(), known.program_names.clone()))
            .collect();
        for (name, program_names) in frontends {
            let _ = state.update(&name, program_names, progress);
        }
        state.drop_unused_folders();
        std::mem::take(&mut state.has_changed)
    }
}

impl State {
    /// Forgets whatever may be outdated at the start of a round of the project at `root`.
    fn begin_round(&mut self, root: &Path, hidden: Vec<PathBuf>) {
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
    fn update(
        &mut self,
        frontend: &str,
        program_names: Vec<String>,
        progress: &dyn Progress,
    ) -> Found {
        let environment = Environment::from_env().map_err(|error| format!("{error:#}"))?;
        let known = self
            .frontends
            .remove(frontend)
            .filter(|known| known.program_names == program_names);
        let found = match known.as_ref().map(|known| &known.found) {
            Some(Ok(programs)) if self.is_up_to_date(programs, &environment) => {
                Ok(programs.clone())
            }
            _ => self
                .search(&environment, &program_names, progress)
                .map_err(|error| format!("{error:#}")),
        };
        self.has_changed |= known.is_some_and(|known| !is_same(&known.found, &found));
        self.frontends.insert(
            frontend.into(),
            KnownFrontend {
                program_names,
                found: found.clone(),
            },
        );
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
        names: &[String],
        progress: &dyn Progress,
    ) -> anyhow::Result<Arc<Programs>> {
        let nonce = *self
            .nonce
            .get_or_insert_with(|| Digest::of_value(&(fastrand::u128(..), std::process::id())));
        let mut programs = Programs::find(environment, &self.root, names, nonce, progress)?;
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
        let programs = self.frontends.values().flat_map(|known| &known.found);
        let used: Vec<_> = programs
            .flat_map(|programs| &programs.folders)
            .map(|folder| &folder.path)
            .collect();
        self.folders.retain(|path, _| used.contains(&path));
    }
}

/// Returns the canonical form of `path`, even if its last components do not exist yet, as with a
/// new cache.
fn canonical(path: &Path) -> PathBuf {
    match (dunce::canonicalize(path), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (Err(_), Some(parent), Some(name)) => canonical(parent).join(name),
        _ => path.into(),
    }
}
