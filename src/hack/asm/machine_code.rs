//! From a syntax tree to words, a manifest and symbols. What is wrong in the tree is passed over, or loads 0.

use super::hackplus::halt_label;
use super::symbols::Symbols;
use super::syntax::{Directive, Effect, Form, Instruction, Operand, Role, Statement, Tree, Value};
use super::{compute, directive};
use crate::hack::diagnostic::{Complaint, Complaints};
use crate::hack::encoding::Compute;
use crate::hack::limits::ASSERTIONS;
use crate::hack::manifest::{LimitOrigin, Manifest};
use crate::hack::profile::MEMORY_WORDS;
use crate::hack::source_map::SourceMap;

pub struct MachineCode {
    pub manifest: Manifest,
    pub words: Vec<u32>,
    pub map: SourceMap,
}

pub struct Generated<'a> {
    pub code: MachineCode,
    pub symbols: Symbols<'a>,
    /// What is wrong between lines. The parser has what is wrong within one.
    pub errors: Complaints<'a>,
    pub warnings: Complaints<'a>,
}

/// `manifest` is that of a file that says nothing about itself.
pub fn generate<'a>(tree: &Tree<'a>, manifest: Manifest) -> Generated<'a> {
    let mut generator = Generator {
        tree,
        code: MachineCode { manifest, words: Vec::new(), map: SourceMap::default() },
        symbols: Symbols::new(),
        errors: Complaints::default(),
        overflowed: false,
    };
    for statement in &tree.statements {
        if let Err(complaint) = generator.statement(statement) {
            generator.errors.push(complaint);
        }
    }
    let Generator { mut code, mut symbols, mut errors, overflowed, .. } = generator;

    let (out_of_range, mut warnings) = symbols.resolve(&mut code.words, code.manifest.profile);
    if !overflowed {
        errors.merge(out_of_range);
    }
    // The course's tools let the last definition win, and people's files rely on it. A file that those tools cannot
    // read has no such excuse.
    let redefinitions = std::mem::take(&mut symbols.redefinitions);
    if !redefinitions.is_empty() && tree.is_extended() {
        errors.merge(redefinitions);
    } else {
        warnings.merge(redefinitions);
    }
    Generated { code, symbols, errors, warnings }
}

struct Generator<'t, 'a> {
    tree: &'t Tree<'a>,
    code: MachineCode,
    symbols: Symbols<'a>,
    errors: Complaints<'a>,
    overflowed: bool,
}

impl<'a> Generator<'_, 'a> {
    fn statement(&mut self, statement: &Statement) -> Result<(), Complaint<'a>> {
        match &statement.form {
            Form::Label(name) => self.symbols.label(self.tree.text(*name), self.address(), statement.line)?,
            Form::Load(operand) => self.load(*operand, Role::Value, statement),
            Form::Compute(instruction) => self.compute(*instruction, statement),
            Form::Pseudo(pseudo) => pseudo.instructions.iter().for_each(|&each| self.lowered(each, statement)),
            Form::Directive(directive) => self.directive(directive, statement)?,
            Form::Invalid => {}
        }
        Ok(())
    }

    fn directive(&mut self, directive: &Directive, statement: &Statement) -> Result<(), Complaint<'a>> {
        let (name, manifest) = (self.tree.text(directive.name), &mut self.code.manifest);
        match &directive.effect {
            Some(Effect::Describe(_)) if manifest.description.is_some() => return Err(directive::repeated(name)),
            Some(Effect::Describe(text)) => manifest.description = Some(text.clone()),
            Some(Effect::LimitSteps(_)) if manifest.limit_origin == LimitOrigin::Source => {
                return Err(directive::repeated(name));
            }
            Some(Effect::LimitSteps(steps)) => {
                manifest.limit_origin = LimitOrigin::Source;
                manifest.max_steps = *steps;
            }
            Some(Effect::Assert(assertion)) => {
                manifest.assertions.push(assertion.clone());
                if manifest.assertions.len() == ASSERTIONS + 1 {
                    return Err(Complaint::new(name, format!("more than {ASSERTIONS} assertions")));
                }
            }
            Some(Effect::Word(word)) => self.emit(*word, statement),
            None => {}
        }
        Ok(())
    }

    fn lowered(&mut self, instruction: Instruction, statement: &Statement) {
        match instruction {
            Instruction::Load(operand, role) => self.load(operand, role, statement),
            Instruction::Compute(text) => {
                self.compute(compute::parse(text).expect("lowerings hold legal instructions"), statement);
            }
            Instruction::LoadOwnAddress => {
                let (address, halts) = (self.address(), &mut self.code.manifest.halts);
                let label = halt_label(halts.len());
                halts.push(address as u16);
                self.symbols.define(label.into(), self.tree.text(statement.span), address, statement.line);
                self.emit(address as u32, statement);
            }
        }
    }

    fn load(&mut self, operand: Operand, role: Role, statement: &Statement) {
        match operand.value {
            Value::Number(number) => self.emit(number, statement),
            Value::Symbol => {
                self.symbols.refer(self.tree.text(operand.span), self.address(), role);
                self.emit(0, statement);
            }
            Value::Invalid => self.emit(0, statement),
        }
    }

    fn compute(&mut self, instruction: Compute, statement: &Statement) {
        if instruction.jump != 0 {
            self.symbols.jump_at(self.address());
        }
        self.emit(instruction.word(self.code.manifest.profile), statement);
    }

    /// Words past the end of ROM are dropped.
    fn emit(&mut self, word: u32, statement: &Statement) {
        if self.address() < MEMORY_WORDS {
            self.code.words.push(word);
            self.code.map.push(statement.line);
        } else if !self.overflowed {
            self.overflowed = true;
            let message = format!("the program does not fit the {MEMORY_WORDS} words of ROM");
            self.errors.push(Complaint::new(self.tree.text(statement.span), message));
        }
    }

    fn address(&self) -> usize {
        self.code.words.len()
    }
}
