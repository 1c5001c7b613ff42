//! The `prove` stage: translates one property, asks the solver, and turns the answers into a
//! verdict.

use hackbuild_engine::dependencies;
use hackbuild_engine::exec::STDOUT;
use hackbuild_engine::graph::{Outcome, Stage};
use hackbuild_project::sail_outline::CMacros;
use serde::Serialize;

use super::c_file::{self, CFile};
use super::counterexample::RelevantInputs;
use super::facts::{Unconfirmed, UndecidedReason};
use super::machine::{self, Program, Translation};
use super::property::Property;
use super::replay::Replay;
use super::solver::{self, Answer, Query};
use super::terms::FALSE;
use super::types::Declarations;
use super::undecided::{Construct, InputName};
use super::{CompiledProperties, Units};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, StageInfo};
use crate::result::{Abort, Stopped, TestResult, ToolOutput};
use crate::sail;

pub enum Solution {
    Decided(TestResult),
    /// The solver found inputs on which the property may be false. They count only once they have
    /// been replayed.
    Candidate(Box<Replay>),
}

/// Asks the solver about the property of this name.
#[derive(Serialize)]
pub struct Solve {
    pub property: String,
}

dependencies! {
    pub struct SolveInputs in Environment {
        c: Handle<CompiledProperties>,
        units: Units,
    }
}

impl Stage<Environment> for Solve {
    type Inputs = SolveInputs;
    type Output = Solution;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("prove"),
            cost: 200,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<SolveInputs>, context: &Context) -> Result<Solution, Stopped> {
        let name = self.property.as_str();
        let units = [&*inputs.units.model, &*inputs.units.main];
        let property = Property {
            name,
            units: &units,
        };
        let Translation {
            mut terms,
            inputs,
            failure,
            doubts,
        } = translate(&property, &inputs.c.0)?;
        let any_doubt = doubts
            .iter()
            .fold(FALSE, |any, doubt| terms.or(any, doubt.condition));
        let relevant = RelevantInputs::new(&terms, &inputs, failure);
        let queries = [
            Query {
                goal: failure,
                probes: relevant.probes(),
            },
            Query {
                goal: any_doubt,
                probes: doubts.iter().map(|doubt| doubt.condition).collect(),
            },
        ];

        let outcome = solver::ask(name, &terms, &queries, context)?;
        let answers = solver::answers(&outcome, &queries);
        let Some([can_fail, can_be_inexact]) = answers.as_deref() else {
            let printed = ToolOutput::tail_of(&outcome.output(STDOUT)?.text());
            return Err(property
                .undecided(UndecidedReason::NoAnswer(printed))
                .into());
        };

        let mut undecided = None;
        if let Answer::Possible(model) = can_be_inexact {
            let reached = doubts
                .iter()
                .find(|doubt| model.bits(doubt.condition) == Some("1"))
                .or(doubts.first());
            undecided = reached
                .map(|doubt| property.untranslatable(doubt.construct.clone(), &doubt.function));
        }
        let result: TestResult = match (can_fail, can_be_inexact, undecided) {
            (Answer::Possible(model), _, undecided) => match relevant.counterexample(model) {
                Some(counterexample) => {
                    return Ok(Solution::Candidate(Box::new(Replay {
                        property: name.into(),
                        counterexample,
                        undecided,
                    })));
                }
                None => {
                    let reason = UndecidedReason::Unconfirmed {
                        cause: Unconfirmed::IncompleteModel,
                        suggested: None,
                    };
                    property.undecided(reason).into()
                }
            },
            (_, _, Some(undecided)) => undecided.into(),
            (Answer::Impossible, Answer::Impossible, None) => {
                let either = terms.or(failure, any_doubt);
                match RelevantInputs::new(&terms, &inputs, either).unbounded() {
                    Some(input) => {
                        let construct = Construct::UnboundedInput(input.clone());
                        property.untranslatable(construct, name).into()
                    }
                    None => TestResult::passed(Vec::new()),
                }
            }
            _ => Abort::SolverGaveUp.into(),
        };
        Ok(Solution::Decided(result))
    }
}

pub(super) fn translate(property: &Property, compiled: &Outcome) -> Result<Translation, Stopped> {
    let name = property.name;
    let refuse = |construct| Stopped::from(property.untranslatable(construct, name));
    let dump = compiled.output(STDOUT)?.text();
    let declarations = Declarations::new(&dump);
    let Some(types) = declarations.arguments(name) else {
        return Err(property.undecided(UndecidedReason::NotCompiled).into());
    };
    let parameters = property.parameters();
    let mut arguments = Vec::new();
    for (index, of_type) in types.map_err(refuse)?.into_iter().enumerate() {
        let input = match parameters.get(index) {
            Some(parameter) => InputName::Parameter(parameter.clone()),
            None => InputName::Position(index + 1),
        };
        arguments.push((input, of_type));
    }

    let c = compiled.output(sail::SOURCE_NAME)?.text();
    let tokens = c_file::tokens(&c);
    let macros = CMacros::new(
        property
            .units
            .iter()
            .flat_map(|unit| unit.headers.values())
            .map(|header| &header.blob),
    );
    let program = Program {
        file: CFile::new(&tokens),
        declarations: &declarations,
        macros: &macros,
    };
    machine::translate(&program, name, &arguments).map_err(refuse)
}
