//! Asks a SAT solver whether a signal of a circuit can be high.

use std::cell::Cell;

use batsat::{Callbacks, Lit, SolverInterface, SolverOpts, lbool};

use crate::circuit::{Circuit, Node, Signal};

/// The most decisions that the solver may make for one circuit. The limit is not a time, so that a
/// verdict does not depend on the machine.
const MOST_DECISIONS: u64 = 2_000_000;

#[derive(Default)]
struct Effort(Cell<u64>);

impl Callbacks for Effort {
    fn stop(&self) -> bool {
        self.0.set(self.0.get() + 1);
        self.0.get() > MOST_DECISIONS
    }
}

pub enum Answer {
    Never,
    /// The signal is high if the nodes have these values.
    Possible(Vec<u64>),
    GaveUp,
}

/// Looks for inputs that make any of `signals` high. The signals are tried in order, and what is
/// learned from each helps with the next, so simpler signals should come first.
pub fn can_be_high(circuit: &Circuit, signals: &[Signal]) -> Answer {
    let mut solver = batsat::Solver::new(SolverOpts::default(), Effort::default());
    let is_needed = circuit.cone(signals);
    let mut variables = Vec::with_capacity(circuit.nodes.len());
    let literal =
        |variables: &[_], signal: Signal| Lit::new(variables[signal.node()], !signal.is_inverted());
    for (&node, &is_needed) in circuit.nodes.iter().zip(&is_needed) {
        let variable = solver.new_var(lbool::FALSE, is_needed);
        variables.push(variable);
        let own = Lit::new(variable, true);
        let clauses = match node {
            Node::Low => vec![vec![!own]],
            Node::And(a, b) if is_needed => {
                let [a, b] = [a, b].map(|signal| literal(&variables, signal));
                vec![vec![!own, a], vec![!own, b], vec![own, !a, !b]]
            }
            _ => Vec::new(),
        };
        for mut clause in clauses {
            solver.add_clause_reuse(&mut clause);
        }
    }
    for &signal in signals {
        let goal = literal(&variables, signal);
        let answer = solver.solve_limited(&[goal]);
        if answer == lbool::TRUE {
            let value =
                |&variable| u64::from(solver.value_var(variable) == lbool::TRUE).wrapping_neg();
            return Answer::Possible(variables.iter().map(value).collect());
        } else if answer != lbool::FALSE {
            return Answer::GaveUp;
        }
        solver.add_clause_reuse(&mut vec![!goal]);
    }
    Answer::Never
}
