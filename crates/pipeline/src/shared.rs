//! The nodes that many tests depend on: Sail's runtime, the memos, the models, the runners
//! and the frontends.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::graph::Owner;
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Frontend, Model};

use crate::cc::runtime::{CompileRuntimeUnit, RUNTIME_UNITS, RuntimeFiles, RuntimeHeaders};
use crate::cc::{CompileRunner, Executable, LinkInputs};
use crate::environment::{Handle, Node};
use crate::frontend::FrontendNodes;
use crate::result::{TestError, refuse};
use crate::runner::RunnerInputs;
use crate::runner::built_in::BuiltInRunner;
use crate::sail::memo::{BaseMemo, Memo, ModelMemo, ModelMemoInputs};
use crate::sail::unit::SailUnit;
use crate::sail::{CSources, CompileToC, SailInputs};

pub struct SharedNodes {
    pub sail: BundledSail,
    /// Every shared node, whether or not a test needs it.
    pub all: Vec<Arc<Node>>,
    /// Each object file of Sail's runtime, and then the runtime's headers.
    runtime: Vec<Handle<RuntimeFiles>>,
    /// The answers that z3 gives while Sail checks its own library. They make later runs faster.
    pub base_memo: Handle<Memo>,
    models: BTreeMap<Profile, ModelNodes>,
    runners: BTreeMap<Profile, Handle<Executable>>,
    pub vm_runner: Handle<Executable>,
    /// The frontends of the project, by name.
    pub frontends: BTreeMap<String, FrontendNodes>,
}

/// Whether compiled Sail reports each branch that it takes.
#[derive(Clone, Copy, PartialEq)]
pub enum BranchCoverage {
    Off,
    On,
}

struct ModelNodes {
    sources: Handle<SailUnit>,
    memo: Handle<Memo>,
}

impl SharedNodes {
    pub fn new(model: &Model, frontends: &[Arc<Frontend>]) -> Self {
        let toolchain = shared_owner("(toolchain)".into());
        let headers = Handle::new(&toolchain, RuntimeHeaders, ());
        let mut runtime = Vec::new();
        for unit in RUNTIME_UNITS {
            let owner = shared_owner(format!("(toolchain) {unit}.c"));
            runtime.push(Handle::restorable(
                &owner,
                CompileRuntimeUnit { unit },
                headers.clone(),
            ));
        }
        runtime.push(headers);
        let base_memo = Handle::restorable(&toolchain, BaseMemo, ());
        let mut all: Vec<_> = runtime.iter().map(|files| files.node().clone()).collect();
        let vm_owner = shared_owner("(built-in VM runner)".into());
        let vm_runner = Handle::new(&vm_owner, BuiltInRunner::of_vm(), ());
        all.extend([base_memo.node().clone(), vm_runner.node().clone()]);

        let mut shared = Self {
            sail: model.bundled,
            all,
            runtime,
            base_memo,
            models: BTreeMap::new(),
            runners: BTreeMap::new(),
            vm_runner,
            frontends: BTreeMap::new(),
        };
        for profile in model.profiles() {
            shared.add_profile(model, profile);
        }
        for frontend in frontends {
            let nodes = FrontendNodes::plan(
                &shared_owner(format!("({} frontend)", frontend.name)),
                frontend,
            );
            shared.all.extend(nodes.all());
            shared.frontends.insert(frontend.name.clone(), nodes);
        }
        shared
    }

    fn add_profile(&mut self, model: &Model, profile: Profile) {
        let owner = shared_owner(format!("({profile} model)"));
        let harness = SailUnit::runner(profile, self.sail);
        let mut built_in = None;
        let sources = match model.files(profile) {
            Ok(files) => {
                let unit = SailUnit::model(model, files);
                built_in = BuiltInRunner::made_from(profile, &unit, &harness);
                unit.plan(&owner)
            }
            Err(why) => refuse(&owner, TestError::UnreadableModel(why.to_string())),
        };
        let inputs = ModelMemoInputs {
            model: sources.clone(),
            base: self.base_memo.clone(),
        };
        let memo = Handle::restorable(&owner, ModelMemo { profile }, inputs);
        self.all
            .extend([sources.node().clone(), memo.node().clone()]);
        self.models.insert(profile, ModelNodes { sources, memo });

        let runner = match built_in {
            Some(stage) => Handle::new(
                &shared_owner(format!("(built-in {profile} runner)")),
                stage,
                (),
            ),
            None => {
                let owner = shared_owner(format!("({profile} runner)"));
                let harness = harness.plan(&owner);
                let c = self.compile_to_c(&owner, profile, &harness, BranchCoverage::Off);
                self.all.extend([harness.node().clone(), c.node().clone()]);
                Handle::restorable(
                    &owner,
                    CompileRunner,
                    self.link_inputs(profile, Some(&harness), &c),
                )
            }
        };
        self.all.push(runner.node().clone());
        self.runners.insert(profile, runner);
    }

    pub fn model(&self, profile: Profile) -> &Handle<SailUnit> {
        &self.models[&profile].sources
    }

    pub fn memo(&self, profile: Profile) -> &Handle<Memo> {
        &self.models[&profile].memo
    }

    /// Returns the model, compiled so that it takes its program at run time.
    pub fn runner(&self, profile: Profile) -> &Handle<Executable> {
        &self.runners[&profile]
    }

    /// Returns whether the model differs from the model whose runner is built in.
    pub fn is_edited(&self, profile: Profile) -> bool {
        self.runner(profile).needs().tools
    }

    /// Returns the model for a stage that needs it only to say where the model failed. Returns
    /// `None` for the bundled model, which cannot fail.
    pub fn fallible_model(&self, profile: Profile) -> Option<Handle<SailUnit>> {
        if self.is_edited(profile) {
            Some(self.model(profile).clone())
        } else {
            None
        }
    }

    pub fn runner_inputs(&self, profile: Profile) -> RunnerInputs {
        RunnerInputs {
            executable: self.runner(profile).clone(),
            model: self.fallible_model(profile),
        }
    }

    /// Returns the inputs with which Sail reads `main` together with the model.
    pub fn sail_inputs(&self, profile: Profile, main: &Handle<SailUnit>) -> SailInputs {
        SailInputs {
            main: main.clone(),
            model: self.model(profile).clone(),
            memo: self.memo(profile).clone(),
        }
    }

    /// Plans the compilation of `main` and the model to C.
    pub fn compile_to_c(
        &self,
        owner: &Owner,
        profile: Profile,
        main: &Handle<SailUnit>,
        coverage: BranchCoverage,
    ) -> Handle<CSources> {
        Handle::restorable(
            owner,
            CompileToC {
                reports_branches: coverage == BranchCoverage::On,
            },
            self.sail_inputs(profile, main),
        )
    }

    /// Returns the inputs with which `c` is compiled and linked. `main` is needed only if it can
    /// have C headers of its own.
    pub fn link_inputs(
        &self,
        profile: Profile,
        main: Option<&Handle<SailUnit>>,
        c: &Handle<CSources>,
    ) -> LinkInputs {
        LinkInputs {
            main: main.cloned(),
            c: c.clone(),
            model: self.model(profile).clone(),
            runtime: self.runtime.clone(),
        }
    }

    pub fn runtime(&self) -> &[Handle<RuntimeFiles>] {
        &self.runtime
    }
}

/// Returns the owner of nodes that belong to no single test. Reports show `name` for those nodes.
pub fn shared_owner(name: String) -> Owner {
    Owner::Shared(name.into())
}
