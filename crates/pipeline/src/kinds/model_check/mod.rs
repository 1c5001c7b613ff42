//! `hackbuild check`, which has Sail type-check a model, and the warnings that ordinary tests give
//! about an edited model.

use hackbuild_engine::dependencies;
use hackbuild_engine::exec::Action;
use hackbuild_engine::graph::{Owner, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Problem, SailFiles};
use serde::Serialize;

use crate::assemble::Denied;
use crate::environment::{
    Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo, UNCACHED_STAGE,
};
use crate::kinds::{TestContext, conformance};
use crate::result::{Stopped, TestError, TestResult, Tested};
use crate::sail::memo::Memo;
use crate::sail::unit::SailUnit;
use crate::sail::{self, SOURCE_NAME, messages as sail_messages, model_advice};
use crate::shared::SharedNodes;

/// Plans the type check of a model.
///
/// `mnemonics` has the instruction word of each mnemonic that `hackbuild.toml` adds to the profile,
/// with the error to report if the model does not decode that word. To find out, the check also
/// runs one step of the model on each word.
pub fn plan(
    owner: &Owner,
    shared: &SharedNodes,
    profile: Profile,
    mnemonics: &[(u32, Problem)],
    denied: Denied,
) -> Handle<Tested> {
    let checked = plan_type_check(owner, shared, profile, None, denied);
    if mnemonics.is_empty() {
        return checked;
    }
    let words = mnemonics.iter().map(|(word, _)| *word);
    let main = SailUnit::trying(profile, words, shared.sail).plan(owner);
    let tried = conformance::plan_main(owner, shared, profile, &main);
    Handle::new(
        owner,
        CheckMnemonics::new(profile, mnemonics, denied),
        MnemonicInputs { checked, tried },
    )
}

/// Plans the type check of a conformance test together with its model.
pub fn plan_with_test(test: &TestContext, files: &SailFiles) -> Handle<Tested> {
    let main = conformance::plan_sources(test, files);
    plan_type_check(
        &test.owner,
        test.shared,
        test.spec.profile,
        Some(main),
        test.options.denied(),
    )
}

fn plan_type_check(
    owner: &Owner,
    shared: &SharedNodes,
    profile: Profile,
    main: Option<Handle<SailUnit>>,
    denied: Denied,
) -> Handle<Tested> {
    let inputs = TypeCheckInputs {
        main,
        model: shared.model(profile).clone(),
        memo: shared.base_memo.clone(),
    };
    Handle::new(owner, TypeCheck { denied }, inputs)
}

/// Adds Sail's warnings about the model to the result of `root`.
pub fn with_model_warnings(test: &TestContext, root: Handle<Tested>) -> Handle<Tested> {
    let profile = test.spec.profile;
    let inputs = ModelWarningInputs {
        tested: root,
        model: test.shared.model(profile).clone(),
        memo: test.shared.memo(profile).clone(),
    };
    Handle::new(
        &test.owner,
        AddModelWarnings {
            denied: test.options.denied(),
        },
        inputs,
    )
}

/// Has Sail type-check a model, and possibly a conformance test, without compiling them.
#[derive(Serialize)]
struct TypeCheck {
    denied: Denied,
}

dependencies! {
    pub struct TypeCheckInputs in Environment {
        main: Option<Handle<SailUnit>>,
        model: Handle<SailUnit>,
        memo: Handle<Memo>,
    }
}

impl Stage<Environment> for TypeCheck {
    type Inputs = TypeCheckInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("check"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<TypeCheckInputs>, context: &Context) -> Result<Tested, Stopped> {
        let mut units = vec![&*inputs.model];
        units.extend(inputs.main.as_deref());
        let mut action = Action {
            hints: inputs.memo.sure_hints(context),
            ..sail::action(&units, context)?
        };
        action.arguments.push("--just-check".into());
        let problems = sail_messages::check(&context.perform(action)?, &units)?;
        self.denied.check(&problems)?;
        Ok(TestResult::passed(problems).into())
    }
}

/// Adds to a test's result the warnings that Sail gave about the model when it made the model's
/// [`Memo`]. A test that passed also gets advice about slow code in the model.
#[derive(Serialize)]
struct AddModelWarnings {
    denied: Denied,
}

dependencies! {
    pub struct ModelWarningInputs in Environment {
        tested: Handle<Tested>,
        model: Handle<SailUnit>,
        memo: Handle<Memo>,
    }
}

impl Stage<Environment> for AddModelWarnings {
    type Inputs = ModelWarningInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, inputs: Resolved<ModelWarningInputs>, _: &Context) -> Result<Tested, Stopped> {
        let mut tested = (*inputs.tested).clone();
        let memo = &inputs.memo.0;
        let warnings = sail_messages::check(memo, &[&inputs.model])?;
        if !tested.result.verdict().is_bad() {
            self.denied.check(&warnings)?;
            if let Some(c) = memo.outputs.get(SOURCE_NAME) {
                let advice = model_advice::find_slow_code(&c.text(), &inputs.model);
                tested.result.add_model_advice(advice);
            }
        }
        tested.result.add_warnings(warnings);
        Ok(tested)
    }
}

/// Gives the result of the type check, unless the model found the word of a mnemonic illegal.
#[derive(Serialize)]
struct CheckMnemonics {
    /// For each mnemonic, the error to give if the model does not decode it.
    undecoded: Vec<Problem>,
    /// A warning for each mnemonic whose word already has a meaning in standard Hack.
    warnings: Vec<Problem>,
    denied: Denied,
}

impl CheckMnemonics {
    /// `mnemonics` is as for [`plan`]. It lists the profile's computations and then its whole
    /// words.
    fn new(profile: Profile, mnemonics: &[(u32, Problem)], denied: Denied) -> Self {
        let defined = profile.mnemonics();
        let names = defined.computations.iter().chain(&defined.words);
        let mut undecoded = Vec::new();
        let mut warnings = Vec::new();
        for ((name, _), (word, error)) in names.zip(mnemonics) {
            undecoded.push(error.clone());
            if let Some(message) = asm::clash_with_standard(name, *word, profile) {
                let mut warning = error.clone().warning();
                warning.diagnostic.message = message;
                warnings.push(warning);
            }
        }
        Self {
            undecoded,
            warnings,
            denied,
        }
    }
}

dependencies! {
    pub struct MnemonicInputs in Environment {
        checked: Handle<Tested>,
        /// The run of [`SailUnit::trying`], which prints a line for each word that is not decoded.
        tried: Handle<Tested>,
    }
}

impl Stage<Environment> for CheckMnemonics {
    type Inputs = MnemonicInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, inputs: Resolved<MnemonicInputs>, _: &Context) -> Result<Tested, Stopped> {
        let checked = &*inputs.checked;
        let tried = &*inputs.tried;
        let mut undecoded = Vec::new();
        for line in tried.output.lines() {
            if let Some(index) = line.strip_prefix("undecoded ")
                && let Ok(index) = index.parse::<usize>()
                && let Some(error) = self.undecoded.get(index)
            {
                undecoded.push(error.clone());
            }
        }
        if !undecoded.is_empty() {
            return Err(TestError::Source(undecoded).into());
        }
        self.denied.check(&self.warnings)?;
        let mut tested = if tried.result.verdict().is_bad() {
            tried.clone()
        } else {
            checked.clone()
        };
        tested.result.add_warnings(self.warnings.clone());
        Ok(tested)
    }
}
