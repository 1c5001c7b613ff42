//! The syntax tree. Every line with code on it is a statement, however wrong the code is.

use std::borrow::Cow;
use std::ops::Range;

use crate::encoding::Compute;
use crate::lines::offset_in;

pub struct Tree<'a> {
    pub source: &'a str,
    /// The source with a space for each byte of a `/* */` comment, so that a span means the same in both.
    pub blanked: Cow<'a, str>,
    pub statements: Vec<Statement>,
}

/// Bytes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

/// It is kept small, with the rare forms boxed: a large program has one for each word.
pub struct Statement {
    /// From 1.
    pub line: u32,
    /// The code, without the spaces and comments around it.
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    /// `(NAME)`, with the span of the name.
    Label(Span),
    /// `@OPERAND`
    Load(Operand),
    /// `dest=comp;jump`
    Compute(Compute),
    /// One of the profile's own mnemonics: its word, and a standard instruction that seems to use the same registers.
    Own(u32, Compute),
    /// A line of Hack+.
    Pseudo(Box<Pseudo>),
    Directive(Box<Directive>),
    /// It takes no room in ROM.
    Invalid,
}

/// What follows `@` or a Hack+ mnemonic.
#[derive(Clone, Copy)]
pub struct Operand {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub enum Value {
    Number(u32),
    /// Its name is the operand's text.
    Symbol,
    Invalid,
}

pub struct Pseudo {
    pub mnemonic: Span,
    /// As written, and no more than the mnemonic takes.
    pub operands: Vec<Operand>,
    /// What it stands for.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Copy)]
pub enum Instruction {
    Load(Operand, Role),
    Compute(&'static str),
    /// The first word of a `HALT`.
    LoadOwnAddress,
}

/// What an operand is for. With wide words, a value can be larger than any address.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    Address,
}

pub struct Directive {
    /// With its dot.
    pub name: Span,
    pub argument: Span,
    /// `None` if the name or the argument is wrong.
    pub effect: Option<Effect>,
    /// Whether it stands behind `//!`.
    pub is_in_comment: bool,
}

pub enum Effect {
    Describe(String),
    LimitSteps(u64),
    /// The argument of these two is read once every symbol has its value.
    Assert,
    Case,
    Word(u32),
    Profile,
}

impl<'a> Tree<'a> {
    /// As written.
    pub fn text(&self, span: Span) -> &'a str {
        &self.source[span.range()]
    }

    /// Whether it has no Hack+, and no directive but those in comments.
    pub fn is_standard(&self) -> bool {
        !self.statements.iter().any(Statement::is_extension)
    }
}

impl Statement {
    /// Whether it is one of hackbuild's additions, at which other assemblers stop or which gives them other words.
    pub fn is_extension(&self) -> bool {
        match &self.form {
            Form::Pseudo(_) => true,
            Form::Directive(directive) => {
                !directive.is_in_comment || matches!(directive.effect, Some(Effect::Word(_)))
            }
            _ => false,
        }
    }
}

impl Span {
    /// Where `part`, a slice of `whole`, is in it. No source is too large for that.
    pub fn of(whole: &str, part: &str) -> Self {
        let start = offset_in(whole, part);
        Self {
            start: start as u32,
            end: (start + part.len()) as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
