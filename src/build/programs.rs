//! The installed programs of each of a project's frontends, as a round finds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::digest::Digest;
use crate::plan::Plan;
use crate::store::Layout;
use crate::toolchain::{Environment, Programs, Progress};

pub struct FrontendPrograms {
    by_frontend: BTreeMap<String, Result<Arc<Programs>, String>>,
    /// Stands for what the programs are, and for why any cannot be had.
    pub identity: Digest,
}

impl FrontendPrograms {
    /// Looking for them asks the version managers, which an untrusted project can steer.
    pub fn find(plan: &Plan, cache: &Layout, progress: &dyn Progress) -> Self {
        let (project, mut by_frontend) = (&plan.snapshot.project, BTreeMap::new());
        for frontend in project.frontends().iter().filter(|_| plan.options.is_trusted) {
            let find = |environment| Programs::find(&environment, &project.root, &frontend.programs(), progress);
            let hidden =
                [&project.root, cache.root()].into_iter().chain(project.hand_ins.as_deref()).map(Into::into).collect();
            let programs = Environment::from_env()
                .and_then(find)
                .map(|programs| Arc::new(programs.hiding(hidden)))
                .map_err(|error| format!("{error:#}"));
            by_frontend.insert(frontend.name.clone(), programs);
        }
        let identities = by_frontend.iter().map(|(name, programs)| {
            (name, programs.as_ref().map(|programs| programs.identities().collect::<Vec<_>>()))
        });
        Self { identity: Digest::of_value(&identities.collect::<Vec<_>>()), by_frontend }
    }

    pub fn of(&self, frontend: &str) -> Result<Arc<Programs>, String> {
        self.by_frontend.get(frontend).cloned().unwrap_or_else(|| Err("it has left the project".into()))
    }

    /// Whether these can go on serving in place of `found`, which were found just now.
    pub fn stand_for(&self, found: &Self) -> bool {
        let mut pairs = self.by_frontend.values().flatten().zip(found.by_frontend.values().flatten());
        let is_same = |(own, other): (&Arc<Programs>, &Arc<Programs>)| {
            own.hidden == other.hidden && own.readable().eq(other.readable()) && own.is_current()
        };
        self.identity == found.identity && pairs.all(is_same)
    }
}
