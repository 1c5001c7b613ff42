//! What each node does: the one place where `hack` meets `graph`.
//!
//! A stage sees its own fields, its inputs' products and the tools, and nothing else. The fields are hashed into the
//! node's id, so no stage can depend on something that the plan does not hold.

mod assemble;
mod branches;
mod built_in;
mod case;
mod cause;
mod cc;
mod closure;
mod conformance;
mod context;
mod cover;
mod frontend;
mod inspect;
mod judge;
mod live;
mod memo;
mod model_advice;
mod model_failure;
mod product;
mod program;
mod prove;
mod purity;
mod rerun;
mod sail;
mod sail_messages;
mod sail_unit;
mod script;
mod script_judge;
mod source_view;
#[cfg(test)]
mod tests;
mod words;

use std::sync::Arc;

pub use assemble::{Assemble, Assembled, Denied, Required};
pub use branches::Branches;
pub use built_in::is_built_in;
pub use case::{Part, ReadCase};
pub use cc::{RUNTIME_UNITS, Speed};
pub use closure::Destination;
pub use conformance::MnemonicProblems;
pub use context::Context;
pub use cover::{Coverage, LineCount};
pub use frontend::Translate;
pub use inspect::Step;
pub use live::Launch;
pub use product::{Product, Products, Stopped, Tested};
pub use prove::ProofStep;
pub use rerun::FollowUp;
pub use sail_unit::SailUnit;
pub use script::Script;
use serde::Serialize;
pub use words::CompareWords;

use hackbuild_engine::graph::Weighted;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Frontend;
use hackbuild_project::verdict::Judgement;

#[derive(Serialize)]
pub enum Stage {
    /// A verdict that is known without building anything.
    Refuse(Box<Judgement>),
    /// Sail sources, as they are.
    Sources(SailUnit),
    /// The headers of Sail's C runtime.
    RuntimeHeaders,
    /// One file of that runtime, as an object.
    Runtime(&'static str),
    /// z3's answers about Sail's own library, so that a new or edited model asks only its own questions.
    BaseMemo,
    /// z3's answers about a model, from compiling a typical driver.
    Memo(Profile),
    /// The runner that came with hackbuild.
    BuiltInRunner(Profile),
    /// The files that a frontend is made of, as they are.
    FrontendFiles(Arc<Frontend>),
    FrontendBuild,
    Translate(Translate),
    Assemble(Assemble),
    CompareWords(CompareWords),
    /// An image to publish by itself, with or without its manifest.
    Image {
        plain: bool,
        to: Destination,
    },
    Driver,
    /// Covered C tells which branches it takes.
    Sail {
        is_covered: bool,
    },
    Check(Denied),
    /// A model's check, with an error for each mnemonic that it does not decode.
    Decoded(MnemonicProblems),
    /// A test's result, with Sail's warnings about the model.
    Warned(Denied),
    Prove(ProofStep),
    Cc(Speed),
    RunDriver(Destination),
    RunConformance,
    /// A program, on the runner, with the arguments of `--set`.
    RunProgram(Vec<String>),
    ReadCase(ReadCase),
    RunCase(Part),
    JudgeCase,
    /// A failure's run again, to explain it.
    Cause(FollowUp),
    /// A run again, keeping this many of its last steps, and the screen.
    Inspect(FollowUp, u64),
    /// A run again, or a part of a case, counting each word.
    Cover(FollowUp, Option<Part>),
    /// A run again on covered C: a program's, or a part of a case, or else a conformance test.
    Branches(Option<(FollowUp, Option<Part>)>),
    /// A run again, as a live one.
    Launch(FollowUp),
    /// A program that is only to be launched.
    Unjudged,
    RunScript(Script),
    /// Its output is published, if it has somewhere to go.
    Compare(Script, Option<Destination>),
}

impl Stage {
    pub fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        match self {
            Self::Refuse(judgement) => Err(Stopped::Judged(judgement.clone())),
            Self::Sources(unit) => Ok(Product::Sail(unit.clone())),
            Self::RuntimeHeaders => cc::runtime_headers(context),
            Self::Runtime(unit) => cc::runtime_object(unit, inputs, context),
            Self::BaseMemo => memo::base(context),
            Self::Memo(profile) => memo::of_model(*profile, inputs, context),
            Self::BuiltInRunner(profile) => Ok(built_in::executable(*profile)),
            Self::FrontendFiles(frontend) => frontend::files(frontend),
            Self::FrontendBuild => frontend::build(inputs, context),
            Self::Translate(translate) => translate.run(inputs, context),
            Self::Assemble(assemble) => assemble.run(inputs, context),
            Self::CompareWords(compare) => compare.run(inputs, context),
            Self::Image { plain, to } => Ok(assemble::image(inputs.program(), *plain, to)),
            Self::Driver => program::driver(inputs.program(), context),
            Self::Sail { is_covered } => sail::compile(*is_covered, inputs, context),
            Self::Check(denied) => sail::check(*denied, inputs, context),
            Self::Decoded(problems) => conformance::decoded(problems, inputs),
            Self::Warned(denied) => sail::with_warnings(*denied, inputs),
            Self::Prove(step) => step.run(inputs, context),
            Self::Branches(result) => branches::run(result.as_ref(), inputs, context),
            Self::Cc(speed) => cc::compile(*speed, inputs, context),
            Self::RunDriver(to) => program::run_driver(inputs, to, context),
            Self::RunConformance => conformance::run(inputs, context),
            Self::RunProgram(sets) => program::run_on_runner(sets, inputs, context),
            Self::ReadCase(case) => case.run(inputs),
            Self::RunCase(part) => case::run_part(*part, inputs, context),
            Self::Launch(result) => live::launch(result, inputs),
            Self::Unjudged => Ok(live::unjudged(inputs.program())),
            Self::JudgeCase => Ok(case::judge(inputs)),
            Self::Cover(result, part) => cover::run(result, *part, inputs, context),
            Self::Cause(failure) => cause::run(failure, inputs, context),
            Self::Inspect(result, last) => inspect::run(result, *last, inputs, context),
            Self::RunScript(script) => script.run(inputs, context),
            Self::Compare(script, to) => script.compare(inputs, to.as_ref(), context),
        }
    }

    /// What keys and reports call it. `None` for a stage that only hands something on, and so has no key.
    pub fn name(&self) -> Option<&'static str> {
        Some(match self {
            Self::Refuse(_) | Self::Sources(_) | Self::RuntimeHeaders | Self::Image { .. } => return None,
            Self::BuiltInRunner(_) | Self::FrontendFiles(_) | Self::ReadCase(_) | Self::JudgeCase => return None,
            Self::Launch(_) | Self::Unjudged | Self::Decoded(_) | Self::Warned(_) => return None,
            Self::FrontendBuild => "frontend-build",
            Self::Translate(_) => "frontend",
            Self::Runtime(_) => "runtime",
            Self::BaseMemo => "base-memo",
            Self::Memo(_) => "memo",
            Self::Assemble(_) => "assemble",
            Self::Driver => "driver",
            Self::Sail { .. } => "sail",
            Self::Check(_) => "check",
            Self::Prove(step) => step.name(),
            Self::Branches(Some(_)) => "runner",
            Self::Cc(_) => "cc",
            Self::RunDriver(_) | Self::RunConformance | Self::Branches(None) => "run",
            Self::RunProgram(_) | Self::RunCase(_) | Self::RunScript(_) | Self::Inspect(..) | Self::Cover(..) => {
                "runner"
            }
            Self::Cause(_) => "cause",
            Self::Compare(..) | Self::CompareWords(_) => "compare",
        })
    }

    /// Only such a stage, and those downstream of one, are given the tools.
    pub fn needs_tools(&self) -> bool {
        use Stage::*;
        matches!(self, RuntimeHeaders | Runtime(_) | BaseMemo | Memo(_) | Sail { .. } | Check(_) | Prove(_) | Cc(_))
    }

    /// The files that it reads: the name that its key gives each, and the one by which the user knows it.
    pub fn sources(&self) -> Vec<(String, String)> {
        let known_as = |path: &String| (path.clone(), path.clone());
        match self {
            Self::Sources(unit) => unit.names(),
            Self::FrontendFiles(frontend) => {
                frontend.inputs.iter().flat_map(|files| files.keys()).map(known_as).collect()
            }
            Self::Translate(translate) => translate.source_names(),
            Self::Assemble(Assemble { source, .. }) | Self::CompareWords(CompareWords { theirs: source, .. }) => {
                source.iter().map(|source| known_as(&source.path)).collect()
            }
            Self::ReadCase(case) => vec![known_as(&case.file.path)],
            Self::RunScript(script) => vec![known_as(&script.files().source.path)],
            Self::Compare(script, _) => script.compared().map(|source| known_as(&source.path)).collect(),
            _ => Vec::new(),
        }
    }
}

impl Weighted for Stage {
    fn cost(&self) -> u32 {
        match self {
            Self::Runtime("sail") | Self::BaseMemo | Self::Cc(Speed::Runner) | Self::FrontendBuild => 600,
            Self::Translate(_) => 30,
            Self::Memo(_) | Self::Sail { .. } | Self::Check(_) | Self::Prove(_) => 200,
            Self::Runtime(_) | Self::Cc(_) => 80,
            Self::RunDriver(_) | Self::RunConformance | Self::RunProgram(_) | Self::Inspect(..) => 1,
            Self::RunScript(_) | Self::RunCase(_) | Self::Cause(_) | Self::Cover(..) | Self::Branches(_) => 1,
            _ => 0,
        }
    }
}
