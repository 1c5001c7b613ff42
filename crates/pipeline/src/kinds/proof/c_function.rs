//! Parses one function of the generated C into a flat list of instructions.
//!
//! The grammar is the small part of C that Sail writes. Anything else is refused, which leaves the
//! proof undecided.

use std::collections::HashMap;
use std::ops::Range;

use super::c_file::{Definition, block_length, is_word};
use super::mangling;
use super::undecided::Construct;
use super::value::{KIND, VARIANTS};

const BINARY_OPERATORS: [&str; 13] = [
    "==", "!=", "<", ">", "<=", ">=", "+", "-", "&", "|", ">>", "&&", "||",
];

/// C copies the whole of a parameter whose type has one of these tokens.
const COPIED_TYPES: [&str; 7] = ["uint64_t", "int64_t", "bool", "unit", "enum", "sbits", "*"];

/// Bounds the parser's recursion. Sail opens a block or two for each level of nesting in the
/// source.
const DEEPEST_NESTING: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// The placeholder that a function returns when it throws an exception. Using it is a doubt.
    Placeholder,
    /// A parameter or a local variable, by its number in the function.
    Local(usize),
    /// A global variable, a constant or a member of an enum.
    Name(String),
    Signed(i128),
    Unsigned(u64),
    Text(String),
    Field(Box<Expression>, String),
    Address(Box<Expression>),
    Dereference(Box<Expression>),
    Not(Box<Expression>),
    Binary(Box<Expression>, &'static str, Box<Expression>),
    Call(Call),
    /// `vector.len`.
    Length(Box<Expression>),
    /// `vector.data[index]`.
    Element(Box<Expression>, Box<Expression>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// A name that a macro builds keeps its arguments, as in `CONVERT_OF(lbits,fbits)`.
    pub function: String,
    pub arguments: Vec<Expression>,
}

#[derive(Debug, PartialEq)]
pub enum Instruction {
    /// These local variables come into scope, or go out of it.
    Forget(Range<usize>),
    Assign(Expression, Expression),
    Call(Call),
    /// Goes to the label that has this number.
    Jump(usize),
    JumpUnless(Expression, usize),
    Return(Option<Expression>),
}

#[derive(Default)]
pub struct Function {
    /// The parameters are the first local variables. Each has an entry here, which says whether it
    /// can share its contents with the caller's variable.
    pub shares_parameter: Vec<bool>,
    pub locals: usize,
    pub instructions: Vec<Instruction>,
    /// The position in `instructions` of each label.
    pub labels: Vec<usize>,
}

pub fn parse(definition: &Definition) -> Result<Function, Construct> {
    let mut parser = Parser {
        rest: definition.body,
        ..Parser::default()
    };
    if definition.parameters != ["void"] {
        for parameter in definition.parameters.split(|token| *token == ",") {
            parser.declare(parameter.last().unwrap_or(&""));
            let is_copied = parameter.iter().any(|token| COPIED_TYPES.contains(token));
            parser.function.shares_parameter.push(!is_copied);
        }
    }
    parser.statement()?;
    let Some(labels) = parser.labels.iter().copied().collect() else {
        return Err(Construct::UnknownCode("goto".into()));
    };
    Ok(Function {
        labels,
        ..parser.function
    })
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a [&'a str],
    function: Function,
    /// The variables that are in scope, innermost last.
    scope: Vec<(&'a str, usize)>,
    labels: Vec<Option<usize>>,
    label_numbers: HashMap<&'a str, usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn refuse<T>(&self) -> Result<T, Construct> {
        Err(Construct::UnknownCode(
            self.rest[..self.rest.len().min(8)].join(" "),
        ))
    }

    fn advance(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self.rest.first() == Some(&token);
        self.advance(usize::from(is_next));
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<(), Construct> {
        if self.accept(token) {
            Ok(())
        } else {
            self.refuse()
        }
    }

    fn emit(&mut self, instruction: Instruction) {
        self.function.instructions.push(instruction);
    }

    fn declare(&mut self, name: &'a str) -> usize {
        self.scope.push((name, self.function.locals));
        self.function.locals += 1;
        self.function.locals - 1
    }

    fn new_label(&mut self) -> usize {
        self.labels.push(None);
        self.labels.len() - 1
    }

    fn named_label(&mut self, name: &'a str) -> usize {
        let unused = self.labels.len();
        let label = *self.label_numbers.entry(name).or_insert(unused);
        if label == unused {
            self.new_label()
        } else {
            label
        }
    }

    fn place_label(&mut self, label: usize) {
        self.labels[label] = Some(self.function.instructions.len());
    }

    fn statement(&mut self) -> Result<(), Construct> {
        if self.depth == DEEPEST_NESTING {
            return Err(Construct::TooLarge);
        }
        self.depth += 1;
        let result = match self.rest.first() {
            Some(&"{") => self.block(),
            Some(&"if") => self.conditional(),
            Some(&"for") => self.element_loop(),
            _ => self.simple_statement(),
        };
        self.depth -= 1;
        result
    }

    fn block(&mut self) -> Result<(), Construct> {
        let outer_scope = self.scope.len();
        let first_local = self.function.locals;
        self.advance(1);
        while !self.accept("}") {
            self.statement()?;
        }
        self.scope.truncate(outer_scope);
        self.emit(Instruction::Forget(first_local..self.function.locals));
        Ok(())
    }

    fn conditional(&mut self) -> Result<(), Construct> {
        self.advance(1);
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        let otherwise = self.new_label();
        self.emit(Instruction::JumpUnless(condition, otherwise));
        self.statement()?;
        if self.accept("else") {
            let end = self.new_label();
            self.emit(Instruction::Jump(end));
            self.place_label(otherwise);
            self.statement()?;
            self.place_label(end);
        } else {
            self.place_label(otherwise);
        }
        Ok(())
    }

    /// Sail writes a `for` only to convert a vector, one element at a time. Every other loop is
    /// made of `goto`.
    fn element_loop(&mut self) -> Result<(), Construct> {
        let ["for", "(", "int", name, "=", "0", ";", ..] = *self.rest else {
            return self.refuse();
        };
        self.advance(7);
        let counter = Expression::Local(self.declare(name));
        self.emit(Instruction::Assign(counter.clone(), Expression::Signed(0)));
        let (start, end) = (self.new_label(), self.new_label());
        self.place_label(start);
        let condition = self.expression()?;
        self.emit(Instruction::JumpUnless(condition, end));
        for token in [";", name, "+", "+", ")"] {
            self.expect(token)?;
        }
        self.statement()?;
        self.scope.pop();
        let next = Expression::Binary(
            Box::new(counter.clone()),
            "+",
            Box::new(Expression::Signed(1)),
        );
        self.emit(Instruction::Assign(counter, next));
        self.emit(Instruction::Jump(start));
        self.place_label(end);
        Ok(())
    }

    fn simple_statement(&mut self) -> Result<(), Construct> {
        match *self.rest {
            [";", ..] => {}
            [name, ":", ..] => {
                let label = self.named_label(name);
                self.place_label(label);
                self.advance(2);
                return Ok(());
            }
            ["goto", name, ..] => {
                let label = self.named_label(name);
                self.emit(Instruction::Jump(label));
                self.advance(2);
            }
            ["return", next, ..] => {
                self.advance(1);
                let value = if next == ";" {
                    None
                } else {
                    Some(self.expression()?)
                };
                self.emit(Instruction::Return(value));
            }
            ["__label__", ..] => {
                self.advance(self.rest.iter().take_while(|token| **token != ";").count())
            }
            ["static" | "extern", ..] => return self.refuse(),
            [first, second, ..] if is_word(first) && (is_word(second) || second == "*") => {
                self.declaration()?
            }
            _ => match self.expression()? {
                Expression::Call(call) => match &call.arguments[..] {
                    [Expression::Address(target), value]
                        if call.function.starts_with("COPY(")
                            && matches!(**target, Expression::Element(..)) =>
                    {
                        self.emit(Instruction::Assign(
                            Expression::clone(target),
                            value.clone(),
                        ));
                    }
                    _ => self.emit(Instruction::Call(call)),
                },
                target => {
                    self.expect("=")?;
                    let value = self.expression()?;
                    self.emit(Instruction::Assign(target, value));
                }
            },
        }
        self.expect(";")
    }

    fn declaration(&mut self) -> Result<(), Construct> {
        let length = self
            .rest
            .iter()
            .take_while(|token| is_word(token) || **token == "*")
            .count();
        let local = self.declare(self.rest[length - 1]);
        self.advance(length);
        self.emit(Instruction::Forget(local..local + 1));
        if self.accept("=") {
            let value = self.expression()?;
            self.emit(Instruction::Assign(Expression::Local(local), value));
        }
        Ok(())
    }

    /// Sail puts parentheses around each operation, so different operators side by side are
    /// refused.
    fn expression(&mut self) -> Result<Expression, Construct> {
        let mut left = self.operand()?;
        if let Some(operator) = BINARY_OPERATORS
            .into_iter()
            .find(|operator| self.rest.first() == Some(operator))
        {
            while self.accept(operator) {
                left = Expression::Binary(Box::new(left), operator, Box::new(self.operand()?));
            }
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression, Construct> {
        if self.accept("&") {
            return Ok(Expression::Address(Box::new(self.operand()?)));
        } else if self.accept("*") {
            return Ok(Expression::Dereference(Box::new(self.operand()?)));
        } else if self.accept("!") {
            return Ok(Expression::Not(Box::new(self.operand()?)));
        }
        let mut operand = self.primary()?;
        while let [access @ ("." | "->"), name, ..] = *self.rest {
            if access == "->" {
                operand = Expression::Dereference(Box::new(operand));
            }
            self.advance(2);
            let parent = Box::new(operand);
            operand = match (name, mangling::sail_name(name)) {
                ("kind", _) => Expression::Field(parent, KIND.into()),
                ("variants", _) => Expression::Field(parent, VARIANTS.into()),
                ("len", _) => Expression::Length(parent),
                ("data", _) => {
                    self.expect("[")?;
                    let index = self.expression()?;
                    self.expect("]")?;
                    Expression::Element(parent, Box::new(index))
                }
                ("hd" | "tl", _) => return Err(Construct::List),
                (_, Some(field)) => Expression::Field(parent, field),
                (_, None) => return Err(Construct::UnknownCode(format!(".{name}"))),
            };
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Result<Expression, Construct> {
        let (expression, length) = match *self.rest {
            ["{", ..] => (Expression::Placeholder, block_length(self.rest)),
            ["(", "enum", _, ")", "0", ..] => (Expression::Placeholder, 5),
            ["(", ..] => {
                self.advance(1);
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
            ["UINT64_C", "(", digits, ")", ..] => (Expression::Unsigned(self.number(digits)?), 4),
            ["INT64_C", "(", digits, ")", ..] => {
                (Expression::Signed(self.number(digits)?.into()), 4)
            }
            ["INT64_C", "(", "-", digits, ")", ..] => {
                (Expression::Signed(-i128::from(self.number(digits)?)), 5)
            }
            [text, ..] if text.starts_with('"') => {
                (Expression::Text(text.trim_matches('"').into()), 1)
            }
            [digits, ..] if digits.starts_with(|c: char| c.is_ascii_digit()) => {
                (Expression::Signed(self.number(digits)?.into()), 1)
            }
            [name, "(", ..] if is_word(name) => return self.call(),
            [name, ..] if is_word(name) => match self
                .scope
                .iter()
                .rev()
                .find(|(declared, _)| *declared == name)
            {
                Some(&(_, local)) => (Expression::Local(local), 1),
                None => (Expression::Name(name.into()), 1),
            },
            _ => return self.refuse(),
        };
        self.advance(length);
        Ok(expression)
    }

    fn number(&self, digits: &str) -> Result<u64, Construct> {
        let parsed = match digits.split_at_checked(2) {
            Some(("0x", hexadecimal)) => u64::from_str_radix(hexadecimal, 16),
            Some(("0b", binary)) => u64::from_str_radix(binary, 2),
            Some(_) if digits.starts_with('0') => return self.refuse(),
            _ => digits.parse(),
        };
        parsed.or_else(|_| self.refuse())
    }

    fn call(&mut self) -> Result<Expression, Construct> {
        let name_length = match self.rest {
            [_, "(", _, ")", "(", ..] => 4,
            [_, "(", _, ",", _, ")", "(", ..] => 6,
            _ => 1,
        };
        let function = self.rest[..name_length].concat();
        self.advance(name_length + 1);
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        Ok(Expression::Call(Call {
            function,
            arguments,
        }))
    }
}
