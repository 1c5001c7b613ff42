//! Turns a loaded test into a graph. Planning reads no file and no cache, and starts no process.

use std::sync::Arc;

use hackbuild_engine::graph::Owner;
use hackbuild_formats::profile::Profile;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Frontend, Inputs, Kind, Model, Problem, ProgramText, Test, TestSpec};

use crate::cc::Executable;
use crate::environment::{Handle, Node};
use crate::kinds::{self, TestContext};
use crate::options::{Goal, Options};
use crate::result::{SkipReason, Tested, refuse};
use crate::shared::SharedNodes;

/// Plans the tests of one project, with one set of options.
pub struct Planner {
    pub(crate) shared: SharedNodes,
    pub(crate) options: Options,
}

#[derive(Clone)]
pub struct PlannedTest {
    /// This is `None` for the check of a model by itself, which has no test file.
    pub spec: Option<Arc<TestSpec>>,
    /// The test's last node.
    pub root: Handle<Tested>,
}

impl PlannedTest {
    /// Returns the test's name in reports, such as `hack16/gcd`.
    pub fn name(&self) -> &str {
        self.root.owner().name()
    }
}

impl Planner {
    pub fn new(model: &Model, frontends: &[Arc<Frontend>], options: &Options) -> Self {
        Self {
            shared: SharedNodes::new(model, frontends),
            options: options.clone(),
        }
    }

    /// Returns the engine whose verdict counts for `test`.
    pub fn engine(test: &Test, goal: &Goal) -> Engine {
        match test.target.kind {
            Kind::Conformance(_) => Engine::Driver,
            _ if test.case.is_some() => Engine::Runner,
            Kind::Script
            | Kind::Cases
            | Kind::Played
            | Kind::AssemblerInput
            | Kind::Vm { .. }
            | Kind::Chip
            | Kind::ParseTree
            | Kind::Spec => Engine::Runner,
            Kind::Program | Kind::Assembly | Kind::Image => match goal {
                Goal::Verdict(wanted) => *wanted,
                _ => Engine::Driver,
            },
        }
    }

    /// Plans the graph that takes a test as far as `goal`.
    pub fn plan(&self, spec: &Arc<TestSpec>, goal: &Goal) -> PlannedTest {
        let test = self.context(spec, goal);
        let root = plan_by_kind(&test);
        let needs = root.needs();
        let root = if !self.options.is_trusted && (needs.frontend || needs.tools) {
            refuse(&test.owner, SkipReason::Untrusted)
        } else if needs.tools && self.is_edited(spec.profile) && matches!(goal, Goal::Verdict(_)) {
            kinds::model_check::with_model_warnings(&test, root)
        } else {
            root
        };
        PlannedTest {
            spec: Some(spec.clone()),
            root,
        }
    }

    /// Plans the check of a profile's model by itself. Each of `mnemonics` is a word that the model
    /// must decode, together with the error to give if the model does not.
    pub fn plan_model_check(
        &self,
        name: &str,
        profile: Profile,
        mnemonics: &[(u32, Problem)],
    ) -> PlannedTest {
        let owner = Owner::Test(name.into());
        let root = kinds::model_check::plan(
            &owner,
            &self.shared,
            profile,
            mnemonics,
            self.options.denied(),
        );
        PlannedTest { spec: None, root }
    }

    /// Returns the nodes that tests can share, whether or not any test needs them.
    pub fn shared_nodes(&self) -> &[Arc<Node>] {
        &self.shared.all
    }

    /// Returns whether the profile's model differs from the model whose runner is built in.
    pub fn is_edited(&self, profile: Profile) -> bool {
        self.shared.is_edited(profile)
    }

    /// Returns the node that compiles the profile's runner, unless that runner is built in.
    pub fn compiled_runner(&self, profile: Profile) -> Option<&Handle<Executable>> {
        if self.is_edited(profile) {
            Some(self.shared.runner(profile))
        } else {
            None
        }
    }

    pub(crate) fn context<'a>(&'a self, spec: &'a TestSpec, goal: &'a Goal) -> TestContext<'a> {
        TestContext {
            spec,
            goal,
            owner: Owner::Test(spec.id.as_str().into()),
            options: &self.options,
            shared: &self.shared,
        }
    }
}

/// Hands a test to the planning function of its kind. A new kind of test needs an arm here.
fn plan_by_kind(test: &TestContext) -> Handle<Tested> {
    let inputs = match &test.spec.inputs {
        Ok(inputs) => &**inputs,
        Err(error) => return test.refuse(error),
    };
    match (inputs, &test.spec.case, test.goal) {
        (Inputs::Program(source), Some(case), Goal::Verdict(_)) => {
            kinds::case::plan_in_program(test, source, case)
        }
        (Inputs::Program(source), _, Goal::Words(words)) => {
            kinds::assembler::plan_for_file(test, source, words)
        }
        (Inputs::Program(source), ..) => kinds::program::plan(test, source),
        (Inputs::Cases(files), ..) => kinds::case::plan_in_cases_file(test, files),
        (Inputs::Script(files), ..) => kinds::script::plan(test, files),
        (Inputs::VmScript(files), ..) => kinds::script::vm::plan(test, files),
        (Inputs::ChipScript(files), ..) => kinds::chip::script::plan(test, files),
        (Inputs::Chip(Ok(files)), ..) => kinds::chip::plan(test, files),
        (Inputs::Chip(Err(error)), ..) => test.refuse(error),
        (Inputs::VmProgram(Ok(program)), ..) => kinds::vm_program::plan(test, program),
        (Inputs::Translated(program), ..) => kinds::program::plan_translated(test, program),
        (Inputs::ParseTree(files), ..) => kinds::parse_tree::plan(test, files),
        (Inputs::Spec(spec), ..) => kinds::spec::plan(test, spec),
        (Inputs::Assembler(source, Ok(made)), ..) => match &made.text {
            ProgramText::Generated(translation) => {
                kinds::assembler::plan_for_frontend(test, source, translation)
            }
            ProgramText::File(words) => kinds::assembler::plan_for_file(test, source, words),
        },
        (Inputs::Played(Ok(program)), ..) => kinds::played::plan(test, program),
        (
            Inputs::Assembler(_, Err(error))
            | Inputs::Played(Err(error))
            | Inputs::VmProgram(Err(error)),
            ..,
        ) => test.refuse(error),
        (Inputs::Conformance(files), _, Goal::Check(_)) => {
            kinds::model_check::plan_with_test(test, files)
        }
        (Inputs::Conformance(files), Some(property), _) => {
            kinds::proof::plan(test, files, &property.name)
        }
        (Inputs::Conformance(files), None, _) => kinds::conformance::plan(test, files),
    }
}
