//! Generates words, a manifest and a symbol table from a syntax tree. An invalid statement is
//! skipped, and an invalid operand loads 0.

use super::hackplus::halt_label;
use super::symbols::Symbols;
use super::syntax::{
    Directive, Effect, Form, Instruction, Operand, Role, Span, Statement, Tree, Value,
};
use super::{case_lines, compute, directive, lints};
use crate::cases;
use crate::diagnostic::{RawDiagnostic, RawDiagnostics};
use crate::encoding::Compute;
use crate::limits::{ASSERTIONS, CASES};
use crate::manifest::{LimitOrigin, Manifest, Names, Target};
use crate::profile::MEMORY_WORDS;
use crate::source_map::SourceMap;

pub struct MachineCode {
    pub manifest: Manifest,
    pub words: Vec<u32>,
    pub map: SourceMap,
    /// The address of each conditional jump.
    pub branches: Vec<u16>,
}

pub struct Generated<'a> {
    pub code: MachineCode,
    pub symbols: Symbols<'a>,
    /// The errors that involve several lines. The parser reports the errors within a single line.
    pub errors: RawDiagnostics<'a>,
    pub warnings: RawDiagnostics<'a>,
}

/// Generates the code for `tree`. `manifest` holds the defaults, which the directives of the source
/// then change.
pub fn generate<'a>(tree: &Tree<'a>, manifest: Manifest) -> Generated<'a> {
    let mut generator = Generator {
        tree,
        code: MachineCode {
            manifest,
            words: Vec::new(),
            map: SourceMap::default(),
            branches: Vec::new(),
        },
        symbols: Symbols::new(),
        errors: RawDiagnostics::default(),
        warnings: RawDiagnostics::default(),
        assertions: Vec::new(),
        cases: Vec::new(),
        gotos: Vec::new(),
        has_profile_directive: false,
        wanted_words: 0,
        first_without_room: None,
    };
    for statement in &tree.statements {
        if let Err(diagnostic) = generator.statement(statement) {
            generator.errors.push(diagnostic);
        }
    }
    let Generator {
        mut code,
        mut symbols,
        mut errors,
        mut warnings,
        assertions,
        gotos,
        wanted_words,
        ..
    } = generator;

    let profile = code.manifest.profile;
    let out_of_range = symbols.resolve(&mut code.words, profile);
    match generator.first_without_room {
        Some(at) => errors.push(
            RawDiagnostic::new(
                at,
                format!("the program has {wanted_words} words, and ROM holds {MEMORY_WORDS}"),
            )
            .with_kind(crate::diagnostic::DiagnosticKind::TooLarge),
        ),
        None => errors.merge(out_of_range),
    }
    let is_standard = tree.is_standard();
    if is_standard {
        // A standard program has no `HALT`. It ends at a `0;JMP` whose preceding word loads that
        // word's own address.
        let loads = gotos.into_iter().filter_map(|goto| goto.checked_sub(1));
        code.manifest.halts = loads
            .filter(|&load| code.words[usize::from(load)] == u32::from(load))
            .collect();
    }
    for &(line, argument) in &assertions {
        let names: Names = &|name, wanted| symbols.value_for(name, wanted);
        match directive::assertion(&tree.blanked[argument.range()], line, profile, names) {
            Ok(assertion) => code.manifest.assertions.push(assertion),
            Err(diagnostic) => errors.push(diagnostic.rebase(&tree.blanked, tree.source)),
        }
    }
    for argument in generator.cases {
        match cases::parse(&tree.blanked[argument.range()], profile, &|name, wanted| {
            symbols.value_for(name, wanted)
        }) {
            Ok(case) => case.inputs.iter().for_each(|input| match input.target {
                Target::Ram(address) => symbols.mark_set_by_case(address, address),
                Target::Range(first, last) => symbols.mark_set_by_case(first, last),
                _ => {}
            }),
            Err(diagnostic) => errors.push(diagnostic.rebase(&tree.blanked, tree.source)),
        }
    }
    if !assertions.is_empty() {
        warnings.extend(lints::early_assertions(tree, &code.map, &code.words));
    }
    warnings.merge(symbols.name_warnings());
    // The course's tools let the last definition of a label win, and existing programs rely on
    // that. So a redefinition is only a warning in standard assembly. In a file that those tools
    // cannot read anyway, it is an error.
    let redefinitions = std::mem::take(&mut symbols.redefinitions);
    if !is_standard {
        errors.merge(redefinitions);
    } else {
        warnings.merge(redefinitions);
    }
    Generated {
        code,
        symbols,
        errors,
        warnings,
    }
}

struct Generator<'t, 'a> {
    tree: &'t Tree<'a>,
    code: MachineCode,
    symbols: Symbols<'a>,
    errors: RawDiagnostics<'a>,
    warnings: RawDiagnostics<'a>,
    /// The line number and the argument of each `.assert`.
    assertions: Vec<(u32, Span)>,
    /// The argument of each `.case`.
    cases: Vec<Span>,
    /// The address of each `0;JMP`.
    gotos: Vec<u16>,
    has_profile_directive: bool,
    /// The number of words in the program, including any that do not fit in ROM.
    wanted_words: usize,
    /// The first statement that does not fit in ROM.
    first_without_room: Option<&'a str>,
}

impl<'a> Generator<'_, 'a> {
    fn statement(&mut self, statement: &Statement) -> Result<(), RawDiagnostic<'a>> {
        match &statement.form {
            Form::Label(name) => {
                self.symbols
                    .label(self.tree.text(*name), self.address(), statement.line)?
            }
            Form::Load(operand) => self.load(*operand, Role::Value, statement),
            Form::Compute(instruction) => self.compute(*instruction, statement),
            Form::Custom(word, like) => self.compute_as(*word, *like, statement),
            Form::Pseudo(pseudo) => pseudo
                .instructions
                .iter()
                .for_each(|&each| self.lowered(each, statement)),
            Form::Directive(directive) => self.directive(directive, statement)?,
            Form::Invalid => {}
        }
        Ok(())
    }

    fn directive(
        &mut self,
        directive: &Directive,
        statement: &Statement,
    ) -> Result<(), RawDiagnostic<'a>> {
        let name = self.tree.text(directive.name);
        let manifest = &mut self.code.manifest;
        match &directive.effect {
            Some(Effect::Describe(_)) if manifest.description.is_some() => {
                return Err(directive::repeated(name));
            }
            Some(Effect::Describe(text)) => manifest.description = Some(text.clone()),
            Some(Effect::LimitSteps(_)) if manifest.limit_origin == LimitOrigin::Source => {
                return Err(directive::repeated(name));
            }
            Some(Effect::LimitSteps(steps)) => {
                manifest.limit_origin = LimitOrigin::Source;
                manifest.max_steps = *steps;
            }
            Some(Effect::Assert) if self.assertions.len() > ASSERTIONS => {}
            Some(Effect::Assert) => {
                self.assertions.push((statement.line, directive.argument));
                if self.assertions.len() > ASSERTIONS {
                    return Err(RawDiagnostic::new(
                        name,
                        format!("more than {ASSERTIONS} assertions"),
                    ));
                }
            }
            Some(Effect::Case) if self.cases.len() == CASES => {
                return Err(case_lines::too_many(name));
            }
            Some(Effect::Case) => self.cases.push(directive.argument),
            Some(Effect::Word(word)) => {
                self.symbols.use_loaded(compute::unknown(), self.address());
                self.emit(*word, statement);
            }
            Some(Effect::Profile) if std::mem::replace(&mut self.has_profile_directive, true) => {
                return Err(directive::repeated(name));
            }
            Some(Effect::Profile) | None => {}
        }
        Ok(())
    }

    fn lowered(&mut self, instruction: Instruction, statement: &Statement) {
        match instruction {
            Instruction::Load(operand, role) => self.load(operand, role, statement),
            Instruction::Compute(text) => {
                self.compute(
                    compute::parse(text).expect("lowerings hold legal instructions"),
                    statement,
                );
            }
            Instruction::LoadOwnAddress => {
                let address = self.address();
                let halts = &mut self.code.manifest.halts;
                let label = halt_label(halts.len());
                halts.push(address as u16);
                self.symbols.define(
                    label.into(),
                    self.tree.text(statement.span),
                    address,
                    statement.line,
                );
                self.symbols.load_number(None);
                self.emit(address as u32, statement);
            }
        }
    }

    fn load(&mut self, operand: Operand, role: Role, statement: &Statement) {
        let number = if let Value::Number(number) = operand.value {
            Some(number)
        } else {
            None
        };
        match operand.value {
            Value::Symbol => self
                .symbols
                .refer(self.tree.text(operand.span), self.address(), role),
            _ => self.symbols.load_number(number),
        }
        self.emit(number.unwrap_or(0), statement);
    }

    fn compute(&mut self, instruction: Compute, statement: &Statement) {
        self.compute_as(
            instruction.word(self.code.manifest.profile),
            instruction,
            statement,
        );
    }

    /// Emits `word`, and analyses it as if it were the standard `instruction`.
    fn compute_as(&mut self, word: u32, instruction: Compute, statement: &Statement) {
        self.symbols.use_loaded(instruction, self.address());
        self.warnings.extend(lints::jump_with_memory(
            instruction,
            self.tree.text(statement.span),
        ));
        if instruction == Compute::GOTO && self.address() < MEMORY_WORDS {
            self.gotos.push(self.address() as u16);
        }
        if instruction.jump != 0 && !instruction.always_jumps() && self.address() < MEMORY_WORDS {
            self.code.branches.push(self.address() as u16);
        }
        self.emit(word, statement);
    }

    /// Appends a word to the program. Words past the end of ROM are counted but not stored.
    fn emit(&mut self, word: u32, statement: &Statement) {
        self.wanted_words += 1;
        if self.address() < MEMORY_WORDS {
            self.code.words.push(word);
            self.code.map.push(statement.line);
        } else {
            self.first_without_room
                .get_or_insert(self.tree.text(statement.span));
        }
    }

    fn address(&self) -> usize {
        self.code.words.len()
    }
}
