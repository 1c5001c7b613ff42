//! The nodes that many tests rest on: the runtime, the memos, the model, the runners and the frontends.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Node;
use crate::graph::Owner;
use crate::hack::profile::Profile;
use crate::project::{Frontend, Model, Translation};
use crate::stages::{RUNTIME_UNITS, SailUnit, Speed, Stage, Translate, is_built_in};
use crate::verdict::{Judgement, Verdict};

pub struct Shared {
    pub all: Vec<Arc<Node>>,
    /// The headers, and each object.
    runtime: Vec<Arc<Node>>,
    base_memo: Arc<Node>,
    models: BTreeMap<Profile, ModelNodes>,
    runners: BTreeMap<Profile, Arc<Node>>,
    /// By name: its files, and its build if it has one.
    frontends: BTreeMap<String, Vec<Arc<Node>>>,
}

struct ModelNodes {
    sources: Arc<Node>,
    memo: Arc<Node>,
}

impl Shared {
    pub fn new(model: &Model, frontends: &[Arc<Frontend>]) -> Self {
        let toolchain = owner("(toolchain)".into());
        let headers = Node::new(&toolchain, Stage::RuntimeHeaders, []);
        let object = |unit| Node::new(&owner(format!("(toolchain) {unit}.c")), Stage::Runtime(unit), [&headers]);
        let runtime: Vec<_> = RUNTIME_UNITS.map(object).into_iter().chain([headers.clone()]).collect();
        let base_memo = Node::new(&toolchain, Stage::BaseMemo, []);
        let all = runtime.iter().chain([&base_memo]).cloned().collect();
        let mut shared = Self {
            all,
            runtime,
            base_memo,
            models: BTreeMap::new(),
            runners: BTreeMap::new(),
            frontends: BTreeMap::new(),
        };
        for profile in Profile::ALL {
            shared.add_model(model, profile);
            shared.add_runner(profile);
        }
        frontends.iter().for_each(|frontend| shared.add_frontend(frontend));
        shared
    }

    fn add_frontend(&mut self, frontend: &Arc<Frontend>) {
        let nodes = frontend_nodes(&owner(format!("({} frontend)", frontend.name)), frontend);
        self.all.extend(nodes.clone());
        self.frontends.insert(frontend.name.clone(), nodes);
    }

    /// Runs a frontend, after those that make its sources.
    pub fn translate(&self, owner: &Owner, profile: Profile, translation: &Translation) -> Arc<Node> {
        let earlier: Vec<_> =
            translation.earlier.iter().map(|earlier| self.translate(owner, profile, earlier)).collect();
        let stage = Stage::Translate(Translate { translation: translation.clone(), profile });
        let frontend = &translation.frontend;
        // A student's are not shared nodes, since those are held in memory to the end.
        let own =
            |folder| frontend_nodes(&Owner::Test(format!("({} frontend in {folder})", frontend.name).into()), frontend);
        let nodes = frontend.handed_in.as_ref().map_or_else(|| self.frontends[&frontend.name].clone(), own);
        Node::new(owner, stage, earlier.iter().chain(&nodes))
    }

    fn add_model(&mut self, model: &Model, profile: Profile) {
        let owner = owner(format!("({profile} model)"));
        let stage = match model.files(profile) {
            Ok(files) => Stage::Sources(SailUnit::model(model, files)),
            Err(why) => Stage::Refuse(Judgement::new(Verdict::Error, &format!("in the model, {why}"))),
        };
        let sources = Node::new(&owner, stage, []);
        let memo = Node::new(&owner, Stage::Memo(profile), [&sources, &self.base_memo]);
        self.all.extend([sources.clone(), memo.clone()]);
        self.models.insert(profile, ModelNodes { sources, memo });
    }

    fn add_runner(&mut self, profile: Profile) {
        let owner = owner(format!("({profile} runner)"));
        let harness = SailUnit::runner(profile);
        let runner = match &self.model(profile).stage {
            Stage::Sources(model) if is_built_in(profile, model, &harness) => Node::new(
                &Owner::Shared(format!("(built-in {profile} runner)").into()),
                Stage::BuiltInRunner(profile),
                [],
            ),
            _ => {
                let harness = Node::new(&owner, Stage::Sources(harness), []);
                let c = self.sail(&owner, profile, &harness);
                self.all.extend([harness.clone(), c.clone()]);
                self.cc(&owner, profile, Speed::Runner, &[&c, &harness])
            }
        };
        self.all.push(runner.clone());
        self.runners.insert(profile, runner);
    }

    pub fn model(&self, profile: Profile) -> &Arc<Node> {
        &self.models[&profile].sources
    }

    /// The model, compiled to take its program at run time.
    pub fn runner(&self, profile: Profile) -> &Arc<Node> {
        &self.runners[&profile]
    }

    /// Compiles the model with `main` to C.
    pub fn sail(&self, owner: &Owner, profile: Profile, main: &Arc<Node>) -> Arc<Node> {
        Node::new(owner, Stage::Sail, [main, self.model(profile), &self.models[&profile].memo])
    }

    /// Compiles the C among `own` with the model's headers, and links it with the runtime.
    pub fn cc(&self, owner: &Owner, profile: Profile, speed: Speed, own: &[&Arc<Node>]) -> Arc<Node> {
        Node::new(owner, Stage::Cc(speed), own.iter().copied().chain([self.model(profile)]).chain(&self.runtime))
    }

    /// Type-checks the model, with `main` if there is one.
    pub fn check(&self, owner: &Owner, profile: Profile, main: Option<&Arc<Node>>) -> Arc<Node> {
        Node::new(owner, Stage::Check, main.into_iter().chain([self.model(profile), &self.base_memo]))
    }
}

/// Its files, and its build if it has one.
fn frontend_nodes(owner: &Owner, frontend: &Arc<Frontend>) -> Vec<Arc<Node>> {
    let files = Node::new(owner, Stage::FrontendFiles(frontend.clone()), []);
    let build = (!frontend.config.build.is_empty()).then(|| Node::new(owner, Stage::FrontendBuild, [&files]));
    [files].into_iter().chain(build).collect()
}

fn owner(name: String) -> Owner {
    Owner::Shared(name.into())
}
