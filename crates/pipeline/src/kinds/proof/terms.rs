//! Formulas over Booleans and fixed-width bit vectors, in the vocabulary of SMT-LIB.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Write};

/// A formula, identified by its position in [`Terms`]. Every operand has a lower position than the
/// term that uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

pub const TRUE: Term = Term(0);
pub const FALSE: Term = Term(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Bits(u32),
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "Bool"),
            Self::Bits(width) => write!(f, "(_ BitVec {width})"),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    /// The SMT-LIB operator or literal. A variable has none.
    operator: Option<String>,
    operands: Vec<Term>,
    sort: Sort,
}

/// All the terms of one proof. Equal terms are stored once, so two equal `Term`s always have the
/// same value.
pub struct Terms {
    nodes: Vec<Node>,
    positions: HashMap<Node, Term>,
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self {
            nodes: Vec::new(),
            positions: HashMap::new(),
        };
        terms.apply("true", &[], Sort::Bool);
        terms.apply("false", &[], Sort::Bool);
        terms
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Returns the number of bits of a term. A Boolean has one.
    pub fn width(&self, term: Term) -> usize {
        match self.nodes[term.0].sort {
            Sort::Bool => 1,
            Sort::Bits(width) => width as usize,
        }
    }

    /// Returns the operator and the operands of a term, or `None` for a variable.
    pub fn application(&self, term: Term) -> Option<(&str, &[Term])> {
        let node = &self.nodes[term.0];
        Some((node.operator.as_deref()?, &node.operands))
    }

    pub fn variable(&mut self, sort: Sort) -> Term {
        self.nodes.push(Node {
            operator: None,
            operands: Vec::new(),
            sort,
        });
        Term(self.nodes.len() - 1)
    }

    pub fn apply(&mut self, operator: &str, operands: &[Term], sort: Sort) -> Term {
        let node = Node {
            operator: Some(operator.into()),
            operands: operands.to_vec(),
            sort,
        };
        if let Some(&term) = self.positions.get(&node) {
            return term;
        }
        let term = Term(self.nodes.len());
        self.nodes.push(node.clone());
        self.positions.insert(node, term);
        term
    }

    /// Returns the operands of `term`, if its operator is `operator`. Otherwise the slice is empty.
    fn operands_of(&self, operator: &str, term: Term) -> &[Term] {
        let node = &self.nodes[term.0];
        if node.operator.as_deref() == Some(operator) {
            &node.operands
        } else {
            &[]
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        self.operands_of("not", a) == [b] || self.operands_of("not", b) == [a]
    }

    pub fn not(&mut self, a: Term) -> Term {
        match (a, self.operands_of("not", a)) {
            (TRUE, _) => FALSE,
            (FALSE, _) => TRUE,
            (_, &[negated]) => negated,
            _ => self.apply("not", &[a], Sort::Bool),
        }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if a == b || self.operands_of("and", a).contains(&b) => a,
            _ if self.are_opposite(a, b) => FALSE,
            _ if self
                .operands_of("and", a)
                .iter()
                .any(|&part| self.are_opposite(part, b)) =>
            {
                FALSE
            }
            _ => self.apply("and", &[a, b], Sort::Bool),
        }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            (TRUE, _) | (_, TRUE) => TRUE,
            (FALSE, other) | (other, FALSE) => other,
            _ if a == b => a,
            _ => match self.branches(a, b) {
                Some((common, _)) => common,
                None => self.apply("or", &[a, b], Sort::Bool),
            },
        }
    }

    /// Recognises the two sides of one branch. If `a` is `common & condition` and `b` is
    /// `common & !condition`, this returns `common` and `condition`.
    pub fn branches(&self, a: Term, b: Term) -> Option<(Term, Term)> {
        if self.are_opposite(a, b) {
            return Some((TRUE, a));
        }
        match (self.operands_of("and", a), self.operands_of("and", b)) {
            (&[common, first], &[other, second])
                if common == other && self.are_opposite(first, second) =>
            {
                Some((common, first))
            }
            _ => None,
        }
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        match (a, b) {
            _ if a == b => TRUE,
            (TRUE, other) | (other, TRUE) => other,
            (FALSE, other) | (other, FALSE) => self.not(other),
            _ => self.apply("=", &[a.min(b), a.max(b)], Sort::Bool),
        }
    }

    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (TRUE, ..) => then,
            (FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, TRUE, FALSE) => condition,
            (_, FALSE, TRUE) => self.not(condition),
            _ => self.apply(
                "ite",
                &[condition, then, otherwise],
                self.nodes[then.0].sort,
            ),
        }
    }

    /// Returns the terms on which the value of any of `roots` depends, including the roots
    /// themselves.
    pub fn dependencies(&self, roots: &[Term]) -> BTreeSet<Term> {
        let mut found = BTreeSet::new();
        let mut unvisited = roots.to_vec();
        while let Some(term) = unvisited.pop() {
            if found.insert(term) {
                unvisited.extend(&self.nodes[term.0].operands);
            }
        }
        found
    }

    /// Returns SMT-LIB commands that assert `goal`, and declare a constant `pN` that equals the Nth
    /// of `probes`.
    pub fn assertion(&self, goal: Term, probes: &[Term]) -> Result<String, fmt::Error> {
        let needed = self.dependencies(&[&[goal], probes].concat());
        // Terms are renumbered, so that the text does not change with code that the goal does not
        // depend on.
        let numbers: BTreeMap<Term, usize> = needed.iter().copied().zip(0..).collect();
        let mut declarations = String::new();
        let mut bindings = String::new();
        let mut open_bindings = 0;
        for (term, number) in &numbers {
            let node = &self.nodes[term.0];
            let Some(operator) = &node.operator else {
                writeln!(declarations, "(declare-const t{number} {})", node.sort)?;
                continue;
            };
            open_bindings += 1;
            if node.operands.is_empty() {
                writeln!(bindings, "(let ((t{number} {operator}))")?;
            } else {
                let operands: Vec<_> = node
                    .operands
                    .iter()
                    .map(|operand| format!("t{}", numbers[operand]))
                    .collect();
                writeln!(
                    bindings,
                    "(let ((t{number} ({operator} {})))",
                    operands.join(" ")
                )?;
            }
        }
        let mut claims = format!("t{}", numbers[&goal]);
        for (index, probe) in probes.iter().enumerate() {
            writeln!(
                declarations,
                "(declare-const p{index} {})",
                self.nodes[probe.0].sort
            )?;
            write!(claims, " (= p{index} t{})", numbers[probe])?;
        }
        Ok(format!(
            "{declarations}(assert\n{bindings}(and true {claims}){})\n",
            ")".repeat(open_bindings)
        ))
    }
}
