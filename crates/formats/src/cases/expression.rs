//! The expression on the right of a check. It does integer arithmetic on numbers and on the cells
//! of a run, in 128 bits so that realistic expressions do not overflow.

use super::Input;
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::integer;
use crate::limits::EXPRESSION_NESTING;
use crate::manifest::{NameUse, Names, Reading, Target};
use crate::state::Variable;
use crate::symbol::{is_symbol, is_symbol_character};

pub const STEPS: &str = "steps";

/// The binary operators, grouped from the lowest precedence to the highest as in C.
const LEVELS: [&[char]; 4] = [&['|'], &['&'], &['+', '-'], &['*', '/', '%']];

/// The terms are in postfix order, so that a sum of any length is evaluated without recursion.
pub struct Expression(Vec<Term>);

enum Term {
    Number(i64),
    Read(Read),
    Steps,
    Unary(fn(i128) -> Option<i128>),
    Binary(Operator),
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Or,
    And,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

/// The expression divides by zero, or a part of it needs more than 127 bits.
pub struct NoValue;

impl Operator {
    fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }

    fn apply(self, left: i128, right: i128) -> Option<i128> {
        match self {
            Self::Or => Some(left | right),
            Self::And => Some(left & right),
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
        }
    }
}

/// A reference to a register or a cell in an expression.
#[derive(Clone, Copy)]
pub struct Read {
    pub variable: Variable,
    /// Whether this means the value at the start of the run, after the inputs have been set.
    pub is_old: bool,
    pub is_unsigned: bool,
}

impl Expression {
    pub fn reads(&self) -> impl Iterator<Item = Read> {
        self.0.iter().filter_map(|term| {
            if let Term::Read(read) = term {
                Some(*read)
            } else {
                None
            }
        })
    }

    /// Returns whether the expression has a division, or enough multiplications to overflow.
    pub fn can_fail(&self) -> bool {
        let mut products = 0;
        for term in &self.0 {
            match term {
                Term::Binary(Operator::Multiply) => products += 1,
                Term::Binary(operator) if operator.divides() => return true,
                _ => {}
            }
        }
        products > 1
    }

    /// Computes the expression from operands of which some may be unknown (`None`). The result is
    /// unknown if it depends on an unknown operand, but a division by a known zero is an error
    /// whatever is divided.
    pub fn evaluate(
        &self,
        steps: Option<u64>,
        read: impl Fn(Read) -> Option<i64>,
    ) -> Result<Option<i128>, NoValue> {
        const WELL_FORMED: &str = "the parser puts each operator after its operands";
        let mut stack: Vec<Option<i128>> = Vec::new();
        for term in &self.0 {
            let value = match term {
                Term::Number(number) => Some((*number).into()),
                Term::Read(cell) => read(*cell).map(i128::from),
                Term::Steps => steps.map(i128::from),
                Term::Unary(operation) => match stack.pop().expect(WELL_FORMED) {
                    Some(operand) => Some(operation(operand).ok_or(NoValue)?),
                    None => None,
                },
                Term::Binary(operator) => {
                    let right = stack.pop().expect(WELL_FORMED);
                    let left = stack.pop().expect(WELL_FORMED);
                    match (left, right) {
                        (Some(left), Some(right)) => {
                            Some(operator.apply(left, right).ok_or(NoValue)?)
                        }
                        (None, Some(0)) if operator.divides() => return Err(NoValue),
                        _ => None,
                    }
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().expect(WELL_FORMED))
    }
}

pub fn parse<'a>(
    text: &'a str,
    inputs: &[Input],
    names: Names,
) -> Result<Expression, RawDiagnostic<'a>> {
    let mut parser = Parser {
        rest: text,
        terms: Vec::new(),
        depth: 0,
        inputs,
        names,
    };
    parser.binary(0)?;
    match parser.rest {
        "" => Ok(Expression(parser.terms)),
        rest => Err(RawDiagnostic::new(
            rest,
            format!("expected an operator or a comma before {}", quoted(rest)),
        )
        .hint("the operators are + - * / % & | ~")),
    }
}

struct Parser<'a, 'n> {
    /// The text that is still to be parsed, without leading whitespace.
    rest: &'a str,
    terms: Vec<Term>,
    depth: usize,
    inputs: &'n [Input],
    names: Names<'n>,
}

impl<'a> Parser<'a, '_> {
    /// Parses an expression whose operators have at least the precedence `LEVELS[level]`.
    fn binary(&mut self, level: usize) -> Result<(), RawDiagnostic<'a>> {
        let Some(signs) = LEVELS.get(level) else {
            return self.unary();
        };
        self.binary(level + 1)?;
        while let Some(sign) = signs.iter().find(|&&sign| self.take(sign)) {
            self.binary(level + 1)?;
            self.terms.push(Term::Binary(match sign {
                '|' => Operator::Or,
                '&' => Operator::And,
                '+' => Operator::Add,
                '-' => Operator::Subtract,
                '*' => Operator::Multiply,
                '/' => Operator::Divide,
                _ => Operator::Remainder,
            }));
        }
        Ok(())
    }

    fn unary(&mut self) -> Result<(), RawDiagnostic<'a>> {
        if self.depth == EXPRESSION_NESTING {
            return Err(RawDiagnostic::new(
                self.rest,
                format!("the expression is more than {EXPRESSION_NESTING} deep"),
            ));
        }
        self.depth += 1;
        if self.take('-') {
            self.unary()?;
            self.terms.push(Term::Unary(i128::checked_neg));
        } else if self.take('~') {
            self.unary()?;
            self.terms.push(Term::Unary(|value| Some(!value)));
        } else if self.take('+') {
            self.unary()?;
        } else if self.take('(') {
            self.binary(0)?;
            self.expect(')')?;
        } else {
            self.operand()?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Result<(), RawDiagnostic<'a>> {
        let word = self.word()?;
        let is_input = self.inputs.iter().any(|input| input.name == word);
        let may_be_label = is_symbol(word) && !is_input && !["A", "D", "PC"].contains(&word);
        let term = if word.starts_with(|c: char| c.is_ascii_digit()) {
            Term::Number(integer::parse(word, 0..=i64::MAX, "a number")?)
        } else if self.take('(') {
            let term = self.call(word)?;
            self.expect(')')?;
            term
        } else if word == STEPS {
            Term::Steps
        } else if may_be_label && let Ok(address) = (self.names)(word, NameUse::Value) {
            Term::Number(address)
        } else {
            Term::Read(self.cell(word)?)
        };
        self.terms.push(term);
        Ok(())
    }

    /// Parses the arguments of `function`, from after the opening parenthesis to before the closing
    /// parenthesis.
    fn call(&mut self, function: &'a str) -> Result<Term, RawDiagnostic<'a>> {
        if function == "old" || Reading::of_wrapper(function).is_some() {
            return self.wrapped(function, true).map(Term::Read);
        }
        let term = match function {
            "abs" => Term::Unary(i128::checked_abs),
            "min" => Term::Binary(Operator::Min),
            "max" => Term::Binary(Operator::Max),
            _ => {
                let diagnostic =
                    RawDiagnostic::new(function, format!("unknown function {}", quoted(function)));
                return Err(
                    diagnostic.hint("the functions are old, min, max, abs, signed and unsigned")
                );
            }
        };
        self.binary(0)?;
        if let Term::Binary(operation) = term {
            self.expect(',')?;
            self.binary(0)?;
            while self.take(',') {
                self.terms.push(Term::Binary(operation));
                self.binary(0)?;
            }
        }
        Ok(term)
    }

    /// Parses the target inside `old(…)`, `signed(…)` or `unsigned(…)`. One wrapper may be nested
    /// in another.
    fn wrapped(&mut self, wrapper: &str, may_nest: bool) -> Result<Read, RawDiagnostic<'a>> {
        let word = self.word()?;
        let is_wrapper = word == "old" || Reading::of_wrapper(word).is_some();
        let mut read = if may_nest && is_wrapper && self.take('(') {
            let read = self.wrapped(word, false)?;
            self.expect(')')?;
            read
        } else {
            self.cell(word)?
        };
        match wrapper {
            "old" => read.is_old = true,
            _ => read.is_unsigned = wrapper == "unsigned",
        }
        Ok(read)
    }

    fn cell(&self, text: &'a str) -> Result<Read, RawDiagnostic<'a>> {
        match Target::parse(text, self.names)?.0 {
            Target::Range(..) => Err(RawDiagnostic::new(text, "a range of cells is no number")
                .hint("check one at a time")),
            target => Ok(Read {
                variable: Variable::first_of(target),
                is_old: false,
                is_unsigned: false,
            }),
        }
    }

    /// Takes a number or a name, together with its index in `[…]` if it has one.
    fn word(&mut self) -> Result<&'a str, RawDiagnostic<'a>> {
        let text = self.rest;
        let mut end = text.find(|c| !is_symbol_character(c)).unwrap_or(text.len());
        if end == 0 {
            let at = &text[..text.ceil_char_boundary(1)];
            return Err(
                RawDiagnostic::new(at, "expected a number, a label or a target")
                    .hint("`~` is the bitwise not"),
            );
        }
        if text[end..].trim_start().starts_with('[') {
            end = text.find(']').map_or(text.len(), |bracket| bracket + 1);
        }
        self.rest = text[end..].trim_start();
        Ok(&text[..end])
    }

    /// Takes `sign` if it is the next character, and returns whether it was.
    fn take(&mut self, sign: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(sign) else {
            return false;
        };
        self.rest = rest.trim_start();
        true
    }

    fn expect(&mut self, sign: char) -> Result<(), RawDiagnostic<'a>> {
        if self.take(sign) {
            Ok(())
        } else {
            Err(RawDiagnostic::new(self.rest, format!("expected `{sign}`")))
        }
    }
}
