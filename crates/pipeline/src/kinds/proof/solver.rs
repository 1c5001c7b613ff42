//! Writes queries for z3, and reads its answers. Only the exact words that z3 is known to print
//! count as an answer.

use std::collections::HashMap;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, Program, STDOUT};
use hackbuild_engine::graph::{Fault, Outcome};

use super::terms::{Term, Terms};
use crate::environment::{Context, RunActions, ToolKind};
use crate::purity;

const SCRIPT: &str = "proof_query.smt2";

/// Asks whether `goal` can be true, and if so, for the values of `probes` that make it true.
pub struct Query {
    pub goal: Term,
    pub probes: Vec<Term>,
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Impossible,
    Possible(Model),
    GaveUp,
}

/// The value of each probe in binary digits. A Boolean is a single digit.
#[derive(Debug, Default, PartialEq)]
pub struct Model(HashMap<Term, String>);

impl Model {
    pub fn bits(&self, probe: Term) -> Option<&str> {
        self.0.get(&probe).map(String::as_str)
    }
}

/// Runs z3 once for all the queries.
pub fn ask(
    property: &str,
    terms: &Terms,
    queries: &[Query],
    context: &Context,
) -> Result<Outcome, Fault> {
    let mut script = format!("; {property}\n");
    for Query { goal, probes } in queries {
        let assertion = terms
            .assertion(*goal, probes)
            .expect("writing to a string cannot fail");
        // `reset` keeps z3 out of its incremental mode, which is slower on bit vectors.
        script += &format!(
            "(set-option :dump-models true)\n(set-logic QF_BV)\n{assertion}(check-sat)\n(reset)\n"
        );
    }
    let solver = Program::Installed(context.tool(ToolKind::Solver)?);
    let mut action = Action::new(context.stage_name(), solver, purity::of_solver);
    action.add_arguments(["-smt2", "model.completion=true", SCRIPT]);
    action.inputs.insert(SCRIPT.into(), Blob::new(script));
    context.perform(action)
}

/// Returns the answer to each query, or `None` if z3 printed anything else, such as an error
/// about a formula.
pub fn answers(outcome: &Outcome, queries: &[Query]) -> Option<Vec<Answer>> {
    let printed = outcome.outputs.get(STDOUT)?.text().replace(['(', ')'], " ");
    let words: Vec<_> = printed.split_whitespace().collect();
    let mut rest = &words[..];
    let mut answers = Vec::new();
    for query in queries {
        let (verdict, after) = rest.split_first()?;
        rest = after.strip_prefix(&["model"]).unwrap_or(after);
        let mut model = Model::default();
        while let ["define-fun", name, "Bool", value, after @ ..]
        | ["define-fun", name, "_", "BitVec", _, value, after @ ..] = rest
        {
            if let Some(number) = name.strip_prefix('p') {
                model.0.insert(
                    *query.probes.get(number.parse::<usize>().ok()?)?,
                    binary(value)?,
                );
            }
            rest = after;
        }
        answers.push(match *verdict {
            "unsat" => Answer::Impossible,
            "sat" => Answer::Possible(model),
            "unknown" | "timeout" => Answer::GaveUp,
            _ => return None,
        });
    }
    if outcome.status == 0 && rest.is_empty() {
        Some(answers)
    } else {
        None
    }
}

fn binary(literal: &str) -> Option<String> {
    match (literal, literal.split_at_checked(2)?) {
        ("true", _) => Some("1".into()),
        ("false", _) => Some("0".into()),
        (_, ("#b", digits)) => Some(digits.into()),
        (_, ("#x", digits)) => digits
            .chars()
            .map(|digit| Some(format!("{:04b}", digit.to_digit(16)?)))
            .collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::terms::{FALSE, TRUE};
    use super::*;

    fn read(status: i32, printed: &str) -> Option<Vec<Answer>> {
        let queries = [
            Query {
                goal: TRUE,
                probes: vec![FALSE],
            },
            Query {
                goal: TRUE,
                probes: Vec::new(),
            },
        ];
        answers(
            &Outcome::new(status, [(STDOUT, Blob::new(printed))]),
            &queries,
        )
    }

    #[test]
    fn each_query_gets_its_own_answer() {
        let model = Model([(FALSE, "00011010".into())].into());
        let printed = "sat\n(\n  (define-fun p0 () (_ BitVec 8)\n    #x1a)\n)\nunsat\n";
        assert_eq!(
            read(0, printed),
            Some(vec![Answer::Possible(model), Answer::Impossible])
        );
    }

    #[test]
    fn an_error_message_or_a_missing_answer_is_no_answer() {
        assert_eq!(
            read(
                1,
                "(error \"line 3: Sorts are incompatible\")\nunsat\nunsat\n"
            ),
            None
        );
        assert_eq!(read(0, "unsat\nunsat\n(error \"line 9\")\n"), None);
        assert_eq!(read(0, "unsat\n"), None);
        assert_eq!(read(1, "unsat\nunsat\n"), None);
    }
}
