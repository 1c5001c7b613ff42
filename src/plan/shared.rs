//! The nodes that many tests rest on: the runtime, the memos, the model, the runners and the frontends.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Node;
use hackbuild_engine::graph::Owner;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::stages::{Denied, ProofStep, RUNTIME_UNITS, SailUnit, Speed, Stage, Translate, is_built_in};
use hackbuild_project::verdict::{Judgement, Problem, Verdict};
use hackbuild_project::{Frontend, Model, Translation};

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
        for profile in model.profiles() {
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
            Err(why) => Stage::Refuse(Box::new(Judgement {
                is_in_model: true,
                ..Judgement::new(Verdict::Error, &format!("in the model, {why}"))
            })),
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
                let c = self.sail(&owner, profile, &harness, false);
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
    pub fn sail(&self, owner: &Owner, profile: Profile, main: &Arc<Node>, is_covered: bool) -> Arc<Node> {
        Node::new(owner, Stage::Sail { is_covered }, [main, self.model(profile), &self.models[&profile].memo])
    }

    /// Compiles the C among `own` with the model's headers, and links it with the runtime.
    pub fn cc(&self, owner: &Owner, profile: Profile, speed: Speed, own: &[&Arc<Node>]) -> Arc<Node> {
        Node::new(owner, Stage::Cc(speed), own.iter().copied().chain([self.model(profile)]).chain(&self.runtime))
    }

    /// Whether the model is not the one whose runner is built in.
    pub fn is_edited(&self, profile: Profile) -> bool {
        !matches!(self.runner(profile).stage, Stage::BuiltInRunner(_))
    }

    /// The model, for a stage that needs it only to say where it failed. The bundled one cannot.
    pub fn fallible_model(&self, profile: Profile) -> Option<&Arc<Node>> {
        self.is_edited(profile).then(|| self.model(profile))
    }

    /// Compiles `main` with the model, and runs it.
    pub fn run_main(&self, owner: &Owner, profile: Profile, main: &Arc<Node>) -> Arc<Node> {
        let c = self.sail(owner, profile, main, false);
        let executable = self.cc(owner, profile, Speed::Conformance, &[main, &c]);
        Node::new(owner, Stage::RunConformance, [main, &executable, self.model(profile)])
    }

    /// What [`Stage::Branches`] takes: the covered build of `main`, or else of the runner.
    pub fn covered(&self, profile: Profile, main: Option<&Arc<Node>>) -> [Arc<Node>; 3] {
        let harness =
            || Node::new(&owner(format!("({profile} covered runner)")), Stage::Sources(SailUnit::runner(profile)), []);
        let (speed, main) = main.map_or_else(|| (Speed::Runner, harness()), |main| (Speed::Conformance, main.clone()));
        let c = self.sail(&main.owner, profile, &main, true);
        [self.cc(&main.owner, profile, speed, &[&c, &main]), c, self.model(profile).clone()]
    }

    pub fn prove(&self, owner: &Owner, profile: Profile, main: &Arc<Node>, property: &str) -> Arc<Node> {
        let ModelNodes { sources: model, memo } = &self.models[&profile];
        let c = Node::new(owner, Stage::Prove(ProofStep::Compile), [main, model, memo]);
        let solved = Node::new(owner, Stage::Prove(ProofStep::Solve(property.into())), [&c, main, model]);
        let replay = Node::new(owner, Stage::Prove(ProofStep::CompileReplay), [&solved, main, model, memo]);
        let linked = [&replay, main, model].into_iter().chain(&self.runtime);
        let executable = Node::new(owner, Stage::Prove(ProofStep::LinkReplay), linked);
        Node::new(owner, Stage::Prove(ProofStep::RunReplay), [&executable, &solved, main, model])
    }

    /// Adds Sail's warnings about the model to the result of `root`.
    pub fn warned(&self, profile: Profile, root: &Arc<Node>, denied: Denied) -> Arc<Node> {
        Node::new(&root.owner, Stage::Warned(denied), [root, self.model(profile), &self.models[&profile].memo])
    }

    /// Type-checks the model, with `main` if there is one.
    pub fn check(&self, owner: &Owner, profile: Profile, main: Option<&Arc<Node>>, denied: Denied) -> Arc<Node> {
        Node::new(owner, Stage::Check(denied), main.into_iter().chain([self.model(profile), &self.base_memo]))
    }

    /// Type-checks the model, and has it step on the word of each of `mnemonics`.
    pub fn check_model(
        &self,
        owner: &Owner,
        profile: Profile,
        mnemonics: Vec<(u32, Problem)>,
        denied: Denied,
    ) -> Arc<Node> {
        let check = self.check(owner, profile, None, denied);
        if mnemonics.is_empty() {
            return check;
        }
        let problems = hackbuild_pipeline::stages::MnemonicProblems::new(profile, &mnemonics, denied);
        let words = mnemonics.iter().map(|(word, _)| *word);
        let main = Node::new(owner, Stage::Sources(SailUnit::trying(profile, words)), []);
        Node::new(owner, Stage::Decoded(problems), [&check, &self.run_main(owner, profile, &main)])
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
