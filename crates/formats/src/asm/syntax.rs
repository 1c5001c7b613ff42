//! The syntax tree. Every line that has code on it becomes a statement, even if the code is wrong.

use std::borrow::Cow;
use std::ops::Range;

use crate::encoding::Compute;
use crate::lines::offset_in;

pub struct Tree<'a> {
    pub source: &'a str,
    /// The source, with a space in place of each byte of a `/* */` comment. A span is valid in both
    /// texts.
    pub blanked: Cow<'a, str>,
    pub statements: Vec<Statement>,
}

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

/// One line of code. A large program has a statement for each word, so the rare forms are boxed to
/// keep this type small.
pub struct Statement {
    /// The line number, starting at 1.
    pub line: u32,
    /// The code, without the surrounding spaces and comments.
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    /// `(NAME)`, with the span of the name.
    Label(Span),
    /// An A-instruction, `@OPERAND`.
    Load(Operand),
    /// A C-instruction, `dest=comp;jump`.
    Compute(Compute),
    /// An instruction that uses a custom mnemonic of the profile. The fields are its word, and a
    /// standard instruction that appears to use the same registers.
    Custom(u32, Compute),
    /// A line of Hack+.
    Pseudo(Box<Pseudo>),
    Directive(Box<Directive>),
    /// A line that could not be parsed. It takes no room in ROM.
    Invalid,
}

/// The operand of `@` or of a Hack+ mnemonic.
#[derive(Clone, Copy)]
pub struct Operand {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub enum Value {
    Number(u32),
    /// A symbol, whose name is the text of the operand.
    Symbol,
    Invalid,
}

/// A line of Hack+.
pub struct Pseudo {
    pub mnemonic: Span,
    /// The operands as written, without any beyond the number that the mnemonic takes.
    pub operands: Vec<Operand>,
    /// The standard instructions that the line expands to.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Copy)]
pub enum Instruction {
    Load(Operand, Role),
    Compute(&'static str),
    /// The first word of a `HALT`, which loads its own address.
    LoadOwnAddress,
}

/// What an operand is used for. In a profile with wide words, a value can be larger than any
/// address.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    Address,
}

pub struct Directive {
    /// The directive's name, including the dot.
    pub name: Span,
    pub argument: Span,
    /// What the directive does, or `None` if its name or its argument is wrong.
    pub effect: Option<Effect>,
    /// Whether the directive is written after `//!`.
    pub is_in_comment: bool,
}

pub enum Effect {
    Describe(String),
    LimitSteps(u64),
    /// The arguments of `Assert` and `Case` are parsed later, once every symbol has its value.
    Assert,
    Case,
    Word(u32),
    Profile,
}

impl<'a> Tree<'a> {
    /// Returns the text of `span` as it is written in the source.
    pub fn text(&self, span: Span) -> &'a str {
        &self.source[span.range()]
    }

    /// Returns whether any part of a `/* */` comment lies in this range of bytes.
    pub(super) fn has_block_comment(&self, bytes: Range<usize>) -> bool {
        self.source.as_bytes()[bytes.clone()] != self.blanked.as_bytes()[bytes]
    }

    /// Returns whether the source has no Hack+ and no directives outside comments.
    pub fn is_standard(&self) -> bool {
        !self.statements.iter().any(Statement::is_extension)
    }
}

impl Statement {
    /// Returns whether the statement is one of hackbuild's extensions, which another assembler
    /// would either refuse or assemble to different words.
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
    /// Returns the span of `part`, which must be a slice of `whole`. The limit on the size of a
    /// source ensures that the offsets fit in 32 bits.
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
