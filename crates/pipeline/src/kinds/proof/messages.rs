//! Puts what was found out about a property into words, at a place in the user's Sail files.

use super::counterexample::Counterexample;
use super::undecided::Construct;
use crate::sail::messages as sail_messages;
use crate::sail::unit::SailUnit;
use hackbuild_project::sail_outline;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

pub struct Property<'a> {
    pub name: &'a str,
    pub units: &'a [&'a SailUnit],
}

impl Property<'_> {
    /// The staged file that defines `function`, and its text.
    pub fn file_defining(&self, function: &str) -> Option<(&str, String)> {
        for (path, source) in self.units.iter().rev().flat_map(|unit| &unit.sources) {
            let text = source.text();
            if sail_outline::function(&text, function).is_some() {
                return Some((path, text.into_owned()));
            }
        }
        None
    }

    /// The property's parameters as they are written.
    pub fn parameters(&self) -> Vec<String> {
        let Some((_, text)) = self.file_defining(self.name) else {
            return Vec::new();
        };
        let parameters =
            sail_outline::function(&text, self.name).map(|function| function.parameters);
        parameters
            .unwrap_or_default()
            .into_iter()
            .map(str::to_owned)
            .collect()
    }

    fn problem_at(&self, function: &str, message: &str) -> Option<Problem> {
        let (path, text) = self.file_defining(function)?;
        let start = sail_outline::function(&text, function)?.start;
        Some(Problem::at_byte(
            &sail_messages::shown(path, self.units),
            &text,
            start,
            function.len(),
            message.into(),
        ))
    }

    /// `function` is the Sail function that has the construct. The error points there, unless it is in Sail's library.
    pub fn undecided(&self, construct: &Construct, function: &str) -> Judgement {
        let mut reason = construct.describe(function);
        if let Construct::CFunction(c_name) | Construct::Macro(c_name) = construct {
            for source in self.units.iter().flat_map(|unit| unit.sources.values()) {
                if let Some(bound) = sail_outline::function_bound_to(&source.text(), c_name) {
                    reason =
                        format!("`{function}` calls `{bound}`, which has the C binding `{c_name}`");
                }
            }
        }
        self.error(function, &reason, construct.advice())
    }

    pub fn unconfirmed(&self, why: &str) -> Judgement {
        let reason = format!("the solver's counterexample could not be confirmed, because {why}");
        self.error(
            self.name,
            &reason,
            "check those inputs in a `main()`, or rule them out with `if … then … else true`",
        )
    }

    fn error(&self, function: &str, reason: &str, advice: &str) -> Judgement {
        let message = format!("`{}` is undecided: {reason}", self.name);
        match self
            .problem_at(function, &message)
            .or_else(|| self.problem_at(self.name, &message))
        {
            Some(problem) => Judgement::error(vec![problem.hint(advice)]),
            None => Judgement::new(Verdict::Error, &format!("{message}\n{advice}")),
        }
    }

    /// The inputs as a list of assignments, such as `x = 0x0005, D = 0x0001`.
    pub fn inputs(&self, counterexample: &Counterexample) -> String {
        let parameters = self.parameters();
        let mut inputs = Vec::new();
        for (index, value) in counterexample.arguments.iter().enumerate() {
            match parameters.get(index) {
                Some(name) if parameters.len() == counterexample.arguments.len() => {
                    inputs.push(format!("{name} = {value}"));
                }
                _ if value == "()" => {}
                _ => inputs.push(value.clone()),
            }
        }
        inputs.extend_from_slice(&counterexample.registers);
        inputs.join(", ")
    }

    /// `runtime_failure` is what Sail's runtime said, if the property stopped without returning.
    pub fn refuted(
        &self,
        counterexample: &Counterexample,
        runtime_failure: Option<&str>,
    ) -> Judgement {
        let mut message = format!("`{}` is false", self.name);
        let inputs = self.inputs(counterexample);
        if !inputs.is_empty() {
            message += &format!(" for {inputs}");
        }
        let mut judgement = match self.problem_at(self.name, &message) {
            Some(problem) => Judgement::failure(vec![problem]),
            None => Judgement::new(Verdict::Fail, &message),
        };
        judgement.notes.extend(runtime_failure.map(str::to_owned));
        if runtime_failure.is_some_and(|failure| failure.starts_with("Assertion failed")) {
            let note = "a failed `assert` makes a property false; write a precondition as `if … then … else true`";
            judgement.notes.push(note.into());
        }
        judgement
    }
}
