//! The stages of a proof, which decide whether a `$property` returns true for all arguments and all register states.
//!
//! Sail compiles the property to C. `machine` turns that C into a formula, using only the translations that `library`
//! lists, and z3 looks for a counterexample. A counterexample is then compiled and run, and counts only if it fails.
//!
//! Sail's own SMT back end is not used. It translates several operations inexactly, and its inliner passes a register
//! by name instead of by value, which nothing in its output reveals.

mod c_file;
mod c_function;
mod counterexample;
mod decide;
mod expressions;
mod inputs;
mod integer;
mod library;
mod machine;
mod mangling;
mod messages;
mod replay;
mod sharing;
mod solver;
mod terms;
mod types;
mod undecided;
mod value;

use serde::Serialize;

use super::{Context, Product, Products, Speed, Stopped, cc, memo, sail, sail_messages};
use crate::exec::Action;
use hackbuild_project::sail_outline;

/// The nodes of one proof, in order. Each has the previous node as its first input.
#[derive(Serialize)]
pub enum ProofStep {
    /// Compiles all the properties of a file to C. The properties of one file have the same key here.
    Compile,
    /// Gives the verdict on the property of this name, or else a counterexample that has yet to be confirmed.
    Solve(String),
    CompileReplay,
    LinkReplay,
    RunReplay,
}

impl ProofStep {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Compile | Self::CompileReplay => "sail",
            Self::Solve(_) => "prove",
            Self::LinkReplay => "cc",
            Self::RunReplay => "run",
        }
    }

    pub(super) fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        // There is nothing to replay if the solver has already given the verdict.
        if let Some(decided) = inputs.0[0].tested() {
            return Ok(Product::Tested(decided.clone()));
        }
        match self {
            Self::Compile => compile(inputs, context),
            Self::Solve(property) => decide::run(property, inputs, context),
            Self::CompileReplay => replay::compile(inputs, context),
            Self::LinkReplay => cc::compile(Speed::Conformance, inputs, context),
            Self::RunReplay => replay::run(inputs, context),
        }
    }
}

/// Gives the C, and a dump of the type-checked program on standard output. Without `-O`, Sail writes nearly every
/// operation as a call to its runtime, which keeps the part of C that has to be understood small.
fn compile(inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let units = inputs.units();
    let mut action =
        Action { hints: memo::hints(inputs), outputs: vec![sail::SOURCE_NAME], ..sail::action(&units, context)? };
    action.add_arguments(["--no-warn", "--ddump-tc-ast", "-c", "-o", sail::SOURCE_NAME.trim_end_matches(".c")]);
    for source in units.iter().filter(|unit| !unit.is_model()).flat_map(|unit| unit.sources.values()) {
        for property in sail_outline::properties(&source.text()) {
            action.add_arguments(["--c-preserve", property]);
        }
    }
    let outcome = context.perform(action)?;
    sail_messages::check(&outcome, &units)?;
    Ok(Product::Files(outcome))
}
