//! Finds a property in the user's Sail files, so that a result can point at its definition.

use hackbuild_project::sail_outline;

use super::counterexample::Counterexample;
use super::facts::{ProofError, ProofFailure, SolverInputs, UndecidedReason};
use super::undecided::Construct;
use crate::result::Location;
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;

pub struct Property<'a> {
    pub name: &'a str,
    pub units: &'a [&'a SailUnit],
}

impl Property<'_> {
    /// Returns the staged path and the text of the file that defines `function`.
    pub fn file_defining(&self, function: &str) -> Option<(&str, String)> {
        for (path, source) in self.units.iter().rev().flat_map(|unit| &unit.sources) {
            let text = source.text();
            if sail_outline::function(&text, function).is_some() {
                return Some((path, text.into_owned()));
            }
        }
        None
    }

    /// Returns the property's parameters as they are written.
    pub fn parameters(&self) -> Vec<String> {
        let Some((_, text)) = self.file_defining(self.name) else {
            return Vec::new();
        };
        match sail_outline::function(&text, self.name) {
            Some(function) => function.parameters.into_iter().map(String::from).collect(),
            None => Vec::new(),
        }
    }

    fn locate(&self, function: &str) -> Option<Location> {
        let (path, text) = self.file_defining(function)?;
        let start = sail_outline::function(&text, function)?.start;
        let file = sail_messages::shown(path, self.units);
        Some(Location::of_span(&file, &text, start, function.len()))
    }

    /// Returns the Sail function whose C binding is `c_name`.
    fn function_bound_to(&self, c_name: &str) -> Option<String> {
        let sources = self.units.iter().flat_map(|unit| unit.sources.values());
        for source in sources.rev() {
            if let Some(function) = sail_outline::function_bound_to(&source.text(), c_name) {
                return Some(function.to_owned());
            }
        }
        None
    }

    /// Records that `construct`, in the Sail function `function`, cannot be translated.
    pub fn untranslatable(&self, construct: Construct, function: &str) -> ProofError {
        let binding = match &construct {
            Construct::CFunction(name) | Construct::Macro(name) => self.function_bound_to(name),
            _ => None,
        };
        self.undecided(UndecidedReason::Untranslatable {
            construct,
            function: function.into(),
            binding,
        })
    }

    pub fn undecided(&self, reason: UndecidedReason) -> ProofError {
        let location = match &reason {
            // A function of Sail's library is not in the user's files, so the property stands in.
            UndecidedReason::Untranslatable { function, .. } => {
                self.locate(function).or_else(|| self.locate(self.name))
            }
            UndecidedReason::Unconfirmed { .. } => self.locate(self.name),
            UndecidedReason::NotCompiled | UndecidedReason::NoAnswer(_) => None,
        };
        ProofError {
            property: self.name.into(),
            location,
            reason,
            replay_errors: None,
        }
    }

    pub fn inputs(&self, counterexample: &Counterexample) -> SolverInputs {
        SolverInputs {
            parameters: self.parameters(),
            arguments: counterexample.arguments.clone(),
            registers: counterexample.registers.clone(),
        }
    }

    /// Records a confirmed counterexample. `runtime_failure` is what Sail's runtime printed, if the
    /// property stopped without returning.
    pub fn refuted(
        &self,
        counterexample: &Counterexample,
        runtime_failure: Option<String>,
    ) -> ProofFailure {
        let is_failed_assertion = runtime_failure
            .as_ref()
            .is_some_and(|failure| failure.starts_with("Assertion failed"));
        ProofFailure {
            property: self.name.into(),
            location: self.locate(self.name),
            inputs: self.inputs(counterexample),
            runtime_failure,
            is_failed_assertion,
        }
    }
}
